"""`./dev demo server`, without its build."""

import os
import re
import signal
import ssl
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

from harness.console import Visitor
from harness.processes import Job, is_listening, wait_until
from harness.server import send

SCRIPT = Path(__file__).parents[2] / "examples/demo-server.sh"


def test_the_demo_has_real_runs_says_where_to_sign_in_and_leaves_nothing(machine):
    job = Job([SCRIPT], machine.root, machine.env | {"TFKEEP_TEST_PLUGINS": os.environ["TFKEEP_TEST_PLUGINS"]})
    try:
        job.expect("Ctrl-C")
        url = re.search(r"(https://\S+)/sign-in", job.output)[1]
        trust = ssl.create_default_context(cafile=re.search(r"\S+/ca.pem", job.output)[0])
        server = SimpleNamespace(
            request=lambda method, path, body, token, headers: send(url + path, method, body, headers, trust),
            log=lambda _: job.output,
        )
        operator, reader = (Visitor(server, token) for token in re.findall(r"tfk_\w+", job.output))
        home = reader.open("/")
        for workspace, word in {"dns": "drifted", "network": "user:deploy", "shop-staging": "failed"}.items():
            assert word in home.row(workspace).text
        pages = operator.crawl()
        for page, word in {"pools": "agent-1", "nodes": "web-1", "findings": "toor"}.items():
            assert word in pages[f"/fleet/default/{page}"].main.text

        run = pages["/"].follow("needs an admin's approval").follow("Approve").confirm()
        wait_until(lambda: operator.open(f"{run.path}/progress").json()["is_over"], "the apply")
        assert operator.open(run.path).main.one("span", id="condition").text == "applied"
    finally:
        job.process.send_signal(signal.SIGINT)  # Only the script knows its children, so it must not be killed.
        code = job.finish()
    assert code == 0, job.output
    assert not is_listening(urlsplit(url).port)
    assert list((machine.home / "tmp").iterdir()) == []
