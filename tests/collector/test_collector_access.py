"""How `tfkeep collect cluster` reaches a real API server: credentials, pages and faults."""

import base64
import json
import sys
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from harness.certificates import Authority
from harness.kubernetes import RBAC, TlsProxy, manifest, path_of, shared_cluster
from harness.pod_specs import SPECS, spec
from harness.processes import free_port, wait_until
from harness.proxy import Reply

pytestmark = shared_cluster

COLLECT = ("collect", "cluster", "--json")
PODS = [f"pod-{number}" for number in range(7)]
READERS = "readers"

# Gives the answers in the file that its argument names, one for each call and then the last, and records each call.
PLUGIN = f"""#!{sys.executable} -S
import json, os, sys
call = {{"info": json.loads(os.environ["KUBERNETES_EXEC_INFO"]), "team": os.environ["TEAM"]}}
with open(sys.argv[1] + ".calls", "a+") as calls:
    print(json.dumps(call), file=calls)
    calls.seek(0)
    count = len(calls.readlines())
status = json.load(open(sys.argv[1]))[:count][-1]
if status is None:
    sys.exit("log in first")
print(json.dumps({{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": status}}))
"""


@pytest.fixture(scope="module")
def cluster(kubernetes):
    """Has PODS in the namespace "access". The group READERS and that namespace's accounts may list everything."""
    kubernetes.new_namespace("access")
    for name in PODS:
        kubernetes.create("access", manifest("Pod", name, spec=spec(hostPID=True)))
    resources = (
        "namespaces pods services replicationcontrollers deployments replicasets statefulsets daemonsets jobs cronjobs "
        "networkpolicies roles rolebindings clusterroles clusterrolebindings"
    )
    rule = {"apiGroups": ["", "apps", "batch", "networking.k8s.io", RBAC], "verbs": ["list"]}
    kubernetes.create(None, manifest("ClusterRole", READERS, rules=[rule | {"resources": resources.split()}]))
    subjects = [{"kind": "Group", "name": name} for name in (READERS, "system:serviceaccounts:access")]
    role = {"apiGroup": RBAC, "kind": "ClusterRole", "name": READERS}
    kubernetes.create(None, manifest("ClusterRoleBinding", READERS, roleRef=role, subjects=subjects))
    token = kubernetes.account_token("access", "default")
    wait_until(lambda: kubernetes.request("GET", path_of("Role"), token=token).status == 200, "the grant")
    return kubernetes


@pytest.fixture
def proxy(cluster, stack):
    with TlsProxy(cluster, cluster) as proxy:
        stack.machine.env["KUBECONFIG"] = str(cluster.kubeconfig(stack / "config", server=proxy.url))
        yield proxy


def assert_finds_each_pod_once(stack, *arguments, **env):
    findings = stack.run(*COLLECT, *arguments, **env).json()["findings"]
    assert sorted(one["object"]["name"] for one in findings if one["object"]["namespace"] == "access") == PODS


@pytest.mark.parametrize(("minor", "is_excused"), [(None, False), ("35+", True)])
def test_a_user_namespace_excuses_root_once_the_cluster_is_at_1_35(cluster, proxy, stack, name, minor, is_excused):
    """The real server is at 1.34."""
    namespace = cluster.new_namespace(name)
    cluster.create(namespace, manifest("Pod", "own-users", spec=SPECS["own-users-root"]))
    version = Reply(200, json.dumps({"major": "1", "minor": minor}).encode())
    proxy.hook = lambda request: version if minor and request.path == "/version" else proxy.relay(request)
    findings = stack.run(*COLLECT).json()["findings"]
    checks = {one["check"] for one in findings if one["object"]["namespace"] == namespace}
    assert checks == (set() if is_excused else {"pod.run-as-non-root", "pod.run-as-user"})


def query(request):
    return {name: values[0] for name, values in parse_qs(urlsplit(request.path).query).items()}


def continues_pods(request):
    return urlsplit(request.path).path == path_of("Pod") and "continue" in query(request)


def plugin_config(cluster, stack, *answers):
    """The command's path is relative to the kubeconfig."""
    stack.write("kube/bin/plugin", PLUGIN)
    (stack / "kube/bin/plugin").chmod(0o755)
    stack.write("answers", json.dumps(answers))
    plugin = {
        "apiVersion": "client.authentication.k8s.io/v1",
        "command": "./bin/plugin",
        "args": [str(stack / "answers")],
        "env": [{"name": "TEAM", "value": "blue"}],
        "interactiveMode": "Never",
        "provideClusterInfo": True,
    }
    return cluster.kubeconfig(stack / "kube/config", {"exec": plugin})


def plugin_calls(stack):
    return [json.loads(line) for line in (stack / "answers.calls").read_text().splitlines()]


def test_small_pages_give_the_same_findings(proxy, stack):
    assert_finds_each_pod_once(stack)
    assert {query(request)["limit"] for request in proxy.requests if request.path != "/version"} == {"500"}
    proxy.requests.clear()
    assert_finds_each_pod_once(stack, "--page-size=3")
    assert {query(request)["limit"] for request in proxy.requests if request.path != "/version"} == {"3"}
    assert sum(map(continues_pods, proxy.requests)) >= 2


@pytest.mark.parametrize("offered", [True, False], ids=["with-a-new-token", "without"])
def test_a_listing_outlives_its_continue_token(cluster, proxy, stack, offered):
    refusals = []

    def expire_once(request):
        if refusals or not continues_pods(request):
            return proxy.relay(request)
        cluster.expire_continue_tokens()
        reply = proxy.relay(request)
        status = json.loads(reply.body)
        refusals.append((reply.status, "continue" in status["metadata"]))
        return reply if offered else Reply(reply.status, json.dumps(status | {"metadata": {}}).encode(), reply.headers)

    proxy.hook = expire_once
    assert_finds_each_pod_once(stack, "--page-size=5")
    assert refusals == [(410, True)]


def test_tokens_that_always_expire_are_an_error_and_no_partial_report(proxy, stack):
    gone = Reply(410, json.dumps({"kind": "Status", "code": 410, "reason": "Expired", "metadata": {}}).encode())
    proxy.hook = lambda request: gone if continues_pods(request) else proxy.relay(request)
    assert stack.refuses(*COLLECT, "--page-size=5", saying=["pods"]).out == ""


def test_a_list_that_is_cut_short_is_an_error_and_no_partial_report(proxy, stack):
    def cut(request):
        reply = proxy.relay(request)
        if urlsplit(request.path).path == path_of("Pod"):
            reply.body = reply.body[: len(reply.body) // 2]
        return reply

    proxy.hook = cut
    assert stack.refuses(*COLLECT, saying=["pods"]).out == ""


def test_a_token_file_that_is_rotated_during_a_run_is_read_again(cluster, proxy, stack):
    old, new = (cluster.account_token("access", "default") for _ in range(2))
    stack.write("token", f"{old}\n")

    def rotate(request):
        if len(proxy.requests) > 3 and request.headers["authorization"] == f"Bearer {old}":
            stack.write("token", f"{new}\n")
            return Reply(401, b'{"kind": "Status", "code": 401, "message": "Unauthorized"}')
        return proxy.relay(request)

    proxy.hook = rotate
    cluster.kubeconfig(stack / "config", {"tokenFile": "token"}, server=proxy.url)
    assert_finds_each_pod_once(stack)
    assert [proxy.requests[at].headers["authorization"] for at in (0, -1)] == [f"Bearer {old}", f"Bearer {new}"]


def test_with_an_interval_a_failure_is_tried_again(cluster, stack):
    stack.write("token", "not-yet-valid")
    job = stack.start(
        *COLLECT, "--interval=1s", KUBECONFIG=cluster.kubeconfig(stack / "config", {"tokenFile": "token"})
    )
    job.expect("401")
    stack.write("token", cluster.account_token("access", "default"))
    job.expect(PODS[-1])
    assert "not-yet-valid" not in job.output


def test_a_client_certificate_works_from_files_and_as_kubectl_embeds_it(cluster, stack):
    certificate, key = cluster.user_certificate("by-file", READERS)
    config = cluster.kubeconfig(stack / "config", {"client-certificate": certificate, "client-key": key})
    assert_finds_each_pod_once(stack, "--kubeconfig", config)

    flat = stack.call("kubectl", "config", "view", "--flatten", KUBECONFIG=config).out
    assert base64.b64encode(Path(key).read_bytes()).decode() in flat
    (stack.machine.home / ".kube").mkdir(exist_ok=True)
    (stack.machine.home / ".kube/config").write_text(flat)
    assert_finds_each_pod_once(stack)


def test_a_plugin_is_run_once_and_told_what_kubectl_tells_it(cluster, stack):
    config = plugin_config(cluster, stack, {"token": cluster.account_token("access", "default")})
    assert_finds_each_pod_once(stack, KUBECONFIG=config)
    stack.call("kubectl", "get", "--raw", path_of("Namespace"), KUBECONFIG=config)
    ours, kubectls = plugin_calls(stack)
    kubectls["info"]["spec"]["cluster"].pop("config", None)
    assert ours == kubectls


def test_a_plugin_is_run_again_after_a_401(cluster, stack):
    config = plugin_config(cluster, stack, {"token": "stale"}, {"token": cluster.account_token("access", "default")})
    assert_finds_each_pod_once(stack, KUBECONFIG=config)
    assert len(plugin_calls(stack)) == 2


def test_a_plugin_may_give_a_client_certificate(cluster, stack):
    certificate, key = (Path(file).read_text() for file in cluster.user_certificate("by-plugin", READERS))
    config = plugin_config(cluster, stack, {"clientCertificateData": certificate, "clientKeyData": key})
    assert_finds_each_pod_once(stack, KUBECONFIG=config)


def test_a_plugin_that_fails_is_heard(cluster, stack):
    stack.refuses(*COLLECT, saying=["log in first"], KUBECONFIG=plugin_config(cluster, stack, None))


def test_several_kubeconfigs_are_merged_and_the_first_to_name_a_thing_wins(cluster, stack):
    stack.write(
        "first",
        "current-context: mine\n"
        "contexts:\n- name: mine\n  context: {cluster: there, user: me}\n"
        "- name: stranger\n  context: {cluster: there, user: stranger}\n"
        f"users:\n- name: me\n  user:\n    token: {cluster.token}\n",
    )
    stack.write("other/ca.pem", Path(cluster.file).read_text())
    stack.write(
        "other/second",
        "current-context: stranger\n"
        f"clusters:\n- name: there\n  cluster:\n    server: {cluster.url}\n    certificate-authority: ca.pem\n"
        "users:\n- name: me\n  user: {token: wrong}\n- name: stranger\n  user: {token: wrong}\n",
    )
    files = "first:absent::other/second"
    stack.call("kubectl", "get", "--raw", path_of("Namespace"), KUBECONFIG=files)
    assert_finds_each_pod_once(stack, KUBECONFIG=files)
    stack.refuses(*COLLECT, "--context=stranger", saying=["401"], KUBECONFIG=files)
    stack.refuses(*COLLECT, "--context=nowhere", saying=["nowhere"], KUBECONFIG=files)


@pytest.mark.parametrize(
    ("user", "word"),
    [
        ({"auth-provider": {"name": "oidc", "config": {"id-token": "canary-4e1b"}}}, "auth-provider"),
        ({"username": "me", "password": "canary-4e1b"}, "`username`"),
        ({"token": "canary-4e1b", "as": "someone"}, "`as`"),
        ({"tokenFile": "no-such-token"}, "no-such-token"),
    ],
)
def test_credentials_that_cannot_be_honoured_are_refused_before_any_request(cluster, proxy, stack, user, word):
    cluster.kubeconfig(stack / "config", user, server=proxy.url)
    assert "canary-4e1b" not in stack.refuses(*COLLECT, saying=[word]).err
    assert proxy.requests == []


def test_a_server_from_another_authority_is_sent_nothing(cluster, proxy, stack):
    cluster.kubeconfig(stack / "config", server=proxy.url, certificate_authority=Authority(stack / "other").file)
    stack.refuses(*COLLECT, saying=["certificate"])
    assert proxy.requests == []


def test_what_keeps_it_from_the_cluster_is_named(cluster, stack):
    stack.refuses(*COLLECT, saying=["kubeconfig"])
    stack.write("broken", "users: [{token: canary-4e1b")
    assert "canary-4e1b" not in stack.refuses(*COLLECT, "--kubeconfig=broken", saying=["broken"]).err

    stack.write("notes", "hello\n")
    stack.refuses(*COLLECT, "--kubeconfig=notes", saying=["notes"])

    closed = f"127.0.0.1:{free_port()}"
    stack.refuses(*COLLECT, saying=[closed], KUBECONFIG=cluster.kubeconfig(stack / "c", server=f"https://{closed}"))

    powerless = cluster.kubeconfig(stack / "c", {"token": cluster.account_token("default", "default")})
    assert stack.refuses(*COLLECT, saying=["cannot list"], KUBECONFIG=powerless).out == ""
