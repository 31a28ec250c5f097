"""What is particular to Azure Blob Storage, on Azurite, and to Google Cloud Storage, on a stand-in."""

import os
from pathlib import Path
from urllib.parse import unquote

import pytest
from harness.azure import SECRET, Azure
from harness.backend import state_bytes
from harness.certificates import Authority
from harness.machine import APPLY, SIMPLE
from harness.proxy import Proxy, Reply, Request, tunnel
from harness.scanner import leaks
from harness.server import Server
from harness.stores import Azurite, on

HOST = "acct.blob.core.windows.net"


@pytest.fixture(scope="module")
def secure_azurite(tmp_path_factory):
    authority = Authority(tmp_path_factory.mktemp("azurite") / "authority")
    with Azurite(tmp_path_factory.mktemp("azurite"), authority.issue("azurite", HOST)) as azurite:
        azurite.ca = str(authority.file)
        yield azurite


@pytest.mark.xdist_group("azblob")
def test_a_container_takes_a_token_from_entra(secure_azurite, machine, stack, team_key):
    with Proxy("", Azure(), tls=secure_azurite.tls) as entra:
        machine.env |= secure_azurite.new_store().settings() | {
            "SSL_CERT_FILE": secure_azurite.ca,
            "ARM_USE_AZUREAD": "true",
        }
        machine.env |= {"AZURE_TENANT_ID": "tenant", "AZURE_CLIENT_ID": "app", "AZURE_CLIENT_SECRET": SECRET}
        machine.env["AZURE_AUTHORITY_HOST"] = entra.url
        stack.apply()
        entra.requests.clear()
        stack.assert_no_changes()
        assert len(entra.requests) == 1


@on("azblob")
def test_a_signature_works_from_a_variable_and_is_never_shown(store, proxy, machine, stack):
    signature = store.server.signature()
    secret = unquote(signature.partition("sig=")[2])
    machine.env["ARM_ACCESS_KEY"] = ""
    refused = stack.refuses("init", saying=["ARM_SAS_TOKEN"], TFKEEP_STORE=f"{store.address()}&{signature}")
    machine.env["ARM_SAS_TOKEN"] = f"?{signature}"
    stack.seed(state_bytes())
    assert stack.export() == state_bytes()
    wrong = stack.refuses("export", saying=["403"], ARM_SAS_TOKEN=signature.replace("sp=rwdlac", "sp=rl"))
    proxy.hook = lambda _: None
    cut = stack.run("export", code=1)
    assert not any(secret[:8] in unquote(one.err) for one in (refused, wrong, cut))
    assert not leaks([machine.root], {"signature": secret})


@on("azblob")
def test_azures_pages_are_followed_and_a_name_that_it_would_change_is_refused(store, machine, stack):
    def in_small_pages(request):
        request.path += "&maxresults=2" if "comp=list" in request.path else ""
        return request.forward()

    with Proxy(store.server.url, in_small_pages) as proxy:
        machine.env |= store.settings(proxy.url) | {"ARM_ACCESS_KEY": "", "ARM_SAS_TOKEN": store.server.signature()}
        stack.seed(*map(state_bytes, range(6)))
        assert "6 versions" in stack.run("doctor").out
        assert any("marker=" in request.path for request in proxy.requests)
        machine.stack("other").refuses("init", saying=["cannot end with a dot"], TFKEEP_NAME="app.")


@on("azblob", "gs")
def test_a_missing_bucket_is_an_error_and_not_an_empty_store(store, stack):
    stack.refuses("init", saying=["404", "exists"], TFKEEP_STORE=store.address().replace(store.name, "missing"))


@on("gs")
def test_a_strangers_404_for_an_object_that_is_there_is_an_error(store, proxy, stack):
    stack.seed(state_bytes())
    proxy.hook = lambda request: Reply(404, b"<html>no</html>") if "alt=media" in request.path else request.forward()
    stack.refuses("states", saying=["404"])


@on("azblob")
def test_a_key_that_is_named_for_the_account_wins_over_the_providers(store, stack):
    own = {"AZURE_STORAGE_ACCOUNT": "acct", "AZURE_STORAGE_KEY": Azurite.KEY, "ARM_ACCESS_KEY": "b3RoZXI="}
    stack.seed(state_bytes(), **own)
    stack.refuses("export", saying=["this account's key"], **own | {"AZURE_STORAGE_ACCOUNT": "another"})


@on("gs")
def test_the_wrapper_copes_with_one_write_a_second(store, stack, monkeypatch):
    monkeypatch.setattr(store.server.google, "limits_rate", True)
    stack.apply()
    assert (stack.resources(), stack.locks(), store.server.google.throttled > 0) == ({"thing"}, [], True)


@on("gs")
def test_a_token_that_stops_working_is_replaced(store, proxy, machine, stack):
    def forgetful(request):
        if "/upload/" in request.path and "heads" in request.path and not forgotten:
            forgotten.append(store.server.google.tokens.pop(request.headers["authorization"].split()[1]))
        return Request.forward(request)

    forgotten, proxy.hook = [], forgetful
    machine.env |= {"GOOGLE_OAUTH_ACCESS_TOKEN": "", "GCE_METADATA_HOST": proxy.upstream}
    stack.seed(state_bytes())
    assert (stack.export(), forgotten) == (state_bytes(), ["the machine"])


@on("azblob", "gs")
def test_a_server_keeps_its_blobs_and_its_backups_there(store, team_key, new_server, tmp_path):
    settings = store.settings() | team_key
    server = new_server(**settings | {"TFKEEP_STORE": f"file://{tmp_path}/records", "TFKEEP_BLOBS": store.address()})
    server.write("app", state_bytes())
    assert any("default%2Fapp" in key for key in store.bodies())
    backup = store.server.new_store().address()
    server.shell.run("server", "backup", backup)
    spare = Server(tmp_path / "spare", **settings | {"TFKEEP_STORE": ""})
    spare.shell.run("server", "restore", backup, "--data", spare.data)
    with spare:
        assert spare.read("app") == state_bytes()


@on("gs")
def test_a_server_refuses_cloud_storage_for_its_records(store, stack):
    stack.refuses("server", "--data", "data", "--listen", "127.0.0.1:0", saying=["one write a second", "`blobs`"])
    assert store.server.keys(store.name) == []


def assert_moves_in_with_history_and_a_fence(machine, backend, tmp_path):
    machine.env["TFKEEP_STORE"] = f"file://{tmp_path}/store"
    stack, old_branch = (
        machine.stack(name, main=f"{SIMPLE}terraform {{\nbackend {backend}\n}}\n") for name in ("app", "old")
    )
    stack.bare("init")
    stack.bare("workspace", "new", "prod")
    for value in ("one", "two", "three"):
        stack.bare(*APPLY, TF_VAR_value=value)
    stack.run("migrate", "--history", "--fence")
    stack.assert_no_changes(TF_VAR_value="three")
    values = [stack.export("--version", str(number)) for number in stack.versions()]
    assert [value for value in (b'"one"', b'"two"', b'"three"') if any(value in state for state in values)] == [
        b'"one"',
        b'"two"',
        b'"three"',
    ]
    assert "moved-to-tfkeep" in old_branch.bare("init", "-no-color", code=1, TF_WORKSPACE="prod").err.replace("\n", "")


@on("gs")
def test_a_stack_moves_in_from_the_gcs_backend(store, engine, machine, tmp_path):
    backend = f'"gcs" {{\nbucket = "{store.name}"\nprefix = "old/app"\n}}'
    assert_moves_in_with_history_and_a_fence(machine, backend, tmp_path)


@pytest.mark.xdist_group("azblob")
def test_a_stack_moves_in_from_the_azurerm_backend(secure_azurite, engine, machine, team_key, tmp_path):
    settings = {"storage_account_name": "acct", "container_name": secure_azurite.new_store().name, "key": "app.tfstate"}
    block = (
        "".join(f'{name} = "{value}"\n' for name, value in settings.items())
        + "snapshot = true\nuse_cli = false\nuse_msi = false\n"
    )
    with tunnel(HOST, secure_azurite.port) as proxy:
        machine.env |= {"HTTPS_PROXY": proxy, "SSL_CERT_FILE": secure_azurite.ca, "ARM_ACCESS_KEY": Azurite.KEY}
        assert_moves_in_with_history_and_a_fence(machine, f'"azurerm" {{\n{block}}}', tmp_path)


@on("gs")
def test_the_suite_for_a_real_account_passes_on_the_stand_in(store, stack, tmp_path):
    wanted = {"TFKEEP_CLOUD_STORE": store.address(), "TFKEEP_CLOUD_KEY": f"gcpkms://{store.server.google.new_key()}"}
    own = {name: value for name, value in os.environ.items() if name.startswith(("TFKEEP_TEST_", "PYTHON"))}
    command = (
        "pytest",
        "-n0",
        "-p",
        "no:cacheprovider",
        "--basetemp",
        tmp_path / "inner",
        Path(__file__).with_name("in_cloud.py"),
    )
    assert "3 passed" in stack.call(*command, **wanted, **own).out
