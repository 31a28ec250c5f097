"""`tfkeep collect node` on a folder that is laid out as a node's root."""

import json

import pytest
from harness.kubernetes import Host

CONFIG = f"--config={Host.CONFIG}"
HEADER = {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration"}
WIDE_OPEN = {
    "kubelet.anonymous-auth",
    "kubelet.authorization",
    "kubelet.read-only-port",
    "kubelet.client-ca",
    "kubelet.certificate-rotation",
}


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path / "host")


@pytest.fixture
def found(host, stack):
    """Gives the check and subject of each finding that is not exempt."""

    def collect(*arguments, **options):
        findings = host.collect(stack, "--json", *arguments, **options).json()["findings"]
        return {(one["check"], one["subject"]) for one in findings if not one["exemption"]}

    return collect


def checks(found):
    return {check for check, _ in found}


def test_a_sound_node_has_no_finding_and_a_name(host, stack):
    report = host.collect(stack, "--json", "--fail-on=low", NODE_NAME="from-pod").json()
    assert report == {"format_version": 1, "scope": "node", "node": "from-pod", "findings": []}
    assert host.collect(stack, "--json", "--name=given", NODE_NAME="from-pod").json()["node"] == "given"
    assert host.collect(stack, "--json").json()["node"] == stack.call("uname", "-n").out.strip()


def test_the_kubelets_defaults_depend_on_whether_it_has_a_file(host, found):
    host.write(Host.CONFIG, json.dumps(HEADER), 0o600)
    assert checks(found()) == {"kubelet.client-ca", "kubelet.certificate-rotation"}
    host.kubelet()
    assert checks(found()) == WIDE_OPEN


@pytest.mark.parametrize(
    "text",
    [
        "authentication:\n  anonymous: {enabled: true}\nauthorization:\n  mode: 'AlwaysAllow'\nreadOnlyPort: 10255\n",
        json.dumps(
            {
                "authentication": {"anonymous": {"enabled": True}},
                "authorization": {"mode": "AlwaysAllow"},
                "readOnlyPort": 10255,
                "rotateCertificates": False,
            },
            indent="\t",
        ),
    ],
    ids=["yaml", "json"],
)
def test_settings_are_read_from_the_file(host, found, text):
    host.write(Host.CONFIG, text, 0o600)
    assert checks(found()) == WIDE_OPEN


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--anonymous-auth=true"], {"kubelet.anonymous-auth"}),
        (["--anonymous-auth", "--v=2"], {"kubelet.anonymous-auth"}),
        (["--anonymous-auth=true", "--anonymous-auth=false"], set()),
        (["--authorization-mode", "AlwaysAllow"], {"kubelet.authorization"}),
        (["--read-only-port=10255"], {"kubelet.read-only-port"}),
        (["--client-ca-file="], {"kubelet.client-ca"}),
        (["--rotate-certificates=false"], {"kubelet.certificate-rotation"}),
    ],
)
def test_flags_override_the_file(host, found, flags, expected):
    host.kubelet(*flags, "--config", Host.CONFIG)
    assert checks(found()) == expected


def test_drop_ins_override_the_file_in_order_and_flags_override_them(host, found):
    drop_ins = {
        "10-open.conf": {"readOnlyPort": 10255, "authentication": {"anonymous": {"enabled": True}}},
        "20-close.conf": {"readOnlyPort": 0},
        "30-not-read.bak": {"authorization": {"mode": "AlwaysAllow"}},
    }
    for name, settings in drop_ins.items():
        host.write(f"/etc/kubernetes/kubelet.d/{name}", json.dumps(HEADER | settings), 0o600)
    host.kubelet(CONFIG, "--config-dir=/etc/kubernetes/kubelet.d")
    assert checks(found()) == {"kubelet.anonymous-auth"}
    host.kubelet(CONFIG, "--config-dir=/etc/kubernetes/kubelet.d", "--anonymous-auth=false")
    assert found() == set()


def test_a_process_that_only_mentions_the_kubelet_is_not_taken_for_it(host, found):
    host.process(7, "/usr/bin/journalctl", "-u", "kubelet")
    host.process(8, "/usr/bin/kubelet-helper", "--anonymous-auth=true")
    host.write("/proc/9/cmdline", "")  # A kernel thread.
    (host / "/proc/10").mkdir()  # One that has just ended.
    assert found() == set()


@pytest.mark.parametrize("text", [None, "authentication: [unclosed"], ids=["missing", "broken"])
def test_settings_that_cannot_be_read_are_a_finding_and_not_a_pass(host, found, text):
    (host / Host.CONFIG).unlink()
    if text:
        host.write(Host.CONFIG, text, 0o600)
    assert checks(found()) == {"kubelet.unreadable"}


@pytest.mark.parametrize("climb", ["", "../" * 30], ids=["absolute", "upward"])
def test_links_resolve_inside_the_root(host, found, tmp_path, climb):
    outside = tmp_path / "settings.yaml"
    outside.write_text(Host.SETTINGS)
    host.write(str(outside), Host.SETTINGS + "readOnlyPort: 10255\n", 0o600)
    (host / Host.CONFIG).unlink()
    (host / Host.CONFIG).symlink_to(f"{climb}{outside}")
    assert checks(found()) == {"kubelet.read-only-port"}


@pytest.mark.parametrize(
    ("path", "mode", "is_found"),
    [
        (Host.CONFIG, 0o644, False),
        (Host.CONFIG, 0o664, True),
        (Host.CA, 0o646, True),
        (Host.KUBECONFIG, 0o400, False),
        (Host.KUBECONFIG, 0o640, True),
        (Host.KUBECONFIG, 0o604, True),
    ],
)
def test_others_may_write_no_key_file_and_read_none_with_a_key(host, found, path, mode, is_found):
    (host / path).chmod(mode)
    assert found() == ({("host.file-mode", path)} if is_found else set())


def test_key_files_must_belong_to_root(found):
    findings = found(owner=1000)
    assert checks(findings) == {"host.file-owner"}
    assert {subject for _, subject in findings} >= {Host.CONFIG, Host.KUBECONFIG, Host.CA}


def test_a_file_that_cannot_be_read_is_a_finding(host, found):
    (host / "/etc/passwd").chmod(0)
    assert ("host.unreadable", "/etc/passwd") in found(owner=1000)


def test_each_further_account_with_uid_0_is_found_and_can_be_exempted(host, found, stack):
    host.write("/etc/passwd", Host.PASSWD + "toor:x:0:0::/:/bin/sh\n\nten:x:10:0::/:/bin/sh\npadded:x:00:1::/:/bin/sh")
    assert found() == {("host.extra-root", "toor"), ("host.extra-root", "padded")}
    stack.write("c.toml", '[[exemptions]]\ncheck = "host.*"\nobject = "Node/*"\nsubject = "toor"\nreason = "rescue"\n')
    assert found("--config=c.toml") == {("host.extra-root", "padded")}

    assert "toor" in host.collect(stack, "--fail-on=critical", code=2).out
    (run,) = host.collect(stack, "--format=sarif").json()["runs"]
    assert [result["ruleId"] for result in run["results"]] == ["host.extra-root"] * 2


def test_changes_to_watched_files_are_found_until_the_baseline_is_deleted(host, found, stack):
    assert "--baseline" in host.collect(stack).err
    host.write("/etc/sudoers.d/kept", "a")
    host.write("/etc/sudoers.d/removed", "b")
    assert found("--baseline=digests") == found("--baseline=digests") == set()

    host.write("/etc/group", "root:x:0:someone\n")
    host.write("/etc/sudoers.d/added", "c")
    (host / "/etc/sudoers.d/removed").unlink()
    host.write(Host.CONFIG, Host.SETTINGS + "maxPods: 20\n", 0o600)
    host.write("/etc/sudoers.d/kept", "a")
    host.write("/etc/motd", "not watched")
    changed = ("/etc/group", "/etc/sudoers.d/added", "/etc/sudoers.d/removed", Host.CONFIG)
    for _ in range(2):
        assert found("--baseline=digests") == {("host.file-changed", path) for path in changed}
    (stack / "digests").unlink()
    assert found("--baseline=digests") == set()


def test_a_change_made_while_the_kubelet_is_down_is_found(host, found):
    assert found("--baseline=digests") == set()
    host.process(123, "/bin/sh")
    assert "kubelet.unreadable" in checks(found("--baseline=digests"))
    host.write(Host.CONFIG, Host.SETTINGS + "maxPods: 20\n", 0o600)
    host.kubelet(CONFIG)
    assert found("--baseline=digests") == {("host.file-changed", Host.CONFIG)}


def test_watch_replaces_the_default_list(host, found, stack):
    stack.write("c.toml", 'watch = ["/etc/cron.d"]\n')
    host.write("/etc/cron.d/backup", "daily")
    assert found("--baseline=digests", "--config=c.toml") == set()
    host.write("/etc/cron.d/backup", "hourly")
    host.write("/etc/group", "root:x:0:someone\n")
    assert found("--baseline=digests", "--config=c.toml") == {("host.file-changed", "/etc/cron.d/backup")}


def test_a_missing_root_and_a_damaged_baseline_are_errors(host, stack):
    stack.refuses("collect", "node", "--root=no-such-root", saying=["no-such-root"])
    stack.write("digests", "{ damaged")
    assert "digests" in host.collect(stack, "--baseline=digests", code=1).err
    assert (stack / "digests").read_text() == "{ damaged"
