"""The entry points of examples/platform's bundles, with a stand-in for docker."""

import json
import shutil

import pytest
from harness.docker import Docker
from harness.platform_example import EXAMPLE

OUTPUTS = {"web_image": "web:1", "worker_image": "worker:1", "database_url": "postgres://app:$(id) 'x\" *@db/app"}


@pytest.fixture
def docker(tmp_path):
    return Docker(tmp_path / "programs")


@pytest.fixture
def run(stack, docker):
    """Runs a role's entry point as a node would. Keywords replace outputs, and None leaves one out."""
    shutil.copytree(EXAMPLE / "bundles", stack.path, dirs_exist_ok=True)

    def run_entry_point(role, code=0, **changes):
        outputs = {name: value for name, value in (OUTPUTS | changes).items() if value is not None}
        stack.write("outputs.json", json.dumps({"app": outputs}))
        return stack.call(f"./{role}.sh", code=code, TFKEEP_OUTPUTS=stack / "outputs.json", **docker.env)

    return run_entry_point


def started(docker):
    return [call[call.index("--name") + 1] for call in docker.calls() if call[0] == "run"]


@pytest.mark.parametrize(("role", "names"), [("web", ["web"]), ("worker", ["worker"]), ("combined", ["web", "worker"])])
def test_a_role_starts_its_containers_once(run, docker, role, names):
    logs = [run(role), run(role)]
    assert started(docker) == names
    assert docker.images() == {name: f"{name}:1" for name in names}
    for name, container in docker.containers().items():
        assert container["env"] == {"DATABASE_URL": OUTPUTS["database_url"]}
        assert container["publish"] == {"web": "8080:8080", "worker": None}[name]
    assert "postgres" not in repr((docker.calls(), logs))


@pytest.mark.parametrize(
    ("change", "replaced"), [({"worker_image": "worker:2"}, ["worker"]), ({"database_url": "new"}, ["web", "worker"])]
)
def test_a_change_replaces_only_the_containers_that_it_concerns(run, docker, change, replaced):
    run("combined")
    run("combined", **change)
    assert started(docker) == ["web", "worker", *replaced]


@pytest.mark.parametrize("change", [{"web_image": "missing"}, {"web_image": None}, {"database_url": None}])
def test_a_wrong_image_or_a_missing_output_fails_and_leaves_the_old_container(run, docker, change):
    run("web")
    assert run("web", code=None, **change).code != 0
    assert (started(docker), docker.images()) == (["web"], {"web": "web:1"})


def test_a_container_that_does_not_stay_up_fails_and_the_last_good_run_mends_it(run, docker):
    run("web")
    assert "web did not stay up" in run("web", code=1, web_image="crashing").err
    run("web")
    assert docker.images() == {"web": "web:1"}
