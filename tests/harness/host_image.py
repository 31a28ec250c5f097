"""The root folder that containers boot from: Debian 12 with systemd and cloud-init, made once and then kept."""

import hashlib
import shlex
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import needs

PACKAGES = ("systemd", "systemd-sysv", "dbus", "cloud-init", "sudo", "curl", "ca-certificates", "jq")

# A container is given its address and its disk, so nothing in it may ask for the one or resize the other.
CLOUD_CONFIG = """
datasource_list: [Ec2]
network: {config: disabled}
growpart: {mode: "off"}
resize_rootfs: false
"""
RECIPE = (
    "--mode=root",
    "--variant=apt",
    f"--include={','.join(PACKAGES)}",
    "--dpkgopt=force-unsafe-io",
    f'--customize-hook=echo {shlex.quote(CLOUD_CONFIG)} >"$1/etc/cloud/cloud.cfg.d/99-container.cfg"',
    '--customize-hook=rm "$1/usr/sbin/dhclient" && : >"$1/etc/resolv.conf"',
    '--customize-hook=echo LANG=C.UTF-8 >"$1/etc/default/locale"',  # cloud-init would generate any other.
    "bookworm",
)


def _mirror():
    """The one from which this system gets Debian."""
    listing = (needs.program("apt-get"), "indextargets", "--no-release-info", "--format", "$(REPO_URI)")
    mirrors = [each for each in subprocess.check_output(listing, text=True).split() if each.endswith("/debian/")]
    return mirrors[0] if mirrors else pytest.skip("this system's apt has no mirror of Debian")


def host_image():
    """Gives the folder, which the caller must not change."""
    needs.root()
    image = needs.FETCHED / f"host-image-{hashlib.sha256(repr(RECIPE).encode()).hexdigest()[:12]}"
    if not image.exists():
        with tempfile.TemporaryDirectory(dir=needs.FETCHED) as unfinished:
            root = Path(unfinished, "root")
            # With mounts of its own, an interrupted run leaves none in the folder that is then removed.
            subprocess.run(["unshare", "--mount", needs.program("mmdebstrap"), *RECIPE, root, _mirror()], check=True)
            root.rename(image)
    return image
