"""A fake of EC2's metadata service for one host, as a hook for a `Proxy`. It speaks only IMDSv2."""

import json
import secrets
from datetime import UTC, datetime, timedelta

from harness.mock_aws import REGION
from harness.proxy import Reply

ADDRESS = "169.254.169.254"
LIFETIME = "x-aws-ec2-metadata-token-ttl-seconds"


class InstanceMetadata:
    def __init__(self, host):
        self._token = secrets.token_urlsafe()
        identity = {"instanceId": host.instance_id, "privateIp": host.address, "region": REGION}
        self._documents = {
            "dynamic/instance-identity/document": json.dumps(identity),
            "meta-data/instance-id": host.instance_id,
            "meta-data/local-hostname": f"ip-{host.address.replace('.', '-')}.ec2.internal",
            "meta-data/local-ipv4": host.address,
            "meta-data/placement/availability-zone": f"{REGION}a",
        }

    def set_user_data(self, text):
        self._documents["user-data"] = text

    def set_role(self, name, credentials):
        """Takes the role's credentials as AWS_* variables."""
        document = {
            "Code": "Success",
            "AccessKeyId": credentials["AWS_ACCESS_KEY_ID"],
            "SecretAccessKey": credentials["AWS_SECRET_ACCESS_KEY"],
            "Token": credentials["AWS_SESSION_TOKEN"],
            "Expiration": f"{datetime.now(UTC) + timedelta(hours=6):%Y-%m-%dT%H:%M:%SZ}",
        }
        self._documents[f"meta-data/iam/security-credentials/{name}"] = json.dumps(document)

    def _listing(self, folder):
        below = [path.removeprefix(f"{folder}/") for path in self._documents if path.startswith(f"{folder}/")]
        return "\n".join(sorted({"".join(path.partition("/")[:2]) for path in below}))

    def __call__(self, request):
        if (request.method, request.path) == ("PUT", "/latest/api/token") and LIFETIME in request.headers:
            return Reply(200, self._token.encode(), {LIFETIME: request.headers[LIFETIME]})
        if request.headers.get("x-aws-ec2-metadata-token") != self._token:
            return Reply(401)
        _version, _, path = request.path.strip("/").partition("/")
        text = self._documents.get(path) or self._listing(path)
        return Reply(200, text.encode()) if text else Reply(404)
