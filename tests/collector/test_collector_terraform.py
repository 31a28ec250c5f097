"""Findings and the real kubernetes provider: who manages an object, and what a review foresees."""

import json

import pytest
from harness.backend import state_bytes
from harness.kubernetes import checks_by_object, label, manifest, shared_cluster, workload
from harness.machine import APPLY
from harness.pod_specs import IMAGE, container, privileged, spec
from harness.processes import wait_until

pytestmark = shared_cluster

LOCKED = {"run_as_non_root": True, "allow_privilege_escalation": False, "capabilities": {"drop": ["ALL"]}}
POD_CONTEXT = {"run_as_non_root": True, "seccomp_profile": {"type": "RuntimeDefault"}}


def typed_pod(context=LOCKED, own=None, **members):
    app = {"name": "app", "image": IMAGE} | ({"security_context": context} if context else {}) | (own or {})
    return {"security_context": POD_CONTEXT, "container": [app]} | members


def typed_workload(namespace, name, pod):
    labels = {"app": name}
    template = {"metadata": {"labels": labels}, "spec": pod}
    return {
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"selector": {"match_labels": labels}, "template": template},
        "wait_for_rollout": False,
    }


def as_manifest(namespace, thing):
    return {"manifest": thing | {"metadata": thing["metadata"] | {"namespace": namespace}}}


def kubectl_apply(stack, namespace, thing):
    stack.call("kubectl", "apply", "--validate=false", "-n", namespace, "-f-", stdin=json.dumps(thing).encode())


@pytest.fixture
def widgets(kubernetes):
    """A kind of custom resource, as an operator would have."""
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"size": {"type": "integer"}}}}
    definition = {
        "group": "example.test",
        "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    kubernetes.create(None, manifest("CustomResourceDefinition", "widgets.example.test", spec=definition))
    wait_until(lambda: kubernetes.request("GET", "/apis/example.test/v1/widgets").status == 200, "the new kind")


def test_what_terraform_made_has_its_address_and_the_rest_is_unmanaged(
    kubernetes, namespace, widgets, new_server, machine
):
    server = new_server()
    server.connect(machine, server.token("writer", "write"))
    bad, typed = spec(hostPID=True), typed_pod(host_pid=True)
    resources = {
        "kubernetes_deployment_v1": {
            "web": typed_workload(namespace, "web", typed),
            "many": typed_workload(namespace, "${each.key}", typed) | {"for_each": {"again": 1}},
        },
        "kubernetes_manifest": {
            "raw": as_manifest(namespace, workload("Deployment", "raw", bad)),
            "widget": as_manifest(namespace, manifest("Widget", "widget", size=1)),
        },
    }
    stack = machine.stack(main=None)
    stack.write("main.tf.json", json.dumps({"resource": resources}))
    server.stack(machine, "http", "shop", name="app", main=None).bare(*APPLY)

    kubectl_apply(stack, namespace, workload("Deployment", "by-hand", bad))
    kubectl_apply(stack, namespace, workload("Deployment", "sound", spec()))
    owner = {"apiVersion": "example.test/v1", "kind": "Widget", "name": "widget", "controller": True}
    owner["uid"] = kubernetes.get("Widget", namespace, "widget")["metadata"]["uid"]
    operated = workload("Deployment", "operated", bad)
    operated["metadata"]["ownerReferences"] = [owner]
    kubernetes.create(namespace, operated)
    wait_until(lambda: len(kubernetes.items("Pod", namespace)) == 6, "the pods")
    stack.write("token", server.admin("collector", "token", "prod").out)

    def managers(command, *arguments, **options):
        entries = server.admin(command, "--json", *arguments, **options).json()
        own = [one for one in entries if one["object"]["namespace"] == namespace]
        return {one["object"]["name"]: one["manager"] for one in own if one["object"]["kind"] != "Widget"}

    def manager(address, matched_by):
        return {"workspace": "shop", "address": address, "matched_by": matched_by}

    stack.run("collect", "cluster", "--token-file=token")
    managed = {
        "web": manager("kubernetes_deployment_v1.web", "uid"),
        "again": manager('kubernetes_deployment_v1.many["again"]', "uid"),
        "raw": manager("kubernetes_manifest.raw", "name"),
        "operated": manager("kubernetes_manifest.widget", "name"),
    }
    assert managers("findings") == managed | {"by-hand": None}
    assert managers("findings", "--unmanaged") == {"by-hand": None}
    assert managers("inventory") == managed | {"by-hand": None, "sound": None}
    assert managers("inventory", "--unmanaged") == {"by-hand": None, "sound": None}
    assert "Role/kube-system/" not in server.admin("inventory").out  # Kubernetes' own.
    for command in ("findings", "inventory"):
        text = server.admin(command).out
        assert "kubernetes_deployment_v1.web" in text
        assert "unmanaged" in text

        shop, other = (server.token(f"{command}-{one}", "read", one) for one in ("shop", "other"))
        seen = server.admin(command, "--json", token=shop).json()
        assert {label(one) for one in seen} - {f"Widget/{namespace}/widget"} == {
            f"Deployment/{namespace}/{name}" for name in managed
        }
        assert server.admin(command, "--json", token=other).json() == []

    kubernetes.delete("Deployment", namespace, "again")
    kubectl_apply(stack, namespace, workload("Deployment", "again", bad))
    stack.run("collect", "cluster", "--token-file=token")
    assert managers("findings")["again"] is None

    # A new state is enough, without a new report.
    stack.bare("state", "rm", "kubernetes_deployment_v1.web")
    assert managers("findings")["web"] is None


def test_a_name_is_not_claimed_by_a_workspace_for_another_cluster(kubernetes, namespace, shared_server, stack):
    """The states are written here, because the kubectl provider is not among the peers."""

    def write_state(workspace, **attributes_by_type):
        resources = [
            {"mode": "managed", "type": kind, "name": "this", "instances": [{"attributes": attributes}]}
            for kind, attributes in attributes_by_type.items()
        ]
        shared_server.write(workspace, json.loads(state_bytes()) | {"resources": resources})

    def managers():
        entries = shared_server.admin("inventory", "--json").json()
        own = [one for one in entries if one["object"]["namespace"] == namespace]
        return {one["object"]["name"]: one["manager"] and one["manager"]["address"] for one in own}

    release = {"meta.helm.sh/release-name": "shop", "meta.helm.sh/release-namespace": namespace}
    service = {"ports": [{"port": 80}]}
    kubernetes.create(namespace, manifest("Service", "charted", {"annotations": release}, spec=service))
    uid = kubernetes.create(namespace, manifest("Service", "applied", spec=service))["metadata"]["uid"]
    token = shared_server.admin("collector", "token", "prod").out
    shared_server.connect(stack.machine)
    stack.run("collect", "cluster", TFKEEP_COLLECTOR_TOKEN=token)

    chart = {"name": "shop", "namespace": namespace}
    applied = {"kind": "Service", "name": "applied", "namespace": namespace}
    write_state("elsewhere", helm_release=chart, kubectl_manifest=applied | {"uid": "that-of-a-namesake"})
    assert managers() == {"charted": None, "applied": None}
    write_state("here", helm_release=chart, kubectl_manifest=applied | {"uid": uid})
    assert managers() == {"charted": "helm_release.this", "applied": "kubectl_manifest.this"}
    # A password that happens to be the release's name masks that name too.
    write_state("here", helm_release=chart | {"repository_password": "shop"})
    assert managers()["charted"] == "helm_release.this"


def reviewed_resources(namespace):
    """By address, which ends in the object's name."""

    def metadata(name):
        return {"name": name, "namespace": namespace}

    def job(pod):
        return {"metadata": {}, "spec": {"template": {"metadata": {}, "spec": pod}}}

    careless = typed_pod({"read_only_root_filesystem": True, "capabilities": {"drop": ["ALL"]}})
    agent = typed_pod(
        LOCKED | {"run_as_user": 0, "capabilities": {"add": ["NET_ADMIN"], "drop": ["ALL"]}},
        {"port": {"container_port": 80, "host_port": 8080}},
        volume=[{"name": "root", "host_path": {"path": "/"}}, {"name": "scratch", "empty_dir": {}}],
    )
    nightly = typed_pod(
        own={"liveness_probe": {"http_get": {"host": "elsewhere.invalid", "port": 80}}},
        init_container={"name": "init", "image": IMAGE, "security_context": {"privileged": True}},
        volume={"name": "files", "nfs": {"server": "files.invalid", "path": "/"}},
    )
    raw = spec(containers=[container(), privileged("second")], hostIPC=True)
    return {
        "kubernetes_deployment_v1.sound": typed_workload(namespace, "sound", typed_pod()),
        "kubernetes_deployment_v1.careless": typed_workload(namespace, "careless", careless),
        "kubernetes_deployment_v1.plain": typed_workload(namespace, "plain", typed_pod(None)),
        "kubernetes_daemon_set_v1.agent": typed_workload(namespace, "agent", agent),
        "kubernetes_cron_job_v1.nightly": {
            "metadata": metadata("nightly"),
            "spec": {"schedule": "0 0 1 1 *", "suspend": True, "job_template": job(nightly)},
        },
        "kubernetes_pod_v1.single": {
            "metadata": metadata("single"),
            "spec": {"host_pid": True, "container": {"name": "app", "image": IMAGE}},
            "target_state": ["Pending"],
        },
        "kubernetes_manifest.raw": as_manifest(namespace, workload("StatefulSet", "raw", raw)),
    }


def test_a_review_foresees_what_the_collector_finds_after_the_apply(namespace, machine):
    stack = machine.stack(main=None)
    resources = reviewed_resources(namespace)

    def plan():
        by_type = {}
        for address, body in resources.items():
            kind, name = address.split(".")
            by_type.setdefault(kind, {})[name] = body
        stack.write("main.tf.json", json.dumps({"resource": by_type}))
        if not (stack / ".terraform").exists():
            stack.bare("init", "-input=false")
        stack.write("plan.txt", stack.bare("plan", "-no-color", "-out=plan").out)
        stack.write("plan.json", stack.bare("show", "-json", "plan").out)

    def foreseen(*arguments, file="plan.json", **options):
        found = {}
        for violation in stack.run("review", file, "--json", *arguments, **options).json()["violations"]:
            assert all(violation[key] for key in ("reason", "fix"))
            found.setdefault(violation["address"].split(".")[1], set()).add(violation["rule"])
        return found

    def collected(standard):
        stack.write("collector.toml", f'standard = "{standard}"\n')
        findings = stack.run("collect", "cluster", "--json", "--config=collector.toml").json()["findings"]
        return {thing.split("/")[1]: checks for thing, checks in checks_by_object(findings, namespace).items()}

    plan()
    stack.bare(*APPLY, "plan")
    everything, baseline = collected("restricted"), collected("baseline")
    assert set(everything) == {"careless", "plain", "agent", "nightly", "single", "raw"}
    assert foreseen("--fail-on=violation", code=2) == everything
    for form in ("text", "markdown", "html"):
        section = stack.run("review", "plan.json", "--format", form).out.partition("Risks")[2]
        assert "Remove hostPort, and use a Service." in section
    (run,) = stack.run("review", "plan.json", "--format=sarif").json()["runs"]
    assert {result["ruleId"] for result in run["results"]} >= set().union(*everything.values())
    from_text = foreseen(file="plan.txt")

    stack.write("tfkeep.toml", '[review]\ndisable = ["pod-restricted"]\n')
    assert foreseen() == baseline != everything
    stack.write("tfkeep.toml", '[review]\ndisable = ["pod-restricted", "pod-baseline"]\n')
    assert foreseen("--fail-on=violation") == {}
    own_rule = 'id = "strict"\nreason = "is too lax"\nstandard = "restricted"\ntype = "kubernetes_deployment.*"\n'
    stack.write("tfkeep.toml", f'[review]\ndisable = ["pod-restricted"]\n[[review.rules]]\n{own_rule}')
    assert foreseen() == baseline | {name: everything[name] for name in ("careless", "plain")}
    (stack / "tfkeep.toml").unlink()

    # What is there already is not added by a later plan.
    resources["kubernetes_daemon_set_v1.agent"]["spec"]["template"]["spec"]["host_ipc"] = True
    resources["kubernetes_deployment_v1.careless"]["spec"]["replicas"] = 2
    del resources["kubernetes_manifest.raw"]
    plan()
    assert foreseen() == {"agent": {"pod.host-namespaces"}}
    assert (from_text, foreseen(file="plan.txt")) == (everything, foreseen())
