"""`tfkeep states`."""

from harness.backend import state_bytes


def statuses(stack, **env):
    return {one["state"]: one["status"] for one in stack.run("states", "--json", **env).json()}


def test_it_lists_every_state_with_no_key(machine, shared_store):
    app, idle = machine.stack("app"), machine.stack("idle")
    app.seed(state_bytes())
    idle.run("init")
    (version,) = app.run("history", "--json").json()
    with idle.backend() as backend:
        backend.lock("held")
        first, second = app.run("states", "--json", TFKEEP_AGE_KEY_FILE=None).json()
    assert (first["changed"], first["size"], first["lock"]) == (version["created"], version["size"], None)
    assert (second["state"], second["changed"], second["lock"]["id"]) == ("idle", None, "held")


def test_only_an_empty_or_ejected_state_is_removed(machine, shared_store, tmp_path):
    app, gone = machine.stack("app"), machine.stack("gone")
    for stack in (app, gone):
        stack.apply()
    app.refuses("states", "--remove", "app", saying=["still has resources"])
    gone.run("eject")
    assert statuses(app) == {"app": "free", "gone": "ejected"}
    app.run("states", "--remove", "gone")
    gone.run("migrate")
    assert gone.versions() == [1]

    app.run("destroy", "-auto-approve")
    with app.backend() as backend:
        backend.lock("held")
        app.refuses("states", "--remove", "app", saying=["locked"])
    app.run("workspace", "new", "prod")
    app.refuses("states", "--remove", "app", saying=['the workspace "app@prod"'])
    for name in ("app@prod", "app"):
        app.run("states", "--remove", name)
    assert statuses(app) == {"gone": "free"}
    assert list((tmp_path / "store/states").glob("app*/*")) == []
    app.refuses("plan", saying=['no state "app"'])


def test_a_namesake_in_another_store_keeps_its_blobs(machine, shared_store, tmp_path):
    ours, theirs = machine.stack("app"), machine.stack("other/app")
    machine.env["TFKEEP_BLOBS"] = f"file://{tmp_path}/blobs"
    elsewhere = {"TFKEEP_STORE": f"file://{tmp_path}/other-store"}
    theirs.seed(state_bytes(), **elsewhere)
    ours.run("init")
    ours.run("states", "--remove", "app")
    assert theirs.export(**elsewhere) == state_bytes()
