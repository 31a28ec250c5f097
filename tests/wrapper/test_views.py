"""The readable view of the state, and the list of its secrets."""

from harness.backend import state_bytes

STATE = state_bytes(greeting="plain words", password="hunter2-8d41f7")


def shown(stack, **env):
    return {name: output["value"] for name, output in stack.run("view", **env).json()["outputs"].items()}


def test_each_mode_shows_what_it_promises(stack):
    stack.seed(STATE)
    assert shown(stack) == {"greeting": "(sealed)", "password": "(sealed)"}
    stack.run("view", "--set", "redacted")
    assert shown(stack) == {"greeting": "plain words", "password": "(sealed)"}
    stack.run("view", "--set", "none")
    stack.refuses("view", saying=["without a view"])
    assert list(stack.store.rglob("view.json")) == []
    assert stack.versions() == [1]


def test_configuration_sets_the_mode_only_for_a_new_state(machine, stack):
    stack.seed(state_bytes())
    stack.seed(STATE, TFKEEP_VIEW="redacted")
    assert shown(stack)["greeting"] == "(sealed)"
    new = machine.stack("new")
    new.seed(STATE, TFKEEP_VIEW="redacted")
    assert shown(new)["greeting"] == "plain words"


def test_a_stale_view_says_so(stack):
    stack.seed(state_bytes(serial=1))
    (file,) = stack.store.rglob("view.json")
    old = file.read_bytes()
    stack.seed(state_bytes(serial=2))
    file.write_bytes(old)
    assert "stale: it shows version 1, and the state is at version 2" in stack.run("view").err
    assert stack.export() == state_bytes(serial=2)
    stack.run("view", "--set", "outline")
    assert stack.run("view").err == ""


def test_the_engine_refuses_a_view_as_a_state(engine, machine, stack):
    stack.seed(STATE)
    plain = machine.stack("plain")
    plain.write("terraform.tfstate", stack.run("view").out)
    assert "version" in plain.bare("plan", code=1).err


def test_secrets_says_where_they_are_and_never_what(stack):
    stack.seed(STATE, state_bytes(serial=2))
    listed = stack.run("secrets", "--version", "1", "--json")
    assert [secret["address"] for secret in listed.json()] == ["output.password"]
    assert "hunter2" not in listed.out + stack.run("secrets", "--version", "1").out
    assert stack.run("secrets", "--json").json() == []
