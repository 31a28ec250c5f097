"""Refusals that only some releases of a service make, and which of them are worth another try."""

import json

from harness.backend import state_bytes
from harness.processes import free_port
from harness.proxy import Proxy, Reply
from harness.stores import on


@on("etcd")
def test_a_learner_of_etcd_3_6_is_passed_over(store, proxy, stack):
    refusal = json.dumps({"code": 9, "message": "etcdserver: rpc not supported for learner"}).encode()
    with Proxy("", lambda _: Reply(400, refusal)) as learner:
        address = stack.machine.env["TFKEEP_STORE"].replace("://", f"://{learner.url.removeprefix('http://')},")
        stack.seed(state_bytes(), TFKEEP_STORE=address)
        assert learner.requests
    assert stack.export() == state_bytes()


@on("etcd")
def test_a_user_is_no_fault_where_etcd_has_none(store, proxy, stack):
    stack.seed(state_bytes(), ETCDCTL_USER="someone:password")
    proxy.requests.clear()
    assert stack.export(ETCDCTL_USER="someone:password") == state_bytes()
    assert [request.path for request in proxy.requests].count("/v3/auth/authenticate") == 1


@on("consul")
def test_the_consul_that_refuses_a_percent_sign_is_named_at_once(store, proxy, stack):
    refusal = Reply(500, b"invalid key name, keys should respect the format")
    proxy.hook = lambda request: refusal if "%25" in request.path else request.forward()
    stack.refuses("trust", "--new", saying=["1.21.5", "Upgrade Consul"], TFKEEP_NAME="envs/prod")
    assert len([request for request in proxy.requests if "%25" in request.path]) == 1


def test_a_hosts_name_does_not_make_a_refused_connection_a_fault_of_tls(stack, team_key):
    address = f"etcd://alert.localhost:{free_port()}/team"
    stack.refuses("locks", saying=["that the service is up"], TFKEEP_STORE=address, no_proxy="*")


@on("etcd")
def test_a_port_without_tls_is_named_as_such(store, proxy, stack):
    address = stack.machine.env["TFKEEP_STORE"].replace("+http", "")
    stack.refuses("locks", saying=["speaks TLS"], TFKEEP_STORE=address)
