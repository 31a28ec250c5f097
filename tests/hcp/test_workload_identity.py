"""Workload identity, against a real Vault and a real MinIO, which check each token with the server's public keys."""

import base64
import hashlib
import json
import shutil
import sys

import pytest
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from cryptography.hazmat.primitives.hashes import SHA256
from harness.key_services import running_vault
from harness.machine import SIMPLE
from harness.processes import wait_until
from harness.scanner import leaks
from harness.server import OURS, Server
from harness.stores import Minio


def decoded(part):
    return base64.urlsafe_b64decode(part + "==")


def claims_of(token, keys):
    """Checks its signature."""
    header, claims, signature = token.split(".")
    [key] = [key for key in keys["keys"] if key["kid"] == json.loads(decoded(header))["kid"]]
    public = rsa.RSAPublicNumbers(*(int.from_bytes(decoded(key[name])) for name in "en")).public_key()
    public.verify(decoded(signature), f"{header}.{claims}".encode(), padding.PKCS1v15(), SHA256())
    return json.loads(decoded(claims))


def keys_of(server):
    return server.call("GET", "/.well-known/jwks", token=None).json()


@pytest.fixture
def server(request, tmp_path):
    server = Server(tmp_path / "server")
    server.options = ("--url", f"https://127.0.0.1:{server.port}", *getattr(request, "param", ()))
    with server:
        yield server


@pytest.fixture
def team(server, new_team):
    return new_team(server)


def give(team, **variables):
    for key, value in variables.items():
        team.server.admin("variable", "set", team.name, key, value, "--env")


def running(command):
    return f"""
        resource "terraform_data" "this" {{
          triggers_replace = timestamp()
          provisioner "local-exec" {{ command = {json.dumps(command)} }}
        }}
    """


def subject(team, phase):
    return f"organization:default:project:Default Project:workspace:{team.name}:run_phase:{phase}"


def token_for(team, phase, audience="mine"):
    job = team.job(phase)
    token = team.server.call("POST", f"{OURS}/job/identity", token=job["token"]).json()["by_audience"][audience]
    team.finish(job, "failed")
    assert team.server.request("POST", f"{OURS}/job/identity", token=job["token"]).status >= 400
    return token


@pytest.mark.sanitised
def test_a_token_has_hcps_claims_and_outlives_a_rotation_but_not_a_discard(server, team):
    give(team, TFC_WORKLOAD_IDENTITY_AUDIENCE="mine")
    cached = keys_of(server)
    token = token_for(team, "plan")
    claims = claims_of(token, cached)
    assert (claims["iss"], claims["aud"], claims["sub"]) == (server.url, "mine", subject(team, "plan"))
    assert (claims["terraform_workspace_id"], claims["terraform_run_id"]) == (team.id, team.runs()[0])
    assert claims["terraform_full_workspace"] + ":run_phase:plan" == claims["sub"]
    assert claims["exp"] - claims["iat"] == 3600
    discovery = server.call("GET", "/.well-known/openid-configuration", token=None).json()
    assert (set(discovery["claims_supported"]), discovery["jwks_uri"]) == (
        set(claims),
        f"{server.url}/.well-known/jwks",
    )

    server.admin("identity", "rotate")
    later = token_for(team, "apply")
    assert later.split(".")[0] != token.split(".")[0]
    assert claims_of(later, cached)["sub"] == subject(team, "apply")  # A cloud has had that key all along.
    assert claims_of(token, keys_of(server)) == claims
    server.admin("identity", "rotate", "--discard")
    assert not {key["kid"] for key in keys_of(server)["keys"]} & {key["kid"] for key in cached["keys"]}
    assert [entry["workspace"] for entry in server.audit("identity.issue")] == [team.name] * 2
    assert not leaks([server.data, server.log_file], {"token": token.rpartition(".")[2]})


@pytest.mark.parametrize("server", [("--identity-issuer", "https://issuer.example.com/tfkeep")], indirect=True)
def test_exported_documents_verify_the_tokens_of_a_server_that_no_cloud_can_reach(server, team, tmp_path):
    give(team, TFC_WORKLOAD_IDENTITY_AUDIENCE="mine")
    assert "never exported" in server.admin("identity", "show").err
    server.admin("identity", "export", tmp_path / "site")
    assert "never exported" not in server.admin("identity", "show").err
    discovery, keys = (
        json.loads((tmp_path / "site/.well-known" / n).read_text()) for n in ("openid-configuration", "jwks")
    )
    assert claims_of(token_for(team, "plan"), keys)["iss"] == discovery["issuer"] == "https://issuer.example.com/tfkeep"
    assert {name for key in keys["keys"] for name in key} == {"kty", "use", "alg", "kid", "n", "e"}
    assert "export" in server.admin("identity", "rotate").err


def test_vault_gives_the_plan_and_the_apply_their_own_roles(server, team, tmp_path):
    with running_vault(tmp_path) as vault:
        vault.call("POST", "sys/auth/jwt", type="jwt")
        vault.call(
            "POST", "auth/jwt/config", oidc_discovery_url=server.url, oidc_discovery_ca_pem=server.ca.read_text()
        )
        vault.call("PUT", "sys/policies/acl/writer", policy='path "secret/*" { capabilities = ["create", "update"] }')
        for phase, policies in (("plan", []), ("apply", ["writer"])):
            trust = {"bound_audiences": ["vault.workload.identity"], "bound_claims": {"sub": subject(team, phase)}}
            role = {"role_type": "jwt", "user_claim": "terraform_full_workspace", "token_policies": policies}
            vault.call("POST", f"auth/jwt/role/{phase}", token_ttl=4, **trust, **role)
        give(team, TFC_VAULT_PROVIDER_AUTH="true", TFC_VAULT_ADDR=vault.url, TFC_VAULT_RUN_ROLE="apply")
        team.agent(VAULT_TOKEN="the-agents-own")

        assert team.wait(team.submit(SIMPLE, auto_apply=True)) == "errored"
        assert "cannot log in to Vault as apply" in team.log()

        give(team, TFC_VAULT_PLAN_ROLE="plan")
        # It outlasts the Vault token's first lease.
        write = f'echo \'{{"data": {{"by": "a run"}}}}\' | {shutil.which("vault")} write secret/data/made -'
        command = f"echo token $VAULT_TOKEN; echo $VAULT_TOKEN > {tmp_path}/used; sleep 5; {write}"
        assert team.wait(team.submit(running(command), auto_apply=True)) == "applied", team.log()
        assert vault.call("GET", "secret/data/made")["data"]["data"] == {"by": "a run"}
        used = (tmp_path / "used").read_text().strip()
        assert used.startswith("hvs.")
        assert used not in team.log()
        wait_until(lambda: vault.send("POST", "auth/token/lookup", token=used).status != 200, "the token's end")


PUT_OBJECT = """
import boto3, sys
boto3.client("s3").put_object(Bucket="made", Key=sys.argv[1], Body=b"")
"""


class TrustingMinio(Minio):
    """Gives its policy `readwrite` to the tokens of `issuer`."""

    def __init__(self, folder, issuer):
        super().__init__(folder)
        self.env |= {
            "MINIO_IDENTITY_OPENID_CONFIG_URL": f"{issuer.url}/.well-known/openid-configuration",
            "MINIO_IDENTITY_OPENID_CLIENT_ID": "aws.workload.identity",
            "MINIO_IDENTITY_OPENID_ROLE_POLICY": "readwrite",
            "SSL_CERT_FILE": str(issuer.ca),
        }

    @property
    def role(self):
        """MinIO derives the name from the client's id."""
        name = base64.urlsafe_b64encode(hashlib.sha1(b"aws.workload.identity").digest()).decode().rstrip("=")
        return f"arn:minio:iam:::role/{name}"


@pytest.mark.parametrize("server", [("--identity-lifetime", "4s")], indirect=True)
def test_an_aws_sdk_assumes_its_role_in_minio_after_the_first_token_has_expired(server, team, tmp_path):
    with TrustingMinio(tmp_path / "minio", server) as minio:
        minio.s3.create_bucket(Bucket="made")
        (tmp_path / "put.py").write_text(PUT_OBJECT)
        give(team, TFC_AWS_PROVIDER_AUTH="true", AWS_ENDPOINT_URL=minio.url, AWS_REGION="us-east-1")
        give(team, TFC_AWS_PLAN_ROLE_ARN="arn:minio:iam:::role/none", TFC_AWS_APPLY_ROLE_ARN=minio.role)
        agent = team.agent(AWS_ACCESS_KEY_ID="the-agents-own", AWS_SECRET_ACCESS_KEY="and-its-secret")
        show = f"cat $AWS_WEB_IDENTITY_TOKEN_FILE | tee -a {tmp_path}/tokens; echo | tee -a {tmp_path}/tokens"
        command = f"{show}; sleep 5; {show}; {sys.executable} {tmp_path}/put.py late"
        assert team.wait(team.submit(running(command), auto_apply=True)) == "applied", team.log()
        assert [one["Key"] for one in minio.s3.list_objects_v2(Bucket="made")["Contents"]] == ["late"]

    first, second = (tmp_path / "tokens").read_text().split()
    assert claims_of(second, keys_of(server))["exp"] > claims_of(first, keys_of(server))["exp"]
    signatures = [token.rpartition(".")[2] for token in (first, second)]
    assert not any(signature in team.log() for signature in signatures)
    assert not leaks([server.data, agent.machine.root], dict(enumerate(signatures)))


def test_google_azure_and_tagged_settings_give_what_their_providers_read(server, team):
    give(team, TFC_GCP_PROVIDER_AUTH="true", TFC_GCP_RUN_SERVICE_ACCOUNT_EMAIL="runs@shop.iam.gserviceaccount.com")
    give(team, TFC_GCP_WORKLOAD_PROVIDER_NAME="projects/1/locations/global/workloadIdentityPools/p/providers/q")
    give(team, TFC_AZURE_PROVIDER_AUTH="true", TFC_AZURE_RUN_CLIENT_ID="any", TFC_AZURE_APPLY_CLIENT_ID="applier")
    give(team, TFC_AWS_PROVIDER_AUTH_EAST="true", TFC_DEFAULT_AWS_RUN_ROLE_ARN="arn:aws:iam::111111111111:role/east")
    copies = team.folder / "copies"
    copies.mkdir(parents=True)
    script = (
        f"cd {copies}; cp $GOOGLE_APPLICATION_CREDENTIALS gcp; cp $ARM_OIDC_TOKEN_FILE_PATH azure; "
        "echo $ARM_USE_OIDC $ARM_CLIENT_ID $AWS_ROLE_ARN > variables; "
        "cp ${var.tfc_aws_dynamic_credentials.aliases.EAST.shared_config_file} aws"
    )
    declaration = """
        variable "tfc_aws_dynamic_credentials" {
          type = object({
            default = object({ shared_config_file = string })
            aliases = map(object({ shared_config_file = string }))
          })
        }
    """
    team.agent()
    assert team.wait(team.submit(declaration + running(script), auto_apply=True)) == "applied", team.log()

    account = json.loads((copies / "gcp").read_text())
    assert (account["type"], account["audience"][:31]) == ("external_account", "//iam.googleapis.com/projects/1")
    assert "runs@shop.iam.gserviceaccount.com:generateAccessToken" in account["service_account_impersonation_url"]
    assert claims_of((copies / "azure").read_text(), keys_of(server))["aud"] == "api://AzureADTokenExchange"
    assert (copies / "variables").read_text().split() == ["true", "applier"]
    assert "role_arn = arn:aws:iam::111111111111:role/east" in (copies / "aws").read_text()


def test_a_run_does_not_begin_with_settings_that_cannot_work(server, team, shared_server, new_team):
    give(team, TFC_AWS_PROVIDER_AUTH="true", TFC_AWS_PLAN_ROLE_ARN="arn:aws:iam::111111111111:role/plan")
    with pytest.raises(AssertionError, match="TFC_AWS_RUN_ROLE_ARN must be set"):
        team.submit(SIMPLE)
    give(team, TFC_AWS_RUN_ROLE_ARN="arn:aws:iam::111111111111:role/run", AWS_ACCESS_KEY_ID="left-over")
    with pytest.raises(AssertionError, match="AWS_ACCESS_KEY_ID would be used in place"):
        team.submit(SIMPLE)
    server.admin("variable", "remove", team.name, "AWS_ACCESS_KEY_ID", "--env")
    run = team.submit(SIMPLE)
    with pytest.raises(AssertionError):
        team.claim(run, "plan", abilities=())
    assert (team.status(run), "too old for workload identity" in team.log(run)) == ("errored", True)
    give(other := new_team(shared_server), TFC_WORKLOAD_IDENTITY_AUDIENCE="mine")
    with pytest.raises(AssertionError, match="no URL to issue tokens under"):
        other.submit(SIMPLE)
