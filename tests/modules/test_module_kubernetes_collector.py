"""modules/kubernetes-collector on a real API server, with its pods' commands run as local processes."""

import contextlib
import ctypes
import json
import os
import re
import shutil
import signal
import subprocess
import tomllib
from base64 import b64decode
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import needs
from harness.kubernetes import ControlPlane, Host, TlsProxy, label, manifest, path_of, shared_cluster
from harness.machine import APPLY, Machine, Stack
from harness.modules import copy_modules, outputs_of, refusal_of
from harness.mounts import Mounts, sources_mounted_for
from harness.processes import COMMON_VARIABLES, PATIENCE, end_group, wait_until
from harness.scanner import found_in, leaks
from harness.server import Server

pytestmark = shared_cluster

MODULE = "kubernetes-collector"
NAMESPACE = "collector"
WIDE = "wide"  # The namespace of a node collector with more host paths.
IMAGE = "registry.invalid/tfkeep:1"
REASON = 'it says "yes" \\ <no>\nand ünïcode 🔑'

# Architecture, system and taint.
NODES = {
    "amd64": ("amd64", "linux", None),
    "arm64": ("arm64", "linux", None),
    "control-plane": ("amd64", "linux", "node-role.kubernetes.io/control-plane"),
    "infra": ("arm64", "linux", "node-role.kubernetes.io/infra"),
    "reserved": ("amd64", "linux", "example.test/reserved"),
    "windows": ("amd64", "windows", None),
    "s390x": ("s390x", "linux", None),
}


def configure(stack, **modules):
    shared = {"source": f"./modules/{MODULE}", "image": IMAGE, "wait_for_rollout": False}
    configuration = {
        "variable": {"token": {"type": "string", "ephemeral": True, "sensitive": True}},
        "module": {name: shared | inputs for name, inputs in modules.items()},
        "output": {name: {"value": f"${{module.{name}}}"} for name in modules},
    }
    stack.write("main.tf.json", json.dumps(configuration))


def install(machine, **modules):
    """Applies a saved plan, and leaves its text in plan.txt."""
    stack = machine.stack(main=None)
    copy_modules(stack)
    configure(stack, **modules)
    stack.bare("init", "-input=false")
    stack.write("plan.txt", stack.bare("plan", "-no-color", "-input=false", "-out=plan").out)
    stack.bare(*APPLY, "plan")
    return stack


def assert_settled_without_the_token(stack):
    stack.bare("plan", "-no-color", "-detailed-exitcode", "-out=second-plan")
    files = [stack / name for name in ("plan", "plan.txt", "second-plan", "terraform.tfstate")]
    assert leaks(files, {"token": stack.machine.env["TF_VAR_token"]}) == {}


@dataclass
class Installed:
    cluster: ControlPlane
    server: Server
    stack: Stack

    def pods(self, part, namespace=NAMESPACE):
        pods = self.cluster.items("Pod", namespace)
        return [pod for pod in pods if pod["metadata"]["labels"]["app.kubernetes.io/component"] == part]

    def pod(self, part, namespace=NAMESPACE):
        wait_until(lambda: self.pods(part, namespace), f"a {part} pod")
        return self.pods(part, namespace)[0]


@pytest.fixture(scope="module")
def installed(kubernetes, shared_server, cli_config, tmp_path_factory):
    """With tofu, a server and otherwise the defaults. A second instance, in WIDE, has no server."""
    for name, (architecture, system, taint) in NODES.items():
        labels = {"kubernetes.io/arch": architecture, "kubernetes.io/os": system}
        kubernetes.create(None, manifest("Node", name, {"labels": labels}))
        taints = [{"key": taint, "effect": "NoSchedule"}] if taint else []  # A new node has one for "not ready".
        kubernetes.call("PATCH", path_of("Node", name=name), {"spec": {"taints": taints}})
    machine = Machine(tmp_path_factory.mktemp("installed"), cli_config, "tofu")
    machine.env["KUBE_CONFIG_PATH"] = str(kubernetes.admin_config)
    machine.env["TF_VAR_token"] = shared_server.admin("collector", "token", "prod").out.strip()
    inputs = {
        "namespace": NAMESPACE,
        "address": shared_server.url,
        "server_ca_pem": shared_server.ca.read_text(),
        "token": "${var.token}",
        "exemptions": [{"check": "host.extra-root", "object": "Node/*", "subject": "rescue", "reason": REASON}],
    }
    wide = {"namespace": WIDE, "cluster_collector": False, "extra_host_paths": ["/home/kubernetes", "/var/lib"]}
    return Installed(kubernetes, shared_server, install(machine, main=inputs, wide=wide))


class Container:
    """Does a kubelet's part for `pod`, which is as the API server holds it.

    The process has the pod's user, arguments, variables and mounts, no capability, and a read-only root that holds
    only tfkeep and its libraries. It shares the test's network, and has no seccomp profile. `node` has the mounts of
    `host`, if those matter.
    """

    def __init__(self, cluster, pod, folder, host=None, node=None):
        needs.namespaces()
        self.cluster, self.pod, self.folder, self.host, self.node = cluster, pod, folder, host, node
        (self.spec,) = pod["spec"]["containers"]
        self.log = folder / "log"
        self.root = folder / "root"
        self.program = shutil.which("tfkeep")

    def _source(self, volume):
        if "hostPath" in volume:
            return self.host / volume["hostPath"]["path"]
        namespace = self.pod["metadata"]["namespace"]
        files = {}
        if "configMap" in volume:
            files = self.cluster.get("ConfigMap", namespace, volume["configMap"]["name"])["data"]
        elif "secret" in volume:
            data = self.cluster.get("Secret", namespace, volume["secret"]["secretName"])["data"]
            files = {name: b64decode(value).decode() for name, value in data.items()}
        elif "projected" in volume:  # The account's, which admission adds.
            token = self.cluster.account_token(namespace, self.pod["spec"]["serviceAccountName"])
            files = {"token": token, "ca.crt": Path(self.cluster.file).read_text(), "namespace": namespace}
        source = self.folder / volume["name"]
        source.mkdir()
        for name, text in files.items():
            (source / "..data").mkdir(exist_ok=True)
            (source / "..data" / name).write_text(text)
            (source / "..data" / name).chmod(volume.get("secret", {}).get("defaultMode", 0o644))
            (source / name).symlink_to(f"..data/{name}")
        return source

    def _enter(self, mounts):
        libc = ctypes.CDLL(None, use_errno=True)
        bind, recursive, remount_read_only, drop_capability, no_new_privileges = 0x1000, 0x4000, 0x21, 24, 38
        propagations = {None: 1 << 18, "None": 1 << 18, "HostToContainer": 1 << 19}  # Private, or a slave.

        def mount(source, target, flags):
            assert libc.mount(bytes(source), bytes(target), None, ctypes.c_ulong(flags), None) == 0

        if self.node:
            self.node.join()
        user, outside = self.pod["spec"]["securityContext"], (os.getuid(), os.getgid())
        os.unshare(os.CLONE_NEWUSER | os.CLONE_NEWNS)
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user['runAsUser']} {outside[0]} 1")
        Path("/proc/self/gid_map").write_text(f"{user['runAsGroup']} {outside[1]} 1")
        mount(self.root, self.root, bind)
        for source, target, options in mounts:
            if target != self.root:
                mount(source, target, bind | recursive)
                mount(source, target, propagations[options.get("mountPropagation")] | recursive)
            if options.get("readOnly"):
                locked = os.statvfs(target).f_flag & (os.ST_NOSUID | os.ST_NODEV | os.ST_NOEXEC)
                mount(source, target, bind | remount_read_only | locked)
        os.chroot(self.root)
        os.chdir("/")
        for capability in range(64):
            libc.prctl(drop_capability, capability, 0, 0, 0)
        libc.prctl(no_new_privileges, 1, 0, 0, 0)

    @contextlib.contextmanager
    def running(self, node_name=None):
        preloading = os.environ | {"LD_PRELOAD": "libcurl.so.4", "LD_TRACE_LOADED_OBJECTS": "1"}  # It is loaded late.
        libraries = re.findall(r"(/\S+) \(0x", subprocess.check_output([self.program], env=preloading, text=True))
        mounts = [(self.root, "/", {"readOnly": True})]
        mounts += [(Path(path), path, {}) for path in (self.program, *libraries, "/proc", "/dev/null")]
        volumes = {volume["name"]: volume for volume in self.pod["spec"]["volumes"]}
        for one in self.spec["volumeMounts"]:
            mounts.append((self._source(volumes[one["name"]]), one["mountPath"], one))
        mounts = [(source, self.root / path.lstrip("/"), options) for source, path, options in mounts]
        for source, target, _ in mounts:
            target.parent.mkdir(parents=True, exist_ok=True)
            if source.is_dir() or source == self.root:
                target.mkdir(exist_ok=True)
            else:
                target.touch()

        env = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(self.cluster.port), "HOME": "/"}
        for variable in self.spec.get("env", []):
            env[variable["name"]] = {"spec.nodeName": node_name}[variable["valueFrom"]["fieldRef"]["fieldPath"]]
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                [self.program, *self.spec["args"]],
                env=env | {"AWS_EC2_METADATA_DISABLED": "true"},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                preexec_fn=lambda: self._enter([*mounts[1:], mounts[0]]),
            )
        try:
            yield self
            self.process.send_signal(signal.SIGTERM)
            assert self.process.wait(PATIENCE) == 0
        finally:
            end_group(self.process)
            print(self.log.read_text())

    def wait_until(self, condition, what):
        wait_until(lambda: self.process.poll() is not None or condition(), what)
        assert self.process.poll() is None


@pytest.mark.parametrize(
    ("inputs", "messages"),
    [
        (
            {
                "address": "https://tfkeep.example.test",
                "exemptions": [{"check": "pod.*", "object": "*", "reason": " "}],
                "extra_host_paths": ["/"],
                "interval": "25h",
                "standard": "privileged",
                "server_ca_pem": "-----BEGIN PRIVATE KEY-----",
                "token_version": 0,
            },
            ["either token or", "and a reason", "is not /", "to 24h", "or restricted", "no private key"],
        ),
        (
            {"token": "a-token", "name": "Big", "watch": ["etc"], "architectures": [], "dns_policy": "None"},
            ["without an address", "lower-case", "are absolute", "one architecture", "ClusterFirst or Default"],
        ),
        ({"address": "https://tfkeep.example.test", "token": "a", "token_secret_name": "b"}, ["either token or"]),
        ({"extra_host_paths": ["/var/lib/kubelet/pods/x"]}, ["stay hidden"]),
        ({"extra_host_paths": ["/home/kubernetes/containerized_mounter/rootfs"]}, ["stay hidden"]),
        ({"address": "http://tfkeep.example.test", "token": "a"}, ["https://HOST"]),
    ],
)
def test_inputs_that_cannot_work_fail_the_plan(machine, inputs, messages):
    said = refusal_of(machine, MODULE, inputs | {"image": IMAGE})
    assert [message for message in messages if message not in said] == []


def test_the_second_plan_is_empty_and_only_the_secret_has_the_token(installed):
    assert_settled_without_the_token(installed.stack)
    token = installed.stack.machine.env["TF_VAR_token"]
    secret = installed.cluster.get("Secret", NAMESPACE, outputs_of(installed.stack)["main"]["token_secret_name"])
    assert b64decode(secret.pop("data")["token"]).decode() == token
    rest = [installed.cluster.items(kind, NAMESPACE) for kind in ("Deployment", "DaemonSet", "ConfigMap", "Pod")]
    assert found_in(json.dumps([secret, rest]).encode(), {"token": token}) == set()


def test_the_controller_makes_pods_for_matching_nodes_only(installed):
    def status():
        return installed.cluster.get("DaemonSet", NAMESPACE, "tfkeep-node")["status"]

    wait_until(lambda: status()["currentNumberScheduled"] == status()["desiredNumberScheduled"] > 0, "the pods")
    nodes = []
    for pod in installed.pods("node"):
        required = pod["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
        nodes += required["nodeSelectorTerms"][0]["matchFields"][0]["values"]
    assert sorted(nodes) == ["amd64", "arm64", "control-plane", "infra"]


def test_the_cluster_collector_is_admitted_as_restricted(installed, name):
    spec = installed.cluster.get("Deployment", NAMESPACE, "tfkeep-cluster")["spec"]["template"]["spec"]
    spec |= {"serviceAccount": "default", "serviceAccountName": "default"}
    installed.cluster.create(installed.cluster.new_namespace(name, "restricted"), manifest("Pod", "copy", spec=spec))


def test_the_node_collector_has_no_privilege_and_no_api_credentials(installed):
    spec = installed.pod("node")["spec"]
    (container,) = spec["containers"]
    assert not any(spec.get(key) for key in ("hostNetwork", "hostPID", "hostIPC"))
    assert {key: value for key, value in container["securityContext"].items() if value} == {
        "capabilities": {"drop": ["ALL"]},
        "readOnlyRootFilesystem": True,
    }
    assert container["securityContext"]["allowPrivilegeEscalation"] is False
    assert all(mount["readOnly"] for mount in container["volumeMounts"])
    assert not any("projected" in volume for volume in spec["volumes"])
    mounted = {volume["hostPath"]["path"] for volume in spec["volumes"] if "hostPath" in volume}
    assert mounted == {"/etc", "/proc", "/usr/lib/systemd", "/var/lib/kubelet"}


def test_the_account_cannot_read_a_secret(installed):
    cluster, secret = installed.cluster, path_of("Secret", NAMESPACE, "tfkeep-token")
    token = cluster.account_token(NAMESPACE, outputs_of(installed.stack)["main"]["service_account_name"])
    assert cluster.request("GET", secret).status == 200
    assert cluster.request("GET", path_of("Pod"), token=token).status == 200
    for path in (secret, path_of("Secret"), path_of("Secret", NAMESPACE), path_of("ConfigMap")):
        assert cluster.request("GET", path, token=token).status == 403


def test_the_role_allows_exactly_what_the_collector_asks_for(installed, stack):
    cluster = installed.cluster
    user = {"token": cluster.account_token(NAMESPACE, "tfkeep-cluster")}
    with TlsProxy(cluster, cluster) as proxy:
        stack.run("collect", "cluster", "--kubeconfig", cluster.kubeconfig(stack / "config", user, server=proxy.url))
    rules = cluster.get("ClusterRole", None, f"tfkeep-collector:{NAMESPACE}:tfkeep")["rules"]
    assert all(rule["verbs"] == ["list"] for rule in rules)
    asked = {(request.method, request.path.partition("?")[0]) for request in proxy.requests}
    assert asked - {("GET", "/version")} == {  # Every account may read the version.
        ("GET", f"/apis/{group}/v1/{resource}" if group else f"/api/v1/{resource}")
        for rule in rules
        for group in rule["apiGroups"]
        for resource in rule["resources"]
    }


def test_the_cluster_pod_reports_and_the_module_has_no_open_finding(installed, tmp_path):
    def own():
        findings = installed.server.admin("findings", "--status", "all", "--json").json()
        return [finding for finding in findings if NAMESPACE in re.split("[/:]", label(finding))]

    with Container(installed.cluster, installed.pod("cluster"), tmp_path).running() as container:
        container.wait_until(own, "a report")
    assert {(label(finding), finding["check"], finding["status"]) for finding in own()} == {
        (f"DaemonSet/{NAMESPACE}/tfkeep-node", check, "exempt")
        for check in ("pod.host-path", "pod.run-as-non-root", "pod.run-as-user")
    }


def test_the_node_pod_reports_and_cannot_see_other_pods_secrets(installed, tmp_path):
    def reported():
        findings = installed.server.admin("findings", "--status", "all", "--json").json()
        return [finding for finding in findings if label(finding) == "Node/arm64"]

    host = Host(tmp_path / "host")
    host.write("/etc/passwd", Host.PASSWD + "toor:x:0:0::/:/bin/sh\nrescue:x:0:0::/:/bin/sh\n")
    host.write("/var/lib/kubelet/pods/1/volumes/secret/password", "of another pod")
    with Container(installed.cluster, installed.pod("node"), tmp_path, host).running("arm64") as container:
        container.wait_until(reported, "a report")
        kubelet = Path(f"/proc/{container.process.pid}/root/host/var/lib/kubelet")
        assert (kubelet / "config.yaml").exists()
        assert list((kubelet / "pods").iterdir()) == []
    found = {(finding["check"], finding["subject"], finding["exemption"]) for finding in reported()}
    assert found == {("host.extra-root", "toor", ""), ("host.extra-root", "rescue", REASON)}


# Where a node mounts something while the collector runs, and whether the collector may see into it.
MOUNTED_ON_A_NODE = {
    "/var/lib/kubelet/pods/1/volumes/secret": False,
    "/var/lib/kubelet/plugins/csi/volume": False,
    "/var/lib/kubelet/other": True,
    "/etc/other": True,
    "/proc/other": True,
    "/usr/lib/systemd/other": True,
}


@pytest.mark.parametrize("namespace_name", [NAMESPACE, WIDE])
def test_the_node_pod_keeps_nothing_mounted_and_sees_no_volume_old_or_new(installed, tmp_path, namespace_name):
    def mount_all(age):
        for number, (path, is_seen) in enumerate(places.items()):
            node.mount(f"{age}-{number}", f"{path}/{age}", "seen" if is_seen else "secret")
        return {f"{age}-{number}" for number in range(len(places))}

    places = MOUNTED_ON_A_NODE | (
        {"/home/kubernetes/other": True, "/var/lib/other": True} if namespace_name == WIDE else {}
    )
    host = Host(tmp_path / "host")
    with Mounts(host.root) as node:
        node.mirror("/var/lib/kubelet", "/home/kubernetes/containerized_mounter/rootfs/var/lib/kubelet")  # As on GKE.
        sources = mount_all("old")
        container = Container(installed.cluster, installed.pod("node", namespace_name), tmp_path, host, node)
        with container.running("infra"):
            pid = container.process.pid
            container.wait_until(container.log.read_text, "its first round")
            assert sources <= sources_mounted_for(pid)
            for path in places:
                node.unmount(f"{path}/old")
            assert sources & sources_mounted_for(pid) == set()

            sources = mount_all("new")
            files = [name for _, _, names in os.walk(f"/proc/{pid}/root/host") for name in names]
            assert (files.count("seen"), files.count("secret")) == (sum(places.values()), 0)
            for path in places:
                node.unmount(f"{path}/new")
            assert sources & sources_mounted_for(pid) == set()


def test_the_node_pods_user_cannot_look_into_another_root_pod_through_proc(installed):
    """The kernel lets a process look into any other that has its user and group, and no more capabilities."""
    needs.root()

    def powerless(user, group, groups, *command):
        ids = [
            f"--reuid={user}",
            f"--regid={group}",
            f"--groups={','.join(map(str, groups))}" if groups else "--clear-groups",
        ]
        return ["setpriv", *ids, "--bounding-set=-all", "--inh-caps=-all", *command]

    def readable(*ids):
        files = ("cmdline", "stat", "environ", "root/etc/passwd")
        commands = {file: powerless(*ids, "cat", f"/proc/{other.pid}/{file}") for file in files}
        return {file for file in files if subprocess.run(commands[file], capture_output=True).returncode == 0}

    context = installed.pod("node")["spec"]["securityContext"]
    command = powerless(0, 0, [], "sh", "-c", "echo ready; read line")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=COMMON_VARIABLES) as other:
        assert other.stdout.readline() == b"ready\n"
        assert readable(0, 0, []) == {"cmdline", "stat", "environ", "root/etc/passwd"}
        ids = context["runAsUser"], context["runAsGroup"], context.get("supplementalGroups")
        assert readable(*ids) == {"cmdline", "stat"}


@pytest.mark.parametrize("engine", ["terraform"])
def test_instances_share_a_namespace_and_only_a_change_of_configuration_rolls_pods(
    engine, kubernetes, namespace, machine, tmp_path
):
    def template(kind, name):
        return kubernetes.get(kind, namespace, name)["spec"]["template"]

    def templates():
        workloads = (("Deployment", "one-cluster"), ("DaemonSet", "one-node"), ("Deployment", "alone-cluster"))
        return [template(*workload) for workload in workloads]

    kubernetes.create(None, manifest("PriorityClass", namespace, value=5))
    shared = {"namespace": namespace, "create_namespace": False, "labels": {"team": "security"}}
    reporting = shared | {"address": "https://tfkeep.example.test"}
    modules = {
        "one": reporting | {"name": "one", "token": "${var.token}"},
        "alone": shared | {"name": "alone", "node_collector": False},
        "tuned": reporting
        | {
            "name": "tuned",
            "cluster_collector": False,
            "token_secret_name": "mine",
            "watch": ["/etc/hosts"],
            "extra_host_paths": ["/home/kubernetes"],
            "architectures": ["arm64"],
            "node_selector": {"pool": "a"},
            "tolerations": [{}],
            "image_pull_secrets": ["registry"],
            "node_resources": {"limits": {"memory": "99Mi"}},
            "priority_class_name": namespace,
            "dns_policy": "Default",
            "termination_grace_period_seconds": 7,
        },
    }
    machine.env["TF_VAR_token"] = "first-canary-3f9c1b7e"
    stack = install(machine, **modules)
    assert_settled_without_the_token(stack)

    workloads = kubernetes.items("Deployment", namespace) + kubernetes.items("DaemonSet", namespace)
    pods = [one["spec"]["template"]["metadata"]["labels"] for one in workloads]
    assert [labels["team"] for labels in pods] == ["security"] * 4
    for one in workloads:
        assert sum(one["spec"]["selector"]["matchLabels"].items() <= labels.items() for labels in pods) == 1
    assert [secret["metadata"]["name"] for secret in kubernetes.items("Secret", namespace)] == ["one-token"]

    tuned = template("DaemonSet", "tuned-node")["spec"]
    expected = {
        "nodeSelector": {"pool": "a"},
        "tolerations": [{"operator": "Exists"}],
        "imagePullSecrets": [{"name": "registry"}],
        "priorityClassName": namespace,
        "dnsPolicy": "Default",
        "terminationGracePeriodSeconds": 7,
    }
    assert {key: tuned[key] for key in expected} == expected
    assert tuned["containers"][0]["resources"] == {"limits": {"memory": "99Mi"}}
    assert "amd64" not in json.dumps(tuned["affinity"])
    assert "/host/home/kubernetes" in [mount["mountPath"] for mount in tuned["containers"][0]["volumeMounts"]]
    assert [volume["secret"]["secretName"] for volume in tuned["volumes"] if "secret" in volume] == ["mine"]
    config = kubernetes.get("ConfigMap", namespace, "tuned-config")["data"]["collector.toml"]
    assert tomllib.loads(config)["watch"] == ["/etc/hosts"]

    before = templates()
    modules["one"]["token_version"] = 2
    modules["alone"]["standard"] = modules["tuned"]["standard"] = "baseline"
    tuned_before = template("DaemonSet", "tuned-node")
    configure(stack, **modules)
    stack.bare(*APPLY, TF_VAR_token="second-canary-8d2a6c40")
    assert b64decode(kubernetes.get("Secret", namespace, "one-token")["data"]["token"]) == b"second-canary-8d2a6c40"
    assert leaks([stack / "terraform.tfstate"], {"token": "second-canary-8d2a6c40"}) == {}
    assert [old == new for old, new in zip(before, templates(), strict=True)] == [True, True, False]
    assert template("DaemonSet", "tuned-node") != tuned_before

    # Without a server, the findings are in the log.
    pod = kubernetes.create(namespace, manifest("Pod", "copy", spec=template("Deployment", "alone-cluster")["spec"]))
    with Container(kubernetes, pod, tmp_path).running() as container:
        container.wait_until(lambda: "one-node" in container.log.read_text(), "findings in the log")

    stack.bare("destroy", "-auto-approve", "-refresh=false")
    assert [kubernetes.items(kind, namespace) for kind in ("Deployment", "DaemonSet", "Secret")] == [[], [], []]
