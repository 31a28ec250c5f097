"""A client of the http backend, for tests that need no engine."""

import base64
import http.client
import json
from urllib.parse import urlsplit

from harness.processes import PATIENCE


def state_bytes(serial=1, lineage="lineage-a", resources=(), **outputs):
    """A small state that both engines accept. Each name in `resources` becomes a terraform_data."""
    kind = {"mode": "managed", "type": "terraform_data", "provider": 'provider["terraform.io/builtin/terraform"]'}
    state = {
        "version": 4,
        "terraform_version": "1.5.0",
        "serial": serial,
        "lineage": lineage,
        "outputs": {name: {"value": value, "type": "string"} for name, value in outputs.items()},
        "resources": [kind | {"name": name, "instances": [{"attributes": {"id": name}}]} for name in resources],
    }
    return json.dumps(state, indent=2).encode()


class Backend:
    """The backend that `job`, a `tfkeep exec`, holds open until the block ends."""

    COMMAND = ("exec", "--", "sh", "-c", 'echo "backend $TF_HTTP_ADDRESS $TF_HTTP_PASSWORD ready"; cat')

    def __init__(self, job):
        self.job = job
        self.exit_code = None

    def __enter__(self):
        self.job.expect(" ready\n")
        address, self.password = self.job.output.split()[-3:-1]
        self.url = urlsplit(address)
        return self

    def __exit__(self, *_):
        self.exit_code = self.job.finish()

    def request(self, method, body=None, query="", user="tfkeep", password=None, headers=None):
        """Gives the status and the body."""
        pair = f"{user}:{self.password if password is None else password}"
        connection = http.client.HTTPConnection(self.url.netloc, timeout=PATIENCE)
        try:
            headers = {"Authorization": "Basic " + base64.b64encode(pair.encode()).decode(), **(headers or {})}
            connection.request(method, self.url.path + query, body, headers)
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def post(self, state, lock=None):
        return self.request("POST", state, f"?ID={lock}" if lock else "")[0]

    def lock(self, lock):
        return self.request("LOCK", json.dumps({"ID": lock, "Who": "a test", "Operation": "OperationTypeApply"}))[0]

    def unlock(self, lock):
        return self.request("UNLOCK", json.dumps({"ID": lock}))[0]
