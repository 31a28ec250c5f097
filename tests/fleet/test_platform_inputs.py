"""The inputs that modules/management and modules/node-group refuse."""

import pytest
from harness.modules import refusal_of

ARCHIVE = {"url": "https://example.invalid/a.tar.gz", "sha256": "0" * 64}
ETCD = dict.fromkeys(("name", "from", "key", "policy_arn", "security_group_id"), "x") | {"endpoint": "https://a:2379"}
SERVER = {"address": "https://a:8443", "security_group_id": "x"}
CA = "-----BEGIN CERTIFICATE-----"
COMMON = {"name": "hosts", "vpc_id": "v", "subnet_ids": ["a", "b"], "tfkeep": ARCHIVE}
VALID = {
    "management": COMMON | {"etcd_client": ETCD},
    "node-group": COMMON | {"role": "web", "server": SERVER, "ca_pem": CA},
}


@pytest.mark.parametrize(
    ("module", "variable", "value", "saying"),
    [
        ("management", "size", 1, "at least two"),
        ("management", "subnet_ids", ["a"], "at least two zones"),
        ("management", "etcd_client", ETCD | {"endpoint": None}, "need an endpoint"),
        ("management", "age_recipients", ["AGE-SECRET-KEY-1"], "a public key"),
        ("management", "server_flags", ["--agent"], "could read the servers' key"),
        ("node-group", "role", "--once", "A role's name"),
        ("node-group", "server", SERVER | {"address": "http://a:8443"}, "The address is https://"),
        ("node-group", "ca_pem", "ca.pem", "the text of the CA's certificate"),
        ("node-group", "ca_pem", f"{CA} PRIVATE KEY", "the text of the CA's certificate"),
        ("node-group", "size", {"min": 2, "max": 1}, "0 <= min <= max"),
        ("node-group", "interval_seconds", 0, "from 1 to 3600"),
        ("node-group", "ingress", {"a": {"port": 22, "cidrs": ["10.0.0.0/8"]}}, "through the bastion"),
        ("node-group", "ingress", {"a": {"port": 80}}, "either security_group_id or cidrs"),
        ("node-group", "ingress", {"a": {"port": 80, "cidrs": []}}, "at least one IPv4 network"),
    ],
)
def test_a_bad_input_is_refused(machine, module, variable, value, saying):
    assert saying in refusal_of(machine, module, VALID[module] | {variable: value})
