"""Collectors that report to a real `tfkeep server`. Each test's cluster is called `name`."""

import json

import pytest
from harness import furnished
from harness.backend import state_bytes
from harness.kubernetes import Host, TlsProxy, label, manifest, path_of, shared_cluster, workload
from harness.pod_specs import container, spec
from harness.processes import wait_until
from harness.scanner import found_in, leaks
from harness.server import OURS

pytestmark = shared_cluster

EXTRA_ROOT = Host.PASSWD + "toor:x:0:0::/:/bin/sh\n"


class Collectors:
    """Those of one cluster, and what the server says of them."""

    def __init__(self, server, stack, cluster):
        self.server, self.stack, self.cluster = server, stack, cluster
        self.token = server.admin("collector", "token", cluster).out.strip()
        stack.write(f"{cluster}.token", f"{self.token}\n")
        self.options = ("--address", server.url, "--ca-file", server.ca, "--token-file", f"{cluster}.token")
        self.host = Host(stack / f"{cluster}-host")

    def report_cluster(self, *arguments, **options):
        return self.stack.run("collect", "cluster", *self.options, *arguments, **options)

    def report_node(self, node="one", *arguments, **options):
        return self.host.collect(self.stack, "--name", node, *self.options, *arguments, **options)

    def findings(self, *arguments, **options):
        return self.server.admin("findings", "--json", "--cluster", self.cluster, *arguments, **options).json()

    def about(self, thing, *arguments):
        return [finding for finding in self.findings(*arguments) if label(finding) == thing]

    def lines(self):
        return [line for line in self.server.admin("collector", "list").out.splitlines() if self.cluster in line]


@pytest.fixture
def collectors(shared_server, stack, name):
    return Collectors(shared_server, stack, name)


def test_a_finding_keeps_its_first_sighting_and_is_resolved_when_mended(kubernetes, namespace, collectors):
    web = f"Deployment/{namespace}/web"
    kubernetes.create(namespace, workload("Deployment", "web", spec(hostPID=True), replicas=0))
    collectors.report_cluster()
    (first,) = collectors.about(web)
    assert (first["status"], first["cluster"], first["silent"]) == ("open", namespace, False)
    assert first["first_seen"]
    assert not first["resolved"]
    text = collectors.server.admin("findings").out
    assert [part for part in (web, first["fix"]) if part not in text] == []

    collectors.report_cluster()
    assert collectors.about(web) == [first]

    mend = {"spec": {"template": {"spec": {"hostPID": False}}}}
    kubernetes.call("PATCH", path_of("Deployment", namespace, "web"), mend)
    collectors.report_cluster()
    assert collectors.about(web) == []
    (mended,) = collectors.about(web, "--status=resolved")
    assert (mended["id"], mended["first_seen"]) == (first["id"], first["first_seen"])
    assert mended["resolved"] > mended["first_seen"]


def test_findings_are_chosen_by_status_severity_and_cluster(collectors, stack, name):
    def checks(*arguments):
        return sorted(finding["check"] for finding in collectors.findings(*arguments))

    other = Collectors(collectors.server, stack, f"other-{name}")
    other.report_node()
    collectors.host.write("/etc/passwd", EXTRA_ROOT)
    collectors.host.kubelet(f"--config={Host.CONFIG}", "--anonymous-auth", "--read-only-port=1", "--client-ca-file=")
    stack.write("c.toml", '[[exemptions]]\ncheck = "kubelet.client-ca"\nobject = "*"\nreason = "a test node"\n')
    collectors.report_node("one", "--config=c.toml")
    assert checks() == ["host.extra-root", "kubelet.anonymous-auth", "kubelet.read-only-port"]
    assert checks("--severity=high") == ["host.extra-root", "kubelet.anonymous-auth"]
    assert [finding["exemption"] for finding in collectors.findings("--status=exempt")] == ["a test node"]
    assert len(checks("--status=all")) == 4
    assert other.findings("--status=all") == []
    assert "no collector" in collectors.server.admin("findings", "--cluster=mistyped", code=1).err


def test_no_secret_is_asked_for_and_no_value_is_printed_or_sent(kubernetes, namespace, collectors, stack):
    secrets = {part: f"canary-{part}-{namespace}" for part in ("env", "argument", "label", "secret", "file")}
    app = container(env=[{"name": "PASSWORD", "value": secrets["env"]}], args=[secrets["argument"]])
    leaky = workload("Deployment", "leaky", spec(containers=[app], hostPID=True))
    leaky["metadata"]["labels"] = {"note": secrets["label"]}
    stack.call("kubectl", "apply", "-n", namespace, "-f-", stdin=json.dumps(leaky).encode())  # It keeps a copy.
    kubernetes.create(namespace, manifest("Secret", "password", stringData={"password": secrets["secret"]}))
    collectors.host.write("/etc/passwd", Host.PASSWD + f"toor:{secrets['file']}:0:0::/:/bin/sh\n")

    with TlsProxy(kubernetes, kubernetes) as api, TlsProxy(kubernetes, collectors.server) as out:
        stack.machine.env["KUBECONFIG"] = str(kubernetes.kubeconfig(stack / "config", server=api.url))
        collectors.options = ("--address", out.url, "--ca-file", kubernetes.file, *collectors.options[-2:])
        results = [collectors.report_cluster(), collectors.report_node()]
        results += [stack.run("collect", "cluster", "--format", form) for form in ("text", "json", "sarif")]
    assert {request.method for request in api.requests} == {"GET"}
    assert [one.path for one in api.requests if "secrets" in one.path or "configmaps" in one.path] == []

    sent = b"".join(request.body for request in out.requests)
    printed = "".join(result.out + result.err for result in results).encode()
    secrets |= {"kubernetes": kubernetes.token, "token": collectors.token}
    for data in (sent, printed):
        assert found_in(data, secrets | {"name": "leaky"}) == {"name"}
    del secrets["token"]  # The server keeps its hash, which the scanner would count.
    assert leaks([collectors.server.data / "store"], {"name": "leaky", "account": "toor:"} | secrets) == {}


def test_a_sensitive_variable_is_masked_in_the_address_that_manages_a_finding(shared_server, name):
    server = shared_server
    manager = furnished.resource("app", key="a hidden key", metadata=[{"namespace": "shop", "name": name, "uid": name}])
    server.write(name, furnished.state_with([manager | {"type": "kubernetes_deployment_v1"}]))
    found = furnished.finding(name)
    token = server.admin("collector", "token", name).out.strip()
    sent = {"findings": [found], "inventory": [{"object": found["object"], "uid": name}]}
    server.call("POST", f"{OURS}/collector/reports", sent, token=token)

    def addresses(command):
        return [one["manager"]["address"] for one in server.admin(command, "--json", "--cluster", name).json()]

    assert addresses("findings") == ['kubernetes_deployment_v1.app["a hidden key"]']
    server.admin("variable", "set", name, "key", "a hidden key", "--sensitive")
    assert addresses("findings") == addresses("inventory") == ['kubernetes_deployment_v1.app["(sensitive)"]']


def test_a_collector_that_stops_is_marked_silent_and_its_findings_stay(collectors, stack):
    collectors.host.write("/etc/passwd", EXTRA_ROOT)
    node = ("collect", "node", "--root", collectors.host.root, "--name=stops", *collectors.options)
    job = stack.start(*node, "--interval=1s")
    wait_until(collectors.lines, "a report")
    job.process.terminate()
    assert job.finish() == 0
    assert [json.loads(line)["message"] for line in job.output.splitlines()]
    assert "toor" not in job.output
    collectors.report_node("by-hand")

    wait_until(lambda: all(finding["silent"] for finding in collectors.about("Node/stops")), "silence")
    states = {(label(finding), finding["status"], finding["silent"]) for finding in collectors.findings()}
    assert states == {("Node/stops", "open", True), ("Node/by-hand", "open", False)}
    words = sorted(sorted({"stops", "silent", "by-hand", "active"} & set(line.split())) for line in collectors.lines())
    assert words == [["active", "by-hand"], ["silent", "stops"]]

    collectors.report_node("stops")
    assert not any(finding["silent"] for finding in collectors.findings())


def test_a_running_collector_takes_up_a_new_token(collectors, stack):
    stack.write(f"{collectors.cluster}.token", "not-yet-valid")
    job = stack.start("collect", "node", "--root", collectors.host.root, *collectors.options, "--interval=1s")
    job.expect('"error"')
    assert collectors.lines() == []
    stack.write(f"{collectors.cluster}.token", collectors.token)
    wait_until(collectors.lines, "a report")


def test_a_changed_file_is_a_finding_until_it_is_accepted(collectors):
    def changed():
        return sorted((label(one), one["check"], one["subject"]) for one in collectors.findings())

    for node in ("one", "two"):
        collectors.report_node(node)
    assert changed() == []
    collectors.host.write("/etc/group", "root:x:0:someone\n")
    for node in ("one", "two", "two"):
        collectors.report_node(node)
    assert changed() == [(f"Node/{node}", "host.file-changed", "/etc/group") for node in ("one", "two")]

    collectors.server.admin("collector", "accept", collectors.cluster, "one")
    collectors.report_node("one")
    assert changed() == [("Node/two", "host.file-changed", "/etc/group")]
    collectors.server.admin("collector", "accept", collectors.cluster, "no-such-node", code=1)


def test_forgetting_a_collector_drops_its_findings_alone(namespace, collectors):
    collectors.host.write("/etc/passwd", EXTRA_ROOT)
    collectors.report_cluster()
    for node in ("one", "two"):
        collectors.report_node(node)
    collectors.server.admin("collector", "forget", collectors.cluster, "one")
    left = {label(finding) for finding in collectors.findings("--status=all")}
    assert left & {"Node/one", "Node/two", f"Namespace/{namespace}"} == {"Node/two", f"Namespace/{namespace}"}
    assert len(collectors.lines()) == 2
    collectors.server.admin("collector", "forget", collectors.cluster)
    assert len(collectors.lines()) == 1
    assert collectors.about(f"Namespace/{namespace}", "--status=all") == []


def test_a_collectors_token_can_only_report(collectors, name):
    server = collectors.server
    server.create_workspace(name)
    server.write(name, state_bytes())
    collectors.report_node()
    for command in ("findings", "inventory", "collector list", f"collector token {name}", f"collector forget {name}"):
        assert server.admin(*command.split(), token=collectors.token, code=1).out == ""
    for method, path, body in [
        ("GET", f"/state/default/{name}", None),
        ("POST", f"/state/default/{name}", state_bytes(serial=2)),
        ("GET", f"/api/v2/organizations/default/workspaces/{name}", None),
        ("POST", f"{OURS}/organizations/default/tokens", {"name": name}),
    ]:
        assert server.request(method, path, body, token=collectors.token).status in (401, 403, 404), path
    assert len(collectors.lines()) == 1


def test_only_a_collectors_token_can_report_and_only_until_it_is_revoked(collectors, stack, name):
    server = collectors.server
    node = ("--address", server.url, "--ca-file", server.ca)
    collectors.host.collect(stack, *node, code=1, TFKEEP_COLLECTOR_TOKEN=server.token(name + "-user", "admin"))
    assert collectors.lines() == []
    assert "reported" in collectors.host.collect(stack, *node, TFKEEP_COLLECTOR_TOKEN=collectors.token).err
    assert len(collectors.lines()) == 1

    tokens = server.admin("token", "list", "--json").json()
    (token,) = [one for one in tokens if name in json.dumps(one) and "-user" not in json.dumps(one)]
    server.admin("token", "revoke", token["id"])
    assert collectors.token not in collectors.report_node(code=1).err


def test_nodes_and_collectors_take_a_role_on_every_workspace(collectors, name):
    server = collectors.server
    collectors.host.write("/etc/passwd", EXTRA_ROOT)
    collectors.report_node()
    reader, local_admin = server.token(f"r{name}", "read"), server.token(f"a{name}", "admin", f"{name}*")
    assert len(collectors.findings(token=reader)) == 1
    assert collectors.findings(token=local_admin) == []
    server.admin("collector", "list", token=reader)
    server.admin("collector", "list", token=local_admin, code=1)
    for token in (reader, local_admin):
        for command in (["token", name], ["accept", name, "one"], ["forget", name, "one"]):
            server.admin("collector", *command, token=token, code=1)
    assert len(collectors.findings()) == 1


def test_a_restart_keeps_findings_and_digests(namespace, new_server, stack):
    collectors = Collectors(new_server(), stack, "prod")
    collectors.report_cluster()
    collectors.report_node()
    before = collectors.findings()
    collectors.server.stop()
    collectors.report_node(code=1)
    collectors.server.start()
    assert collectors.findings() == before != []

    collectors.host.write("/etc/group", "root:x:0:someone\n")
    collectors.report_node()
    assert [finding["check"] for finding in collectors.about("Node/one")] == ["host.file-changed"]


def test_a_token_file_is_read_as_editors_save_it_or_its_fault_is_named(collectors, stack, name):
    file = stack / f"{name}.token"
    file.write_text(f"\ufeff{collectors.token} \r\n\r\n")
    collectors.report_node()
    assert len(collectors.lines()) == 1
    for data, cause in ((b"", "no token"), (collectors.token.encode("utf-16"), "UTF-8")):
        file.write_bytes(data)
        assert cause in collectors.report_node(code=1).err
