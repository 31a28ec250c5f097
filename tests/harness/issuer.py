"""An OpenID Connect issuer on loopback, which stands in for a company's provider and for a CI service."""

import base64
import hashlib
import json
import secrets
import time
from urllib.parse import parse_qsl, urlencode, urlsplit

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa, utils

from harness.proxy import Proxy, Reply

CLIENT_ID = "tfkeep"
CLIENT_SECRET = "client-secret-7d1e42b9"
ACCESS_TOKEN = "access-token-3c90a1f4"


def base64url(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def _number(value, size):
    return base64url(value.to_bytes(size))


def _document(value):
    return Reply(200, json.dumps(value).encode(), {"content-type": "application/json"})


class Issuer(Proxy):
    """Whoever comes to sign in is `person`, a dictionary of claims. UserInfo gives `user_info`, if that is set."""

    def __init__(self):
        super().__init__("", self._answer)
        self.person = {}
        self.user_info = None
        self.client_methods = ["client_secret_basic", "client_secret_post"]
        self._rsa = rsa.generate_private_key(65537, 2048)
        self._ec = ec.generate_private_key(ec.SECP256R1())
        self._codes = {}

    def server_options(self):
        return "--oidc-issuer", self.url, "--oidc-client-id", CLIENT_ID

    def token(self, algorithm="RS256", **claims):
        claims = {"iss": self.url, "exp": int(time.time()) + 3600, "jti": secrets.token_hex(8)} | claims
        signed = ".".join(
            base64url(json.dumps(part).encode()) for part in ({"alg": algorithm, "kid": algorithm}, claims)
        )
        signature = b""
        if algorithm == "RS256":
            signature = self._rsa.sign(signed.encode(), padding.PKCS1v15(), hashes.SHA256())
        if algorithm == "ES256":
            halves = utils.decode_dss_signature(self._ec.sign(signed.encode(), ec.ECDSA(hashes.SHA256())))
            signature = b"".join(half.to_bytes(32) for half in halves)
        return f"{signed}.{base64url(signature)}"

    def _keys(self):
        modulus, point = self._rsa.public_key().public_numbers(), self._ec.public_key().public_numbers()
        return [
            {"kid": "RS256", "kty": "RSA", "n": _number(modulus.n, 256), "e": _number(modulus.e, 3)},
            {"kid": "ES256", "kty": "EC", "crv": "P-256", "x": _number(point.x, 32), "y": _number(point.y, 32)},
        ]

    def _trade(self, request):
        form = dict(parse_qsl(request.body.decode()))
        asked = self._codes.pop(form["code"], {})
        basic = "Basic " + base64.b64encode(f"{CLIENT_ID}:{CLIENT_SECRET}".encode()).decode()
        # As Okta does, it takes one way of naming the client at a time.
        ways = {"client_secret_basic": (basic, None, None), "client_secret_post": (None, CLIENT_ID, CLIENT_SECRET)}
        client = (request.headers.get("authorization"), form.get("client_id"), form.get("client_secret"))
        if client not in (ways[method] for method in self.client_methods):
            return Reply(401, b'{"error": "invalid_client", "error_description": "The <client> is not known"}')
        challenge = base64url(hashlib.sha256(form["code_verifier"].encode()).digest())
        if (challenge, form["redirect_uri"]) != (asked.get("code_challenge"), asked.get("redirect_uri")):
            return Reply(400, b'{"error": "invalid_grant"}')
        claims = {"aud": CLIENT_ID, "nonce": asked["nonce"]} | self.person
        return _document({"id_token": self.token(**claims), "access_token": ACCESS_TOKEN})

    def _answer(self, request):
        url = urlsplit(request.path)
        if url.path == "/.well-known/openid-configuration":
            paths = {"jwks_uri": "keys", "authorization_endpoint": "authorize", "token_endpoint": "token"}
            urls = {name: f"{self.url}/{path}" for name, path in (paths | {"userinfo_endpoint": "userinfo"}).items()}
            return _document({"issuer": self.url, "token_endpoint_auth_methods_supported": self.client_methods} | urls)
        if url.path == "/userinfo":
            is_allowed = self.user_info and request.headers.get("authorization") == f"Bearer {ACCESS_TOKEN}"
            return _document(self.user_info) if is_allowed else Reply(401, headers={"www-authenticate": "Bearer no"})
        if url.path == "/keys":
            return _document({"keys": self._keys()})
        if url.path == "/authorize":
            code = secrets.token_hex(8)
            asked = self._codes[code] = dict(parse_qsl(url.query))
            back = f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"
            return Reply(302, headers={"location": back})
        return self._trade(request) if url.path == "/token" else Reply(404)
