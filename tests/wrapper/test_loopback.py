"""The backend on loopback, as `tfkeep exec` lends it to any HTTP client."""

import base64
import contextlib
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from harness.backend import state_bytes
from harness.machine import BACKEND_FILE
from harness.processes import free_port, is_listening

AWKWARD_STATES = [
    b'{"version":1,"serial":0,"modules":[{"path":["root"],"outputs":{"a":"b"},"resources":{}}]}',
    b'{"version": 3, "serial": 2, "lineage": "l", "modules": []}\r\n',
    b'{"version":4,"serial":123456789012345678901234567890,"outputs":{"n":{"value":1.10e+4000,"type":"number"}}}',
    b'{"version":4,"serial":1,"serial":2,"outputs":{"a":{"value":"\\u003c\\ud800"},"a":{"value":-0.0}}}',
    b'{"version":4,"outputs":{"deep":{"value":' + b"[" * 5000 + b"]" * 5000 + b"}}}",
    b"not JSON, nor UTF-8: \xff\x00",
]


def assert_stored_exactly(stack, states):
    with stack.backend() as backend:
        for state in states:
            assert backend.post(state) == 200
            assert backend.request("GET") == (200, state)
    assert backend.exit_code == 0
    for number, state in enumerate(states, start=1):
        assert stack.export("--version", str(number)) == state


def test_awkward_states_come_back_byte_for_byte(stack):
    assert_stored_exactly(stack, AWKWARD_STATES)
    assert stack.run("view").json()["tfkeep_view"] == 1


def test_every_state_in_the_corpus_comes_back_byte_for_byte(stack, corpus):
    states = list(dict.fromkeys(file.read_bytes() for file in sorted((corpus / "states").iterdir())))
    assert states
    assert_stored_exactly(stack, states)


def test_tofus_own_encryption_works_on_top(machine, stack):
    machine.env["TF_ENCRYPTION"] = """
        key_provider "pbkdf2" "key" {
          passphrase = "a throw-away passphrase"
          iterations = 200000
        }
        method "aes_gcm" "method" { keys = key_provider.pbkdf2.key }
        state { method = method.aes_gcm.method }
    """
    stack.apply()
    assert stack.run("output", "-raw", "value").out == "first-value"
    assert stack.state()["encrypted_data"] not in stack.run("view").out


def test_exec_starts_a_state_and_gives_the_programs_exit_code(stack):
    assert stack.run("exec", "--", "sh", "-c", 'echo "$1"; exit 7', "sh", "[a,b]", code=7).out == "[a,b]\n"
    assert (stack / BACKEND_FILE).exists()
    with stack.backend() as backend:
        assert backend.request("GET")[0] == 404


def test_exec_serves_the_bare_engine(engine, stack):
    stack.run("exec", "--", "sh", "-c", f"{engine} init && {engine} apply -auto-approve")
    assert stack.resources() == {"thing"}


def test_only_this_runs_password_is_accepted(stack):
    stack.seed(state_bytes())
    with stack.backend() as earlier:
        pass
    with stack.backend() as backend:
        for password in ("", "wrong", earlier.password, backend.password[:-1]):
            assert backend.request("GET", password=password) == (401, b"")
            assert backend.request("POST", b"{}", password=password)[0] == 401
        assert backend.request("GET") == (200, state_bytes())


def test_a_configured_port_is_used_and_closed_afterwards(stack):
    port = free_port()
    stack.write("tfkeep.toml", f"port = {port}\n")
    with stack.backend() as backend:
        assert backend.url.netloc == f"127.0.0.1:{port}"
        assert backend.request("GET")[0] == 404
    assert not is_listening(port)
    stack.run("init")
    stack.apply()


def test_a_port_in_use_is_reported(stack):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        stack.refuses("init", saying=["Choose another `port`"], TFKEEP_PORT=taken.getsockname()[1])


def test_neither_port_nor_password_is_written_down(engine, stack):
    stack.apply()
    settings = json.loads((stack / ".terraform/terraform.tfstate").read_text())["backend"]["config"]
    assert set(settings.values()) == {None}


def test_repeating_a_lock_write_or_unlock_is_harmless(stack):
    with stack.backend() as backend:
        assert [backend.lock("a"), backend.lock("a")] == [200, 200]
        assert [backend.post(state_bytes(), "a"), backend.post(state_bytes(), "a")] == [200, 200]
        assert [backend.unlock("a"), backend.unlock("a")] == [200, 200]
    assert stack.versions() == [1]
    assert stack.locks() == []


def test_an_empty_body_never_replaces_a_state(stack):
    stack.seed(state_bytes())
    with stack.backend() as backend:
        assert backend.post(b"") == 400
    assert stack.export() == state_bytes()


def test_one_of_sixteen_first_writers_gets_the_lock(machine, stack):
    with contextlib.ExitStack() as running:
        started = [stack.backend() for _ in range(16)]
        backends = [running.enter_context(backend) for backend in started]
        together = Barrier(len(backends))

        def race(number):
            together.wait()
            return backends[number].lock(f"lock-{number}")

        with ThreadPoolExecutor(len(backends)) as pool:
            statuses = list(pool.map(race, range(len(backends))))
        assert sorted(statuses) == [200] + [423] * 15
        winner = statuses.index(200)
        assert backends[winner].post(state_bytes(), f"lock-{winner}") == 200
        assert {backend.request("GET") for backend in backends} == {(200, state_bytes())}
    assert len(list(machine.data.glob("*/states"))) == 1
    assert stack.locks() == []


def test_first_runs_on_sixteen_machines_create_one_state(new_machine, shared_store):
    stacks = [new_machine().stack() for _ in range(16)]
    jobs = [stack.start("exec", "--", "true", **shared_store) for stack in stacks]
    assert sorted(job.finish() for job in jobs) == [0] + [1] * 15
    assert sum((stack / BACKEND_FILE).exists() for stack in stacks) == 1


def test_a_large_state_comes_back_whole(stack):
    assert_stored_exactly(stack, [state_bytes(big=base64.b64encode(bytes(range(256)) * 40_000).decode())])


def test_a_state_over_the_limit_is_refused_before_it_is_sent(stack):
    with stack.backend() as backend:
        assert backend.request("POST", headers={"Content-Length": str(2**30 + 1)})[0] == 413
    assert "limit of 1 GiB" in backend.job.output


def test_a_state_that_was_damaged_on_its_way_is_refused(stack):
    with stack.backend() as backend:
        assert backend.request("POST", state_bytes(), headers={"Content-MD5": "A" * 22 + "=="})[0] == 400
        assert backend.request("GET")[0] == 404


def test_a_state_can_be_pushed_from_a_folder_with_no_configuration(machine, engine):
    stack = machine.stack(main=None)
    stack.run("init")
    stack.run("state", "push", "-", stdin=state_bytes(kept="a value"))
    assert stack.state()["outputs"]["kept"]["value"] == "a value"
