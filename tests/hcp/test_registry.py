"""The private module registry, as the real engines use it."""

import json
import tarfile
from io import BytesIO

import pytest
from harness.agents import archive_of
from harness.console import Visitor
from harness.machine import APPLY
from harness.server import OURS, attributes


@pytest.fixture
def server(shared_server):
    return shared_server


def module_text(version):
    return f"""
        variable "size" {{
          type        = number
          description = "How <b>large</b> it is"
          default     = 1
        }}
        output "version" {{ value = "{version}" }}
    """


def publish(server, name, version, files=None, **options):
    folder = server.machine.stack(f"{name}-{version}", main=module_text(version))
    for file, text in (files or {}).items():
        folder.write(file, text)
    return server.admin("module", "publish", f"{name}/null", version, folder.path, **options)


def using(server, name, constraint):
    return f"""
        module "it" {{
          source  = "{server.host}/default/{name}/null"
          version = "{constraint}"
        }}
        output "version" {{ value = module.it.version }}
    """


def files_of(server, name, version):
    answer = server.call("GET", f"/api/registry/v1/modules/default/{name}/null/{version}/download")
    archive = server.call("GET", answer.headers["x-terraform-get"], token=None).body
    with tarfile.open(fileobj=BytesIO(archive)) as opened:
        return sorted(entry.name for entry in opened if entry.isfile())


@pytest.mark.sanitised
def test_init_chooses_by_the_version_constraint(server, machine, engine, name):
    for version in ("1.2.0", "1.10.0", "2.0.0", "2.1.0-rc.1"):
        publish(server, name, version)
    server.connect(machine, server.token(name, "read", "any"))
    for constraint, version in (("~> 1.2", "1.10.0"), (">= 1", "2.0.0"), ("2.1.0-rc.1", "2.1.0-rc.1")):
        stack = machine.stack(version, main=using(server, name, constraint))
        stack.bare("init", "-input=false")
        stack.bare(*APPLY)
        assert stack.bare("output", "-raw", "version").out == version
    assert "is 2.0.0" in machine.stack("none", main=using(server, name, "~> 3.0")).bare("init", "-no-color", code=1).err


def test_a_remote_run_needs_no_token_and_the_module_then_lists_its_user(server, team, engine, name):
    publish(server, name, "1.0.0", {"README.md": "Makes <script>nothing</script>."})
    team.agent()
    team.stack(main=using(server, name, "1.0.0")).bare(*APPLY)
    assert json.loads(server.read(team.name))["outputs"]["version"]["value"] == "1.0.0"

    [user] = server.admin("module", "show", f"{name}/null", "--json").json()["users"]
    assert (user["workspace"], user["version"]) == (team.name, "1.0.0")
    outsider = server.token(name, "read", "another")
    assert server.admin("module", "show", f"{name}/null", "--json", token=outsider).json()["users"] == []
    page = Visitor(server, team.token).get(f"/registry/default/{name}/null").text
    for text in ("Makes &lt;script&gt;nothing", "How &lt;b&gt;large", "size", team.name):
        assert text in page


def test_in_a_remote_run_the_generic_host_name_stands_for_the_server(server, team, name):
    publish(server, name, "1.0.0")
    team.agent()
    main = using(server, name, "1.0.0").replace(server.host, "localterraform.com")
    assert team.wait(team.submit(main, auto_apply=True)) == "applied", team.log()


def test_a_version_cannot_change_even_after_it_was_deleted(server, name):
    publish(server, name, "1.0.0")
    assert "published already" in publish(server, name, "1.0.0").err
    publish(server, name, "1.0.0", {"more.tf": "locals {}"}, code=1)
    server.admin("module", "delete", f"{name}/null", "--all")
    assert server.request("GET", f"/api/registry/v1/modules/default/{name}/null/1.0.0/download").status == 404
    publish(server, name, "1.0.0", code=1)  # The folder still has more.tf.
    (server.machine.root / f"work/{name}-1.0.0/more.tf").unlink()
    publish(server, name, "1.0.0")
    assert files_of(server, name, "1.0.0") == ["main.tf"]


def test_reading_needs_a_role_and_publishing_a_power(server, machine, name):
    writer = server.token(name, "write")
    publish(server, name, "1.0.0", token=writer, code=1)
    server.admin("team", "create", name, "--manage-modules", "yes")
    server.admin("team", "add", name, name)
    publish(server, name, "1.0.0", token=writer)

    server.admin("org", "create", name)
    strangers = (None, server.token(f"{name}-o", "outputs"), server.token(name, "admin", org=name))
    for token in strangers:
        for last in ("versions", "1.0.0/download"):
            path = f"/api/registry/v1/modules/default/{name}/null/{last}"
            assert server.request("GET", path, token=token).status in (401, 403, 404)


@pytest.mark.parametrize("ignore", ["notes/\n!sample.auto.tfvars\n", "\ufeffnotes/\r\n\r\n!sample.auto.tfvars\r\n"])
def test_what_may_hold_secrets_is_not_published(server, name, ignore):
    held_back = ("terraform.tfstate", "examples/terraform.tfvars", ".env", ".git/config", ".terraform/x", "notes/a.txt")
    files = dict.fromkeys((*held_back, "sample.auto.tfvars", "modules/inner/main.tf"), "") | {
        ".terraformignore": ignore
    }
    assert "terraform.tfstate" in publish(server, name, "1.0.0", files).err
    assert files_of(server, name, "1.0.0") == [
        ".terraformignore",
        "main.tf",
        "modules/inner/main.tf",
        "sample.auto.tfvars",
    ]


def test_a_module_is_published_in_hcps_three_steps(server, name):
    modules = "/api/v2/organizations/default/registry-modules"
    server.call("POST", modules, attributes(name=name, provider="null", registry_name="private"))
    made = server.call("POST", f"{modules}/private/default/{name}/null/versions", attributes(version="1.0.0")).data
    upload = made["links"]["upload"]
    for bad in (b"no archive", archive_of({"../main.tf": ""}), archive_of({"README.md": "no module"})):
        assert server.request("PUT", upload, bad, token=None).status == 422
    server.call("PUT", upload, archive_of({"main.tf": module_text("1.0.0")}), token=None)
    assert server.request("PUT", upload, archive_of({"main.tf": ""}), token=None).status in (409, 422)
    assert files_of(server, name, "1.0.0") == ["main.tf"]


@pytest.mark.parametrize("version", ["1.0", "latest", "01.0.0", "1.0.0/../2.0.0"])
def test_a_version_must_be_semantic(server, name, version):
    answer = server.request(
        "PUT", f"{OURS}/organizations/default/modules/{name}/null/{version}", archive_of({"a.tf": ""})
    )
    assert answer.status in (400, 404, 422)
    assert name not in server.admin("module", "list").out
