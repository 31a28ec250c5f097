"""What `tfkeep collect cluster` finds in a real cluster, and how it prints it."""

import pytest
from harness.kubernetes import RBAC, checks_by_object, label, manifest, path_of, shared_cluster, workload
from harness.pod_specs import app, spec
from harness.processes import wait_until

pytestmark = shared_cluster

COLLECT = ("collect", "cluster")
MAKERS = ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "ReplicationController", "Job", "CronJob")


def findings(stack, *arguments):
    return stack.run(*COLLECT, "--json", *arguments).json()["findings"]


def owned_by(owner):
    reference = {key: owner[key] for key in ("apiVersion", "kind")} | {"controller": True}
    return {"ownerReferences": [reference | {key: owner["metadata"][key] for key in ("name", "uid")}]}


def binding(kind, name, role, *subjects):
    role = {"apiGroup": RBAC, "kind": "ClusterRole", "name": role}
    return manifest(kind, name, roleRef=role, subjects=[{"kind": "User", "name": user} for user in subjects])


def exemption(check, object, reason="we mean it"):
    return f'[[exemptions]]\ncheck = "{check}"\nobject = "{object}"\nreason = "{reason}"\n'


@pytest.fixture
def web(kubernetes, namespace):
    """A Deployment with one finding, of high severity."""
    kubernetes.create(namespace, workload("Deployment", "web", spec(hostPID=True)))
    return f"Deployment/{namespace}/web"


@pytest.mark.quick
def test_pods_replica_sets_and_jobs_count_as_the_workload_that_made_them(kubernetes, namespace, stack):
    pod = spec(hostPID=True)
    made = {kind: kubernetes.create(namespace, workload(kind, kind.lower(), pod)) for kind in MAKERS}
    job = workload("Job", "scheduled", pod)
    job["metadata"] |= owned_by(made["CronJob"])
    kubernetes.create(namespace, job)
    kubernetes.create(namespace, manifest("Pod", "alone", spec=pod))

    def makers():
        return {pod["metadata"].get("labels", {}).get("app") for pod in kubernetes.items("Pod", namespace)}

    wanted = {"deployment", "replicaset", "statefulset", "replicationcontroller", "job", "scheduled"}
    wait_until(lambda: makers() >= wanted, "the controllers' pods")
    found = [(label(one), one["check"]) for one in findings(stack) if one["object"]["namespace"] == namespace]
    objects = [*(f"{kind}/{namespace}/{kind.lower()}" for kind in MAKERS), f"Pod/{namespace}/alone"]
    assert sorted(found) == sorted((one, "pod.host-namespaces") for one in objects)


def test_a_pod_that_is_worse_than_its_template_is_found(kubernetes, namespace, stack):
    kubernetes.create(namespace, workload("Deployment", "web", spec()))
    wait_until(lambda: kubernetes.items("Pod", namespace), "the pod")
    assert checks_by_object(findings(stack), namespace) == {}
    pod = path_of("Pod", namespace, kubernetes.items("Pod", namespace)[0]["metadata"]["name"])
    debugger = app(runAsUser=0)["containers"][0] | {"name": "debug"}
    kubernetes.call("PATCH", f"{pod}/ephemeralcontainers", {"spec": {"ephemeralContainers": [debugger]}})
    assert checks_by_object(findings(stack), namespace) == {"Deployment/web": {"pod.run-as-user"}}


def test_a_mended_deployment_is_not_blamed_for_its_old_replica_set(kubernetes, namespace, stack):
    kubernetes.create(namespace, workload("Deployment", "web", spec(hostPID=True), replicas=0))
    wait_until(lambda: kubernetes.items("ReplicaSet", namespace), "the first replica set")
    mend = {"spec": {"template": {"spec": {"hostPID": False}}}}
    kubernetes.call("PATCH", path_of("Deployment", namespace, "web"), mend)
    wait_until(lambda: len(kubernetes.items("ReplicaSet", namespace)) == 2, "the second")
    assert checks_by_object(findings(stack), namespace) == {}


def test_finished_pods_are_left_out(kubernetes, namespace, stack):
    for phase in ("Succeeded", "Failed", "Running"):
        kubernetes.create(namespace, manifest("Pod", phase.lower(), spec=spec(hostPID=True)))
        kubernetes.call("PATCH", path_of("Pod", namespace, phase.lower()) + "/status", {"status": {"phase": phase}})
    assert set(checks_by_object(findings(stack), namespace)) == {"Pod/running"}


def test_wildcards_and_grants_of_cluster_admin_are_found(kubernetes, namespace, stack):
    narrow = {"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}
    for name, rule in {"narrow": {}, "verbs": {"verbs": ["*"]}, "resources": {"resources": ["*"]}}.items():
        kubernetes.create(namespace, manifest("Role", name, rules=[narrow, narrow | rule]))
    kubernetes.create(namespace, binding("RoleBinding", "admin", "cluster-admin", "someone"))
    kubernetes.create(namespace, binding("RoleBinding", "viewer", "view", "someone"))
    kubernetes.create(None, manifest("ClusterRole", namespace, rules=[narrow | {"verbs": ["*"]}]))
    kubernetes.create(None, binding("ClusterRoleBinding", namespace, "cluster-admin", "someone"))

    found = findings(stack)
    assert checks_by_object(found, namespace) == {
        "Role/verbs": {"rbac.wildcard"},
        "Role/resources": {"rbac.wildcard"},
        "RoleBinding/admin": {"rbac.cluster-admin"},
    }
    # Kubernetes' own have wildcards and such a grant too.
    assert {(label(one), one["check"], one["severity"]) for one in found if label(one).startswith("ClusterRole")} == {
        (f"ClusterRole/{namespace}", "rbac.wildcard", "high"),
        (f"ClusterRoleBinding/{namespace}", "rbac.cluster-admin", "critical"),
    }


def test_a_subject_added_to_kubernetes_own_cluster_admin_is_found(kubernetes, namespace, stack):
    path = path_of("ClusterRoleBinding", name="cluster-admin")
    subjects = kubernetes.call("GET", path)["subjects"]
    kubernetes.call("PATCH", path, {"subjects": [*subjects, {"kind": "User", "name": namespace}]})
    try:
        (found,) = [one for one in findings(stack) if label(one) == "ClusterRoleBinding/cluster-admin"]
    finally:
        kubernetes.call("PATCH", path, {"subjects": subjects})
    assert namespace in found["detail"]
    assert "system:masters" not in found["detail"]


def test_a_namespace_is_found_until_it_has_a_network_policy(kubernetes, namespace, web, stack):
    def found():
        return [one["check"] for one in findings(stack) if label(one) == f"Namespace/{namespace}"]

    assert found() == ["namespace.network-policy"]
    kubernetes.create(namespace, manifest("NetworkPolicy", "closed", spec={"podSelector": {}}))
    assert found() == []


def test_an_id_outlives_a_redeployment_and_is_not_shared(kubernetes, namespace, web, stack):
    before = findings(stack)
    assert len({one["id"] for one in before}) == len(before)
    kubernetes.delete("Deployment", namespace, "web")
    kubernetes.create(namespace, workload("Deployment", "web", spec(hostIPC=True), replicas=2))
    (old,), (new,) = ([one for one in found if label(one) == web] for found in (before, findings(stack)))
    assert old["id"] == new["id"]
    assert old["detail"] != new["detail"]


def test_each_format_has_the_finding_and_its_fix(namespace, web, stack):
    report = stack.run(*COLLECT, "--format", "json").json()
    assert (report["format_version"], report["scope"], report["node"]) == (1, "cluster", "")
    (finding,) = [one for one in report["findings"] if label(one) == web]
    assert (finding["check"], finding["severity"], finding["exemption"]) == ("pod.host-namespaces", "high", "")
    assert all(finding[key] for key in ("id", "title", "detail", "fix"))

    text = " ".join(stack.run(*COLLECT).out.split())
    assert [part for part in (web, finding["check"], finding["detail"], finding["fix"]) if part not in text] == []

    sarif = stack.run(*COLLECT, "--format", "sarif").json()
    (run,) = sarif["runs"]
    assert sarif["version"] == "2.1.0"
    assert [result["ruleId"] for result in run["results"] if web in str(result["locations"])] == [finding["check"]]
    assert {result["ruleId"] for result in run["results"]} <= {rule["id"] for rule in run["tool"]["driver"]["rules"]}


def test_fail_on_counts_that_severity_and_graver_but_nothing_exempt(namespace, web, stack):
    others = {label(one) for one in findings(stack)} - {web}
    stack.write("others.toml", "".join(exemption("*", one) for one in others))
    for severity, code in {"low": 2, "high": 2, "critical": 0}.items():
        stack.run(*COLLECT, "--config", "others.toml", "--fail-on", severity, code=code)
    stack.write("all.toml", exemption("*", "*"))
    stack.run(*COLLECT, "--config", "all.toml", "--fail-on", "low")


@pytest.mark.parametrize(("start", "line_end"), [("", "\n"), ("\ufeff", "\r\n")], ids=["plain", "windows"])
def test_an_exemption_covers_only_what_it_names(kubernetes, namespace, stack, start, line_end):
    for name in ("web-a", "api"):
        # No pods: one made after the replica sets have been listed would count as its replica set's.
        kubernetes.create(namespace, workload("Deployment", name, spec({"runAsUser": 0}, hostPID=True), replicas=0))
    config = start + exemption("pod.host-*", f"Deployment/{namespace}/web-*", "it watches processes")
    stack.write("config.toml", config.replace("\n", line_end))
    found = [one for one in findings(stack, "--config", "config.toml") if one["object"]["namespace"] == namespace]
    assert len(found) == 4
    exempt = [(one["object"]["name"], one["check"], one["exemption"]) for one in found if one["exemption"]]
    assert exempt == [("web-a", "pod.host-namespaces", "it watches processes")]


@pytest.mark.parametrize(
    ("config", "word"),
    [
        ('[[exemptions]]\ncheck = "*"\nobject = "*"\n', "reason"),
        (exemption("*", "*", " "), "reason"),
        ('[[exemptions]]\ncheck = "*"\nreason = "why"\n', "object"),
        ('standard = "strict"\n', "standard"),
        ('standart = "baseline"\n', "standart"),
        ("standard = \n", "config.toml"),
    ],
)
def test_a_faulty_configuration_is_refused(kubernetes, stack, config, word):
    stack.write("config.toml", config)
    result = stack.refuses(*COLLECT, "--config", "config.toml", saying=[word], KUBECONFIG=kubernetes.admin_config)
    assert result.out == ""


@pytest.mark.parametrize(
    "option", ["--format=xml", "--fail-on=grave", "--page-size=0", "--interval=0s", "--interval=25h", "--config=absent"]
)
def test_a_faulty_option_is_refused(kubernetes, stack, option):
    result = stack.run(*COLLECT, option, code=1, KUBECONFIG=kubernetes.admin_config)
    assert any(part in result.err for part in option.split("="))
