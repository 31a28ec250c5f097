"""What the kernel says of a service's main process in a `Container`. systemd drops some settings without a word."""

EVERY_RESTRICTION = {
    "is not root",
    "has few capabilities",
    "gains no privileges",
    "has its system calls filtered",
    "cannot write /etc",
    "cannot see /root",
    "has its own /tmp",
    "has its own /dev",
}
CAP_NET_BIND_SERVICE = 1 << 10


def _status(container, pid):
    lines = container.read(f"/proc/{pid}/status").splitlines()
    return {key: value.split() for key, _, value in (line.partition(":") for line in lines)}


def restrictions_of(container, unit):
    """Those of EVERY_RESTRICTION that are in force, beyond what the container itself imposes."""
    pid = container.property_of(unit, "MainPID")
    assert pid != "0", container.journal(f"--unit={unit}")
    its, inits = _status(container, pid), _status(container, 1)

    def is_hidden(path):
        container.write(path, "")
        return container.read(f"/proc/{pid}/root{path}") is None

    # The test writes as root, so only a read-only mount stops it.
    writing = container.call("touch", f"/proc/{pid}/root/etc/probe", code=None)
    found = {
        "is not root": "0" not in its["Uid"],
        "has few capabilities": int(its["CapBnd"][0], 16) & ~CAP_NET_BIND_SERVICE == 0,
        "gains no privileges": its["NoNewPrivs"] == ["1"],
        "has its system calls filtered": int(its["Seccomp_filters"][0]) > int(inits["Seccomp_filters"][0]),
        "cannot write /etc": "Read-only file system" in writing.err,
        "cannot see /root": is_hidden("/root/probe"),
        "has its own /tmp": is_hidden("/tmp/probe"),
        "has its own /dev": is_hidden("/dev/probe"),
    }
    return {restriction for restriction, holds in found.items() if holds}
