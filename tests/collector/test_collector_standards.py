"""The pod checks, against the API server's own Pod Security admission."""

import re

import pytest
from harness.kubernetes import checks_by_object, manifest, path_of, shared_cluster
from harness.pod_specs import ANNOTATIONS, SPECS

pytestmark = shared_cluster

LEVELS = ("baseline", "restricted")

# Admission's name for each control, and our check.
BASELINE = {
    "privileged": "pod.privileged",
    "hostProcess": "pod.host-process",
    "host namespaces": "pod.host-namespaces",
    "hostPath volumes": "pod.host-path",
    "non-default capabilities": "pod.capabilities",
    "procMount": "pod.proc-mount",
    "forbidden sysctls": "pod.sysctls",
    "hostPort": "pod.host-ports",
    "probe or lifecycle host": "pod.host-probes",
    "forbidden AppArmor profile": "pod.apparmor",
    "forbidden AppArmor profiles": "pod.apparmor",
    "seLinuxOptions": "pod.selinux",
    "seccompProfile": "pod.seccomp",
}
RESTRICTED = BASELINE | {
    "restricted volume types": "pod.volume-types",
    "allowPrivilegeEscalation != false": "pod.privilege-escalation",
    "runAsNonRoot != true": "pod.run-as-non-root",
    "runAsUser=0": "pod.run-as-user",
    "seccompProfile": "pod.seccomp-required",
    "unrestricted capabilities": "pod.capabilities-dropped",
}

# Under restricted, admission names only the second of each pair, where we name the graver first.
INCLUDED = {
    "pod.host-path": "pod.volume-types",
    "pod.capabilities": "pod.capabilities-dropped",
    "pod.seccomp": "pod.seccomp-required",
}


def submit(kubernetes, namespace, name, query=""):
    """Ephemeral containers can only be added to a pod that exists."""
    spec = dict(SPECS[name])
    ephemeral = spec.pop("ephemeralContainers", None)
    pod = manifest("Pod", name, {"annotations": ANNOTATIONS.get(name, {})}, spec=spec)
    if not ephemeral:
        return kubernetes.request("POST", path_of("Pod", namespace) + query, pod)
    kubernetes.create(namespace, pod)
    path = f"{path_of('Pod', namespace, name)}/ephemeralcontainers{query}"
    return kubernetes.request("PATCH", path, {"spec": {"ephemeralContainers": ephemeral}})


def controls_broken(answer, names):
    if answer.status < 300:
        return set()
    refusal = re.search(r'violates PodSecurity "\w+:latest": (.*)', answer.json()["message"])
    assert refusal, answer.text
    return {names[control] for control in re.sub(r" \(.*?\)(?=, |$)", "", refusal[1]).split(", ")}


@pytest.fixture(scope="module")
def admission(kubernetes):
    """The controls that each pod breaks, by level."""
    verdicts = {}
    for level, names in zip(LEVELS, (BASELINE, RESTRICTED), strict=True):
        namespace = kubernetes.new_namespace(f"enforces-{level}", level)
        answers = {name: submit(kubernetes, namespace, name, "?dryRun=All") for name in SPECS}
        verdicts[level] = {name: controls_broken(answer, names) for name, answer in answers.items()}
        kubernetes.call("DELETE", path_of("Pod", namespace))
    return verdicts


@pytest.fixture(scope="module")
def specimens(kubernetes):
    """A namespace that has all the pods."""
    namespace = kubernetes.new_namespace("specimens")
    for name in SPECS:
        answer = submit(kubernetes, namespace, name)
        assert answer.status < 300, answer.text
    yield namespace
    kubernetes.call("DELETE", path_of("Pod", namespace))


@pytest.fixture
def ours(kubernetes, specimens, stack):
    def collect(level):
        stack.write("config.toml", f'standard = "{level}"\n')
        report = stack.run("collect", "cluster", "--json", "--config=config.toml", KUBECONFIG=kubernetes.admin_config)
        found = checks_by_object(report.json()["findings"], specimens)
        return {name: found.get(f"Pod/{name}", set()) for name in SPECS}

    return collect


def differences(ours, theirs):
    return {name: {"ours": ours[name], "admission": theirs[name]} for name in SPECS if ours[name] != theirs[name]}


def test_the_specs_break_every_control_and_some_meet_each_level(admission):
    assert len(SPECS) >= 60
    assert set().union(*admission["baseline"].values()) == set(BASELINE.values())
    assert set().union(*admission["restricted"].values()) == set(RESTRICTED.values()) - set(INCLUDED)
    outcomes = {tuple(bool(admission[level][name]) for level in LEVELS) for name in SPECS}
    assert outcomes == {(False, False), (False, True), (True, True)}


def test_baseline_verdicts_equal_those_of_admission(ours, admission):
    assert differences(ours("baseline"), admission["baseline"]) == {}


def test_restricted_verdicts_equal_those_of_admission(ours, admission):
    found = ours("restricted")
    renamed = {name: {INCLUDED.get(check, check) for check in checks} for name, checks in found.items()}
    assert differences(renamed, admission["restricted"]) == {}
    graver = {name: checks & set(BASELINE.values()) for name, checks in found.items()}
    assert differences(graver, admission["baseline"]) == {}

    # One cause gives one finding.
    for name in ("volume-host-path", "app-adds-net-raw", "app-seccomp-unconfined", "seccomp-pod-unconfined"):
        assert len(found[name]) == 1, name
