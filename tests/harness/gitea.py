"""A real Gitea on loopback, as an OpenID Connect provider, and a person who signs in there."""

import base64
import contextlib
import json
import re
import subprocess
from html import unescape
from urllib.parse import urlencode

from harness.processes import bare_environment, free_port, server, wait_until
from harness.server import send

USER, PASSWORD, EMAIL = "person", "password-of-the-test", "person@example.invalid"
FORM = {"Content-Type": "application/x-www-form-urlencoded"}

SETTINGS = """
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[oauth2]
JWT_SIGNING_ALGORITHM = ES256
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
"""


class Gitea:
    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}"

    def create(self, path, **request):
        basic = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
        headers = {"Authorization": f"Basic {basic}", "Content-Type": "application/json"}
        answer = send(f"{self.url}/api/v1/{path}", "POST", json.dumps(request).encode(), headers)
        assert answer.status == 201, answer.text
        return answer.json()

    def consent(self, url, is_given=True):
        """Signs in, and answers the question at `url`. Gives the address that the browser is then sent to."""
        cookies = {}

        def visit(address, form=None):
            headers = FORM | {"Cookie": "; ".join(f"{name}={value}" for name, value in cookies.items())}
            answer = send(address, "POST" if form else "GET", form and urlencode(form).encode(), headers)
            cookies.update(line.split(";")[0].split("=", 1) for line in answer.headers.get_all("set-cookie", []))
            return answer

        def hidden_fields(page):
            found = re.findall(r'<input type="hidden" name="(\w+)" value="(.*?)"', page.text)
            return {name: unescape(value) for name, value in found}

        login = f"{self.url}/user/login"
        visit(login, hidden_fields(visit(login)) | {"user_name": USER, "password": PASSWORD})
        answer = visit(url)
        if answer.status == 200:
            answer = visit(f"{self.url}/login/oauth/grant", hidden_fields(answer) | {"granted": json.dumps(is_given)})
        return answer.headers["location"]


@contextlib.contextmanager
def running_gitea(folder):
    gitea = Gitea(port := free_port())
    (folder / "app.ini").write_text(SETTINGS.format(folder=folder, port=port))
    command, env = ["gitea", "-c", folder / "app.ini"], bare_environment(folder)
    account = ("--username", USER, "--password", PASSWORD, "--email", EMAIL, "--must-change-password=false")
    for arguments in (["migrate"], ["admin", "user", "create", "--admin", *account]):
        subprocess.run([*command, *arguments], env=env, check=True, capture_output=True)
    with server([*command, "web"], port, folder / "gitea.log", env):
        wait_until(lambda: send(f"{gitea.url}/api/healthz").status == 200, "Gitea")
        yield gitea
