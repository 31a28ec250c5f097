"""A state that is somewhere else stops the run, so that nothing is planned from an empty one."""

import pytest
from harness.backend import state_bytes
from harness.files import files_below
from harness.machine import APPLY, BACKEND_FILE

S3 = 'terraform {\n  backend "s3" {}\n}\n'


def assert_stops_and_changes_nothing(stack, saying, **env):
    before = files_below(stack.machine.root)
    for command in (["init"], ["plan"], APPLY):
        assert stack.refuses(*command, saying=saying, **env).out == ""
    assert files_below(stack.machine.root) == before


@pytest.mark.parametrize("has_backend_file", [False, True])
def test_a_local_state_stops_the_run(stack, has_backend_file):
    if has_backend_file:
        stack.seed()
    (stack / "terraform.tfstate").write_bytes(state_bytes())
    assert_stops_and_changes_nothing(stack, ["terraform.tfstate", "tfkeep migrate"])


@pytest.mark.parametrize("has_backend_file", [False, True])
@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("backend.tf", S3),
        ("backend.tf", "terraform {\n  backend s3 {}\n}\n"),
        ("backend.tofu", S3),
        ("backend.tf", "terraform {\n  cloud {}\n}\n"),
        ("backend.tf", 'terraform {\n  backend "local" { path = "elsewhere.tfstate" }\n}\n'),
        ("backend.tf", 'terraform {\n  backend "http" { address = "http://127.0.0.1:1/" }\n}\n'),
        ("backend.tf.json", '{"terraform": {"backend": {"s3": {}}}}'),
        ("backend.tf.json", '{"terraform": [{"backend": [{"s3": {}}]}]}'),
        ("a_override.tf", S3),
    ],
    ids=["s3", "bare-label", "tofu-file", "cloud", "local", "http", "json", "json-lists", "override"],
)
def test_another_backend_stops_the_run(stack, file, text, has_backend_file):
    if has_backend_file:
        stack.seed()
    stack.write(file, text)
    assert_stops_and_changes_nothing(stack, [file, "tfkeep migrate"])


def test_text_that_only_looks_like_a_backend_stops_nothing(stack):
    stack.write("notes.tf", f'/*\n{S3}*/\n# backend "s3" {{}}\nlocals {{\n  example = <<-TEXT\n{S3}  TEXT\n}}\n')
    stack.apply()
    assert stack.resources() == {"thing"}


def test_a_backend_with_no_state_yet_is_replaced_on_request(engine, stack):
    stack.write("backend.tf", S3)
    stack.run("trust", "--new")
    stack.run("init", "-backend-config=bucket=unused")
    stack.apply()
    assert stack.resources() == {"thing"}


@pytest.mark.parametrize("file", ["zzz_override.tf", "zz_tfkeep_override.tofu"])
def test_an_override_that_would_beat_the_backend_file_stops_the_run(stack, file):
    stack.write(file, 'terraform {\n  backend "local" {}\n}\n')
    stack.run("trust", "--new")
    assert_stops_and_changes_nothing(stack, [file, "would override"])


def test_a_folder_last_used_with_another_backend_stops_the_run(engine, stack):
    stack.write("backend.tf", 'terraform {\n  backend "local" { path = "elsewhere.tfstate" }\n}\n')
    stack.bare("init")
    (stack / "backend.tf").unlink()
    assert_stops_and_changes_nothing(stack, ["last used with the local backend", "tfkeep migrate"])


def test_the_engines_own_migration_is_refused(stack):
    stack.refuses("init", "-migrate-state", saying=["tfkeep migrate"])
    stack.refuses("init", "-force-copy", saying=["tfkeep migrate"])
    stack.refuses("init", saying=["tfkeep migrate"], TF_CLI_ARGS_init="-migrate-state")
    assert not (stack / BACKEND_FILE).exists()


def test_backend_variables_cannot_send_the_state_elsewhere(stack):
    stack.apply(TF_HTTP_ADDRESS="http://127.0.0.1:1/", TF_HTTP_UPDATE_METHOD="PUT")
    assert stack.resources() == {"thing"}


@pytest.mark.parametrize(
    ("command", "env"),
    [
        ([*APPLY, "-state=prod.tfstate"], {}),
        (["plan", "--state", "prod.tfstate"], {}),
        ([*APPLY, "-state-out=prod.tfstate"], {}),
        (["output", "-state=prod.tfstate"], {}),
        (["destroy"], {"TF_CLI_ARGS": "-state=prod.tfstate"}),
        (["refresh"], {"TF_CLI_ARGS_refresh": "-state=prod.tfstate"}),
        (["state", "list"], {"TF_CLI_ARGS_state_list": "-state=prod.tfstate"}),
    ],
)
def test_a_state_file_that_a_flag_names_stops_the_run(stack, command, env):
    stack.seed(state_bytes())
    stack.refuses(*command, saying=["tfkeep migrate prod.tfstate"], **env)


def test_a_command_that_edits_only_the_file_that_it_names_goes_through(engine, stack):
    stack.seed(state_bytes(resources=["kept"]))
    stack.run("init")
    (stack / "other.tfstate").write_bytes(state_bytes(resources=["kept", "other"]))
    stack.run("state", "rm", "-state=other.tfstate", "terraform_data.kept")
    assert "kept" not in (stack / "other.tfstate").read_text()
    assert stack.resources() == {"kept"}
