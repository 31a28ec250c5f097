"""Someone who sets up AWS credentials in one way or another, and is judged by who signs their calls to KMS."""

import hashlib
import json

from harness.credential_sources import HUSH, CredentialSources, Identity, as_json
from harness.mock_aws import REGION

WANTED, BYSTANDER = Identity.named("wanted"), Identity.named("bystander")
ROLE = "arn:aws:iam::123456789012:role/deploy"
START_URL = "https://sso.example.invalid/start"
SSO_ROLE = "sso_account_id = 123456789012\nsso_role_name = Ops+Dev\n"
SSO_PORTAL = f"sso_start_url = {START_URL}\nsso_region = eu-west-1\n"
SSO_LEGACY = f"[default]\n{SSO_ROLE}{SSO_PORTAL}"
SSO_SESSION = f"[default]\n{SSO_ROLE}sso_session = work\n[sso-session work]\n{SSO_PORTAL}"
SSO_CLIENT = {"clientId": "client", "clientSecret": f"{HUSH}-client", "refreshToken": f"{HUSH}-refresh"}


class User(CredentialSources):
    """A machine with no credentials yet, whose every AWS address is the proxy's."""

    def __init__(self, stack, proxy, key):
        super().__init__()
        self.stack, self.proxy, self.key = stack, proxy, key
        self.container = {"AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{proxy.url}/container"}
        self.instance = {"AWS_EC2_METADATA_DISABLED": None, "AWS_EC2_METADATA_SERVICE_ENDPOINT": proxy.url}
        stack.machine.env |= {
            "TFKEEP_KEYS": key,
            "AWS_REGION": REGION,
            "AWS_ENDPOINT_URL": proxy.url,
            "AWS_ENDPOINT_URL_SSO": f"{proxy.url}/sso",
            "AWS_ENDPOINT_URL_SSO_OIDC": f"{proxy.url}/oidc",
        }

    def write(self, name, text):
        file = self.stack.machine.home / ".aws" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode())
        return file

    def log_in(self, name, expires, **more):
        cache = {"accessToken": f"{HUSH}-access", "expiresAt": expires} | more
        return self.write(f"sso/cache/{hashlib.sha1(name.encode()).hexdigest()}.json", json.dumps(cache))

    def create_state(self, **env):
        result = self.stack.run("trust", "--new", **env)
        assert HUSH not in result.out + result.err

    def assert_signers(self, *identities):
        assert len(self.kms_requests) == len(identities)
        for identity, request in zip(identities, self.kms_requests, strict=True):
            assert identity.signed(request), request.headers

    def is_known_as(self, identity, **env):
        self.create_state(**env)
        self.assert_signers(identity, identity)

    def assumes(self, **env):
        """Gives the calls to STS, the last of which must have issued the signer."""
        self.create_state(**env)
        self.assert_signers(*[self.assumptions[-1].identity] * 2)
        return self.assumptions

    def is_refused(self, *saying, **env):
        """Although a container's credentials, which come later in the order, are on offer."""
        self.routes.setdefault("/container", lambda _: as_json(**BYSTANDER.document()))
        result = self.stack.refuses("trust", "--new", saying=saying, **(self.container | env))
        assert HUSH not in result.out + result.err
        assert self.kms_requests == []
