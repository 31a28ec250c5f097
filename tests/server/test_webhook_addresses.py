"""Webhooks and private addresses. The test runs in namespaces of its own, in which those addresses are its own too."""

import socket
from pathlib import Path

from harness.agents import RemoteWorkspace
from harness.network import has_run_in_isolation
from harness.processes import PATIENCE, wait_until

PRIVATE, ALLOWED, PUBLIC = "10.77.0.1", "10.88.0.1", "203.0.113.9"


def test_a_webhook_reaches_a_private_address_only_if_the_operator_allows_it(request, tmp_path, new_server):
    hosts = Path("/etc/hosts")
    (tmp_path / "hosts").write_text("127.0.0.1 localhost\n")
    addresses = [f"ip address add {one} dev lo" for one in (PRIVATE, ALLOWED, PUBLIC)]
    if has_run_in_isolation(request, tmp_path, *addresses, f"mount --bind {tmp_path}/hosts {hosts}"):
        return

    server = new_server("--webhook-allow", "10.88.0.0/16")
    admin = server.token("admin", "admin")
    hosts.write_text(f"{PRIVATE} inside.test\n{PUBLIC} moving.test\n{ALLOWED} chat.test\n")
    for host in (PRIVATE, "inside.test", "172818433", f"[::ffff:{PRIVATE}]", "0.0.0.0", "[fe80::1]"):
        assert "--webhook-allow" in server.admin("webhook", "add", "no", f"https://{host}/", token=admin, code=1).err

    with socket.create_server(("0.0.0.0", 0)) as listener:
        listener.settimeout(PATIENCE)
        for host in ("moving", "chat"):
            server.admin("webhook", "add", host, f"https://{host}.test:{listener.getsockname()[1]}/", token=admin)
        hosts.write_text(f"{PRIVATE} moving.test\n{ALLOWED} chat.test\n")
        workspace = RemoteWorkspace(server)
        server.admin("run", "cancel", workspace.submit(""))

        def next_reached():
            with listener.accept()[0] as connection:
                return connection.getsockname()[0]

        assert next_reached() == ALLOWED
        wait_until(lambda: "moving.test has a private" in server.log_file.read_text(), "the refusal")
        hosts.write_text(f"{PUBLIC} moving.test\n{ALLOWED} chat.test\n")
        assert set(iter(next_reached, PUBLIC)) <= {ALLOWED}
