"""A real Kubernetes control plane on loopback, and what stands in for its nodes."""

import contextlib
import json
import secrets
import ssl
import subprocess
from pathlib import Path

import pytest

from harness import needs
from harness.certificates import Authority, _certify
from harness.processes import bare_environment, free_port, server, wait_until
from harness.proxy import Proxy, Reply
from harness.server import send

# For every test that uses the `kubernetes` fixture, so that one control plane serves them all.
shared_cluster = pytest.mark.xdist_group("kubernetes")

CONTROLLERS = (
    "clusterrole-aggregation,cronjob,daemonset,deployment,garbagecollector,job,namespace,replicaset,"
    "replicationcontroller,serviceaccount,statefulset"
)
RBAC = "rbac.authorization.k8s.io"
VERSIONS = {
    **dict.fromkeys(("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet"), "apps/v1"),
    **dict.fromkeys(("Job", "CronJob"), "batch/v1"),
    **dict.fromkeys(("Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"), f"{RBAC}/v1"),
    "NetworkPolicy": "networking.k8s.io/v1",
    "CustomResourceDefinition": "apiextensions.k8s.io/v1",
    "PriorityClass": "scheduling.k8s.io/v1",
    "Widget": "example.test/v1",
}


def path_of(kind, namespace=None, name=None):
    prefix = f"/apis/{VERSIONS[kind]}" if kind in VERSIONS else "/api/v1"
    plural = kind.lower().replace("policy", "policie").replace("class", "classe") + "s"
    return "/".join([prefix, *(["namespaces", namespace] if namespace else []), plural, *([name] if name else [])])


def manifest(kind, name, metadata=None, **members):
    metadata = {"name": name} | (metadata or {})
    return {"apiVersion": VERSIONS.get(kind, "v1"), "kind": kind, "metadata": metadata, **members}


def workload(kind, name, pod, **settings):
    """The manifest of something that makes pods with the spec `pod`."""
    labels = {"app": name}
    template = {"metadata": {"labels": labels}, "spec": pod}
    job = {"template": template | {"spec": pod | {"restartPolicy": "Never"}}}
    spec = {
        "Job": job,
        "CronJob": {"schedule": "0 0 1 1 *", "suspend": True, "jobTemplate": {"spec": job}},
        "ReplicationController": {"selector": labels, "template": template},
    }.get(kind, {"selector": {"matchLabels": labels}, "template": template})
    return manifest(kind, name, spec=spec | settings)


def label(entry):
    """The object of a finding, as an exemption names it."""
    return "/".join(part for key in ("kind", "namespace", "name") if (part := entry["object"][key]))


def checks_by_object(findings, namespace):
    found = {}
    for finding in findings:
        if finding["object"]["namespace"] == namespace:
            found.setdefault(f"{finding['object']['kind']}/{finding['object']['name']}", set()).add(finding["check"])
    return found


class ApiServer(Authority):
    """kube-apiserver. It is its own authority, for its certificate and for those of users."""

    def __init__(self, folder):
        super().__init__(folder)
        self.port = free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.token = secrets.token_hex(16)
        self.certificate = self.issue("server")
        self.trust = ssl.create_default_context(cafile=self.file)
        self.trust.verify_flags &= ~ssl.VERIFY_X509_STRICT
        self.env = bare_environment(folder)
        self.admin_config = self.kubeconfig(folder / "admin.json")

    @contextlib.contextmanager
    def running(self, etcd_flags):
        (self.folder / "tokens.csv").write_text(f"{self.token},admin,1,system:masters\n")
        subprocess.run(["openssl", "genrsa", "-out", self.folder / "accounts.key"], check=True, capture_output=True)
        flags = etcd_flags | {
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "secure-port": self.port,
            "endpoint-reconciler-type": "none",
            "tls-cert-file": self.certificate[0],
            "tls-private-key-file": self.certificate[1],
            "client-ca-file": self.file,
            "token-auth-file": self.folder / "tokens.csv",
            "authorization-mode": "RBAC",
            "allow-privileged": "true",
            "feature-gates": "ImageVolume=true",
            "watch-cache": "false",  # Or it could serve pages that etcd has compacted.
            "service-account-key-file": self.folder / "accounts.key",
            "service-account-signing-key-file": self.folder / "accounts.key",
            "service-account-issuer": "https://test.invalid",
            "service-cluster-ip-range": "10.96.0.0/24",
        }
        command = ["kube-apiserver", *(f"--{name}={value}" for name, value in flags.items())]
        with server(command, self.port, self.folder / "apiserver.log", self.env):
            wait_until(lambda: self.request("GET", "/readyz").status == 200, "kube-apiserver")
            yield self

    def user_certificate(self, user, group):
        options = ("-CA", self.file, "-CAkey", self._key, "-addext", "extendedKeyUsage=clientAuth")
        return _certify(self.folder, user, f"/O={group}/CN={user}", *options)

    def kubeconfig(self, file, user=None, **cluster):
        """Writes one for `user`, by default the administrator. Underscores in keywords become hyphens."""
        cluster = {name.replace("_", "-"): value for name, value in cluster.items()}
        cluster = {"server": self.url, "certificate-authority": self.file} | cluster
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "clusters": [{"name": "test", "cluster": {key: value for key, value in cluster.items() if value}}],
            "users": [{"name": "test", "user": {"token": self.token} if user is None else user}],
        }
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(config))
        return file

    def request(self, method, path, body=None, token=None):
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {token or self.token}", "Content-Type": kind}
        return send(self.url + path, method, body and json.dumps(body), headers, self.trust)

    def call(self, method, path, body=None):
        answer = self.request(method, path, body)
        assert answer.status < 300, f"{method} {path}: {answer.status} {answer.text}"
        return answer.json()

    def create(self, namespace, thing):
        return self.call("POST", path_of(thing["kind"], namespace), thing)

    def get(self, kind, namespace, name):
        return self.call("GET", path_of(kind, namespace, name))

    def items(self, kind, namespace):
        return self.call("GET", path_of(kind, namespace))["items"]

    def delete(self, kind, namespace, name):
        self.call("DELETE", path_of(kind, namespace, name))

    def new_namespace(self, name, enforce="privileged"):
        self.create(None, manifest("Namespace", name, {"labels": {"pod-security.kubernetes.io/enforce": enforce}}))
        account = path_of("ServiceAccount", name, "default")
        wait_until(lambda: self.request("GET", account).status == 200, "the default account, which pods need")
        return name

    def account_token(self, namespace, name):
        return self.call("POST", path_of("ServiceAccount", namespace, name) + "/token", {"spec": {}})["status"]["token"]


class ControlPlane(ApiServer):
    """With etcd and the controllers. There is no scheduler and no kubelet, so pods stay pending."""

    def __enter__(self):
        port, peer = free_port(), f"http://127.0.0.1:{free_port()}"
        self.etcd = f"http://127.0.0.1:{port}"
        etcd = [
            *("etcd", "--data-dir", self.folder / "etcd", "--initial-cluster", f"default={peer}"),
            *("--listen-client-urls", self.etcd, "--advertise-client-urls", self.etcd),
            *("--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer),
        ]
        manager = ["kube-controller-manager", "--kubeconfig", self.admin_config, "--controllers", CONTROLLERS]
        manager += ["--secure-port=0", "--leader-elect=false"]
        with contextlib.ExitStack() as running:
            running.enter_context(server(etcd, port, self.folder / "etcd.log", self.env))
            running.enter_context(self.running({"etcd-servers": self.etcd}))
            # It has no port of its own to wait for.
            running.enter_context(server(manager, self.port, self.folder / "controllers.log", self.env))
            wait_until(lambda: self.get("ClusterRole", None, "admin")["rules"], "the controllers")
            self._running = running.pop_all()
        return self

    def __exit__(self, *_):
        self._running.close()

    def expire_continue_tokens(self):
        """Has etcd forget every revision so far."""
        revision = send(f"{self.etcd}/v3/kv/put", "POST", '{"key": "dGVzdA=="}').json()["header"]["revision"]
        assert send(f"{self.etcd}/v3/kv/compaction", "POST", json.dumps({"revision": revision})).status == 200


class TlsProxy(Proxy):
    """A Proxy before the https server `upstream`, with the certificate of `cluster`. Hooks call `relay`."""

    def __init__(self, cluster, upstream):
        super().__init__(upstream.url, self.relay, tls=cluster.certificate)
        self._trust = upstream.trust

    def relay(self, request):
        headers = {name: value for name, value in request.headers.items() if name not in ("expect", "accept-encoding")}
        url = f"https://{self.upstream}{request.path}"
        answer = send(url, request.method, request.body or None, headers, self._trust)
        return Reply(answer.status, answer.body, dict(answer.headers))


class Host:
    """The files of a node that passes every check, laid out as kubeadm does."""

    CONFIG = "/var/lib/kubelet/config.yaml"
    KUBECONFIG = "/etc/kubernetes/kubelet.conf"
    CA = "/etc/kubernetes/pki/ca.crt"
    PASSWD = "root:x:0:0:root:/root:/bin/sh\ndaemon:x:1:0:daemon:/usr/sbin:/usr/sbin/nologin\n"
    SETTINGS = f"""\
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication:
  anonymous:
    enabled: false
  x509:
    clientCAFile: {CA}
authorization:
  mode: Webhook
rotateCertificates: true
"""

    def __init__(self, root):
        self.root = root
        self.write("/etc/passwd", self.PASSWD)
        self.write("/etc/group", "root:x:0:\n")
        self.write("/usr/lib/systemd/system/kubelet.service", "[Service]\nExecStart=/usr/bin/kubelet\n")
        self.write(self.CA, "a certificate\n")
        self.write(self.KUBECONFIG, "kind: Config\n", 0o600)
        self.write(self.CONFIG, self.SETTINGS, 0o600)
        for folder in ("pods", "plugins"):
            (self / f"/var/lib/kubelet/{folder}").mkdir()
        self.process(1, "/sbin/init")
        self.kubelet(f"--config={self.CONFIG}", f"--kubeconfig={self.KUBECONFIG}")

    def __truediv__(self, path):
        return self.root / path.lstrip("/")

    def write(self, path, text, mode=0o644):
        (self / path).parent.mkdir(parents=True, exist_ok=True)
        (self / path).write_text(text)
        (self / path).chmod(mode)

    def process(self, pid, *words):
        self.write(f"/proc/{pid}/cmdline", "".join(f"{word}\0" for word in words))
        self.write(f"/proc/{pid}/comm", f"{Path(words[0]).name}\n")

    def kubelet(self, *flags):
        self.process(123, "/usr/bin/kubelet", *flags)

    def collect(self, stack, *arguments, owner=0, **options):
        """Runs the node collector as `owner`, to whom all these files then seem to belong."""
        needs.namespaces()
        as_owner = ("unshare", f"--map-user={owner}", f"--map-group={owner}")
        return stack.call(*as_owner, "tfkeep", "collect", "node", "--root", self.root, *arguments, **options)
