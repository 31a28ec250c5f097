"""`terraform login`, and the person at the browser."""

import contextlib
import hashlib
import json
import re
from urllib.parse import urlencode

from harness.issuer import base64url
from harness.processes import Job
from harness.server import send

VERIFIER = "a-verifier-that-only-the-cli-knows.0123456789ab"
CALLBACK = "http://localhost:10000/login"


def authorize_url(server, **changes):
    """Where the CLI would send the browser."""
    query = {
        "client_id": "terraform-cli",
        "response_type": "code",
        "state": "the-state",
        "code_challenge": base64url(hashlib.sha256(VERIFIER.encode()).digest()),
        "code_challenge_method": "S256",
        "redirect_uri": CALLBACK,
    }
    return f"{server.url}/oauth/authorize?{urlencode(query | changes)}"


def paste(server, url, token):
    """Fills in the form at `url`, and gives the answer."""
    login = re.search('name="login" value="(.*?)"', server.call("GET", url, token=None).text)[1]
    return server.request("POST", "/oauth/authorize", urlencode({"login": login, "token": token}).encode(), token=None)


def by_provider(server, url, keeps_cookie=True, at_provider=lambda url: send(url).headers["location"]):
    """Follows the link at `url` to the provider and back, and gives the server's last answer."""
    link = re.search('href="(/oauth/oidc.*?)"', server.call("GET", url, token=None).text)[1]
    leaving = server.request("GET", link, token=None)
    cookie = {"Cookie": leaving.headers["set-cookie"].split(";")[0]} if keeps_cookie else {}
    return server.request("GET", at_provider(leaving.headers["location"]), token=None, headers=cookie)


def log_in(server, machine, browse):
    """Runs the engine's `login`, and gives the token that it saved. `browse(url)` is `paste` or `by_provider`."""
    server.connect(machine)
    opener = machine.root / "bin/xdg-open"  # Keeps a developer's own browser shut.
    opener.parent.mkdir(exist_ok=True)
    opener.write_text("#!/bin/sh\n")
    opener.chmod(0o755)
    env = machine.env | {"PATH": f"{opener.parent}:{machine.env['PATH']}"}
    job = Job([machine.engine, "login", server.host], machine.root, env, terminal=True)
    machine.jobs.append(job)
    job.expect("Enter a value")
    job.type("yes\n")
    job.expect("will now wait")
    answer = browse(re.search(r"https://\S+/oauth/authorize\?\S+", job.output)[0])
    assert answer.status == 303, answer.text
    with contextlib.suppress(ConnectionError):  # With the code in hand, the CLI may hang up before it answers.
        send(answer.headers["location"])
    assert job.finish() == 0, job.output
    saved = json.loads((machine.home / ".terraform.d/credentials.tfrc.json").read_text())
    return saved["credentials"][server.host]["token"]
