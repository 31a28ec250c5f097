"""modules/cloud-init: the inputs that it refuses, its quoting, and its install script."""

import json
import secrets

import pytest
from harness.downloads import Downloads, archive_of
from harness.machine import APPLY
from harness.modules import copy_modules, outputs_of, refusal_of
from harness.user_data import UserData, schema_check

ARCHIVE = {"url": "https://example.invalid/a.tar.gz", "sha256": "0" * 64, "programs": ["a"]}


@pytest.mark.parametrize(
    ("inputs", "saying"),
    [
        ({"archives": {"../a": ARCHIVE}}, "An archive's name"),
        ({"archives": {"a": ARCHIVE | {"url": "file:///a"}}}, "A URL starts"),
        ({"archives": {"a": ARCHIVE | {"sha256": ""}}}, "64 hexadecimal"),
        ({"archives": {"a": ARCHIVE | {"programs": ["../a"]}}}, "A program is"),
        ({"files": {"a": ""}}, "is absolute"),
        ({"services": {"a": {"command": ["+/bin/a"]}}}, "A command starts"),
        ({"services": {"a": {"command": ["/bin/a", "b\nUser=root"]}}}, "no control characters"),
    ],
)
def test_a_bad_input_is_refused(machine, inputs, saying):
    assert saying in refusal_of(machine, "cloud-init", inputs)


def apply(machine, inputs, **options):
    """The inputs go through a variable, which the engine does not read as a template."""
    call = {"source": "./modules/cloud-init"} | {name: f"${{var.inputs.{name}}}" for name in inputs}
    output = {"value": "${module.this.user_data}"}
    stack = machine.stack(secrets.token_hex(4), main=None)
    copy_modules(stack)
    config = {"variable": {"inputs": {}}, "module": {"this": call}, "output": {"user_data": output}}
    stack.write("main.tf.json", json.dumps(config))
    stack.write("terraform.tfvars.json", json.dumps({"inputs": inputs}))
    stack.bare("init")
    return stack, stack.bare(*APPLY, **options)


def rendered(machine, **inputs):
    return UserData(outputs_of(apply(machine, inputs)[0])["user_data"])


def test_text_stays_text(engine, machine):
    awkward = """a "b" 'c' \\n $HOME ${HOME} %h; é"""
    text = f"  {awkward}\n\n- key: #value\n\tend"
    service = {"command": ["/bin/echo", awkward, "", ";"], "environment": {"A": awkward}}
    data = rendered(machine, files={"/etc/a b": text}, services={"a": service})
    assert data.files["/etc/a b"] == text
    unit = data.units["a"]
    assert unit.settings["ExecStart"] == r'''"/bin/echo" "a \"b\" 'c' \\n $$HOME $${HOME} %%h; é" "" ";"'''
    assert unit.settings["Environment"] == r'''"A=a \"b\" 'c' \\n $HOME ${HOME} %%h; é"'''
    assert (unit.command, unit.environment) == (service["command"], service["environment"])
    assert schema_check(machine.stack("schema"), data.text).code == 0


def test_only_a_confined_service_gives_up_root(machine):
    services = {"a": {"command": ["/bin/a"]}, "b": {"command": ["/bin/b"], "confined": False}}
    units = rendered(machine, services=services).units
    assert {name: unit.settings.get("User") for name, unit in units.items()} == {"a": "tfkeep", "b": None}


def test_a_service_takes_its_children_with_it_unless_it_spares_them(machine):
    services = {"a": {"command": ["/bin/a"]}, "b": {"command": ["/bin/b"], "spares_children": True}}
    units = rendered(machine, services=services).units
    assert {name: unit.settings["KillMode"] for name, unit in units.items()} == {"a": "mixed", "b": "process"}


def test_the_size_limit_counts_bytes(machine):
    _, result = apply(machine, {"files": {"/a": "é" * 8000}}, code=1)
    assert "limit of 16 KB" in result.err


def test_an_install_is_whole_or_absent(machine, tmp_path):
    root = tmp_path / "root"
    path = "/a.tar.gz?x=[1-2]&y='$(id)';{a,b}"
    with Downloads() as downloads:
        archive = downloads.offer(path, archive_of("bin/a"))
        archive["sha256"] = archive["sha256"].upper()

        incomplete = rendered(machine, archives={"a": archive | {"programs": ["bin/a", "bin/b"]}})
        assert "has no program bin/b" in incomplete.boot(root).stderr
        assert [*root.glob("opt/*"), *root.glob("usr/local/bin/*")] == []

        whole = rendered(machine, archives={"a": archive | {"programs": ["bin/a"]}})
        assert [whole.boot(root).returncode for _ in range(2)] == [0, 0]

        downloads.files.clear()
        assert "the download failed" in whole.boot(root).stderr
    assert sorted(str(each.relative_to(root)) for each in root.glob("opt/**/*")) == [
        "opt/a",
        "opt/a/bin",
        "opt/a/bin/a",
    ]
    assert (root / "usr/local/bin/a").resolve() == root / "opt/a/bin/a"
