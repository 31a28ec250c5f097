"""A stand-in for Microsoft Entra ID, a machine's identity and Key Vault, written from their API docs."""

import base64
import json
import re
import secrets
import time
from urllib.parse import parse_qsl, urlsplit

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from harness.proxy import Reply

SECRET = "canary-of-a-client-secret"
OAEP = padding.OAEP(padding.MGF1(hashes.SHA256()), hashes.SHA256(), None)


def _encoded(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def _json(value, status=200):
    return Reply(status, json.dumps(value).encode(), {"content-type": "application/json"})


def claims_in(token):
    return json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))


def token_for(caller, resource):
    """Azurite takes it, because it checks everything but the signature."""
    now = int(time.time())
    claims = {"iss": "https://sts.windows.net/tenant/", "aud": resource, "sub": caller}
    claims |= {"iat": now - 60, "nbf": now - 60, "exp": now + 3600}
    return ".".join(
        _encoded(json.dumps(part).encode()) for part in ({"alg": "RS256", "typ": "JWT"}, claims, "unsigned")
    )


class Azure:
    """A Proxy's hook. `callers` lists who made each request to the vault."""

    def __init__(self):
        self.keys, self.callers = {}, []

    def rotate(self, name):
        """Creates the key, or a new version of it."""
        self.keys.setdefault(name, {})[secrets.token_hex(16)] = rsa.generate_private_key(65537, 2048)

    def __call__(self, request):
        url = urlsplit(request.path)
        query = dict(parse_qsl(url.query))
        if url.path == "/tenant/oauth2/v2.0/token":
            return self._sign_in(dict(parse_qsl(request.body.decode())))
        if url.path == "/metadata/identity/oauth2/token" and request.headers.get("metadata") == "true":
            return self._issue(f"machine {query.get('client_id', '')}".strip(), query["resource"])
        if url.path == "/job" and request.headers.get("authorization") == "Bearer of-the-job":
            return _json({"value": f"job for {query['audience']}"})
        if found := re.fullmatch(r"/keys/([^/]+)/?([^/]*)/(encrypt|decrypt)", url.path):
            claims = claims_in(request.headers["authorization"])
            assert (claims["aud"], query["api-version"]) == ("https://vault.azure.net", "7.4")
            self.callers.append(claims["sub"])
            return self._use_key(*found.groups(), json.loads(request.body))
        return Reply(404)

    def _issue(self, caller, resource):
        return _json({"access_token": token_for(caller, resource), "expires_in": 3599, "token_type": "Bearer"})

    def _sign_in(self, form):
        assertion, resource = form.get("client_assertion"), form["scope"].removesuffix("/.default")
        if assertion:
            return self._issue(f"{form['client_id']} by {'certificate' if '.' in assertion else assertion}", resource)
        if form.get("client_secret") == SECRET:
            return self._issue(f"{form['client_id']} by secret", resource)
        return _json({"error": "invalid_client", "error_description": "AADSTS7000215: Invalid client secret."}, 401)

    def _use_key(self, name, version, action, body):
        versions = self.keys.get(name, {})
        version = version or next(reversed(versions), "")
        if version not in versions:
            return _json(
                {"error": {"code": "KeyNotFound", "message": f"A key with (name/id) {name} was not found"}}, 404
            )
        assert body["alg"] == "RSA-OAEP-256"
        key, value = versions[version], base64.urlsafe_b64decode(body["value"] + "==")
        try:
            value = key.public_key().encrypt(value, OAEP) if action == "encrypt" else key.decrypt(value, OAEP)
        except ValueError:
            return _json({"error": {"code": "BadParameter", "message": "The parameter is incorrect."}}, 400)
        return _json({"kid": f"https://vault/keys/{name}/{version}", "value": _encoded(value)})
