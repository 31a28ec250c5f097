"""What holds for every Terraform module. Each also has a test_module_NAME.py."""

import json
import re

import pytest
from harness.modules import MODULES, copy_modules, declared, source_of

NAMES = sorted(path.name for path in MODULES.iterdir() if path.is_dir())

# The tfe provider is not among the peers. Its two resources go unchecked, and the rest of that module is validated.
WITHOUT_TFE = {
    "ecs-agents-tfe/versions.tf": "",
    "ecs-agents-tfe/pool.tf": """
        locals {
          created_pool_id   = "id"
          created_pool_name = "name"
          created_token     = sensitive("token")
        }
    """,
}


@pytest.mark.parametrize("module", NAMES)
@pytest.mark.parametrize(("block", "heading"), [("variable", "Inputs"), ("output", "Outputs")])
@pytest.mark.quick
def test_the_readme_names_exactly_what_is_declared(module, block, heading):
    _, found, rest = (MODULES / module / "README.md").read_text().partition(f"\n## {heading}\n")
    assert found
    rows = [line for line in rest.split("\n## ")[0].splitlines() if line.startswith("|")][2:]
    assert sorted(row.split("|")[1].strip(" `") for row in rows) == sorted(declared(MODULES / module, block))


def moves_of(module):
    """New addresses by old."""
    return dict(re.findall(r"^moved {\n +from += (.+)\n +to += (.+)", source_of(MODULES / module), re.MULTILINE))


@pytest.mark.parametrize(("module", "target"), [(name, to) for name in NAMES for to in moves_of(name).values()])
def test_a_move_ends_at_a_declared_resource(module, target):
    """The engine accepts a move to anywhere, and then destroys what it moved."""
    folder = MODULES / module
    *path, kind, name = target.split(".")
    for call in path[1::2]:
        folder /= re.search(r'source += "(.+)"', declared(folder, "module")[call])[1]
    assert f'resource "{kind}" "{name}"' in source_of(folder)


@pytest.mark.parametrize("module", ["etcd", "management", "node-group"])
def test_an_upgrade_keeps_the_launch_template(module):
    """Released versions of these modules left it in states under this address."""
    assert "aws_launch_template.this" in moves_of(module)


def test_every_module_has_an_example_and_all_are_valid(engine, machine):
    """One configuration calls them all, because starting the AWS provider is most of the cost."""
    stack = machine.stack(main=None)
    copy_modules(stack)
    for file, text in WITHOUT_TFE.items():
        stack.write(f"modules/{file}", text)
    calls = {
        f"{example.parts[-3]}_{example.name}": {
            "source": f"./modules/{example.relative_to(MODULES)}",
            **dict.fromkeys(declared(example, "variable"), "${var.unknown}"),
        }
        for example in MODULES.glob("*/examples/*/")
    }
    stack.write("main.tf.json", json.dumps({"variable": {"unknown": {}}, "module": calls}))
    stack.bare("init", "-backend=false", "-input=false")
    installed = json.loads((stack / ".terraform/modules/modules.json").read_text())["Modules"]
    used = {(entry["Key"].partition("_")[0], entry["Dir"]) for entry in installed}
    assert used >= {(module, f"modules/{module}") for module in NAMES}
    assert stack.bare("validate", "-json", code=None).json()["diagnostics"] == []
