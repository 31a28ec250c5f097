"""Each source of AWS credentials, judged by who signed the calls to KMS that create a state."""

import base64
import hashlib
import json
import textwrap

import pytest
from botocore.credentials import AssumeRoleCredentialFetcher
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, utils
from harness.aws_user import (
    BYSTANDER,
    ROLE,
    SSO_CLIENT,
    SSO_LEGACY,
    SSO_PORTAL,
    SSO_ROLE,
    SSO_SESSION,
    START_URL,
    WANTED,
)
from harness.credential_sources import HUSH, Identity, as_json, from_now
from harness.mock_aws import REGION
from harness.proxy import Reply

pytestmark = pytest.mark.xdist_group("aws_credentials")


@pytest.mark.parametrize("temporary", [False, True], ids=["permanent", "temporary"])
def test_variables_come_before_a_profile(user, temporary):
    identity = Identity.named("wanted", temporary)
    user.write("credentials", f"[work]\n{BYSTANDER.profile}")
    user.is_known_as(identity, AWS_PROFILE="work", **identity.env)


@pytest.mark.parametrize(("mark", "newline"), [("", "\n"), ("", "\r\n"), ("\ufeff", "\r\n")], ids=["lf", "crlf", "bom"])
def test_a_profile_gives_keys_and_a_region(user, mark, newline):
    user.write("credentials", f"{mark}[work]\n{WANTED.profile}[default]\n{BYSTANDER.profile}".replace("\n", newline))
    user.write("config", f"{mark}[profile work]\nregion = {REGION}\n".replace("\n", newline))
    user.is_known_as(WANTED, AWS_PROFILE="work", AWS_REGION=None)


def test_the_default_profile_comes_before_the_container(user):
    user.write("config", f"[default]\n{WANTED.profile}")
    user.serve_container(BYSTANDER.document())
    user.is_known_as(WANTED, **user.container)


def test_the_files_may_be_elsewhere_and_credentials_win_over_config(user):
    config = user.write("one", f"[default]\nregion = {REGION}\n{BYSTANDER.profile}")
    credentials = user.write("two", f"[default]\n{WANTED.profile}")
    user.is_known_as(WANTED, AWS_CONFIG_FILE=config, AWS_SHARED_CREDENTIALS_FILE=credentials, AWS_REGION=None)


def test_a_profile_in_the_address_comes_before_variables(user):
    user.write("credentials", f"[work]\n{WANTED.profile}[other]\n{BYSTANDER.profile}")
    user.is_known_as(WANTED, TFKEEP_KEYS=f"{user.key}?profile=work", AWS_PROFILE="other", **BYSTANDER.env)


def test_a_role_is_assumed_by_its_source_profile(user):
    settings = "external_id = a+b=c/d\nrole_session_name = nightly\nduration_seconds = 1800\n"
    user.write("config", f"[default]\nrole_arn = {ROLE}\nsource_profile = base\n{settings}")
    user.write("credentials", f"[base]\n{WANTED.profile}")
    (call,) = user.assumes()
    assert WANTED.signed(call.request)
    assert call.form == {
        "Version": "2011-06-15",
        "Action": "AssumeRole",
        "RoleArn": ROLE,
        "RoleSessionName": "nightly",
        "ExternalId": "a+b=c/d",
        "DurationSeconds": "1800",
    }


def test_roles_are_chained(user):
    middle = f"[profile middle]\nrole_arn = {ROLE}-middle\nsource_profile = base\n[profile base]\n{WANTED.profile}"
    user.write("config", f"[default]\nrole_arn = {ROLE}\nsource_profile = middle\n{middle}")
    first, second = user.assumes()
    assert [first.form["RoleArn"], second.form["RoleArn"]] == [f"{ROLE}-middle", ROLE]
    assert WANTED.signed(first.request)
    assert first.identity.signed(second.request)


def test_a_profile_may_be_its_own_source(user):
    user.write("config", f"[default]\nrole_arn = {ROLE}\nsource_profile = default\n{WANTED.profile}")
    (call,) = user.assumes()
    assert WANTED.signed(call.request)


def test_a_role_is_assumed_from_the_environment(user):
    user.write("config", f"[profile work]\nrole_arn = {ROLE}\ncredential_source = Environment\n")
    (call,) = user.assumes(TFKEEP_KEYS=f"{user.key}?profile=work", **WANTED.env)
    assert WANTED.signed(call.request)


def test_a_role_is_assumed_from_the_container(user):
    user.write("config", f"[default]\nrole_arn = {ROLE}\ncredential_source = EcsContainer\n")
    user.serve_container(WANTED.document())
    (call,) = user.assumes(**user.container)
    assert WANTED.signed(call.request)


@pytest.mark.parametrize("named_in", ["variables", "profile"])
def test_a_web_identity_is_exchanged_unsigned(user, named_in):
    token = user.write("token", f"{HUSH}.web+identity\n")
    env = {"AWS_WEB_IDENTITY_TOKEN_FILE": token, "AWS_ROLE_ARN": ROLE}
    if named_in == "profile":
        user.write("config", f"[default]\nrole_arn = {ROLE}\nweb_identity_token_file = {token}\n")
    (call,) = user.assumes(**(env if named_in == "variables" else {}))
    assert (call.form["Action"], call.form["RoleArn"]) == ("AssumeRoleWithWebIdentity", ROLE)
    assert call.form["WebIdentityToken"] == f"{HUSH}.web+identity"
    assert "authorization" not in call.request.headers


@pytest.mark.parametrize(
    ("config", "name", "zone"),
    [(SSO_SESSION, "work", "Z"), *((SSO_LEGACY, START_URL, zone) for zone in ("Z", "UTC", ".123456+00:00"))],
    ids=["sso-session", "legacy", "legacy-utc", "legacy-offset"],
)
def test_a_cached_sso_login_gives_the_role(user, config, name, zone):
    user.write("config", config)
    user.log_in(name, from_now(f"%Y-%m-%dT%H:%M:%S{zone}", hours=1))
    user.serve_sso(f"{HUSH}-access", WANTED)
    user.is_known_as(WANTED)


def test_an_sso_token_is_refreshed_once_and_written_back_privately(user):
    user.write("config", SSO_SESSION)
    cache = user.log_in("work", from_now(hours=-1), startUrl=START_URL, **SSO_CLIENT)
    user.routes["/oidc/token"] = lambda _: as_json(accessToken=f"{HUSH}-new", refreshToken="next", expiresIn=3600)
    user.serve_sso(f"{HUSH}-new", WANTED)
    user.is_known_as(WANTED)
    user.stack.run("keys", "list")

    (refresh,) = (request for request in user.proxy.requests if request.path == "/oidc/token")
    assert json.loads(refresh.body) == SSO_CLIENT | {"grantType": "refresh_token"}
    written = json.loads(cache.read_text())
    assert (written["accessToken"], written["refreshToken"], written["startUrl"]) == (f"{HUSH}-new", "next", START_URL)
    assert cache.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("fault", ["never", "expired", "refresh-refused", "revoked", "damaged"])
def test_an_unusable_sso_login_says_to_log_in(user, fault):
    user.write("config", SSO_SESSION)
    user.serve_sso("another" if fault == "revoked" else f"{HUSH}-access", WANTED)
    user.routes["/oidc/token"] = lambda _: as_json(400, error="invalid_grant")
    if fault != "never":
        client = SSO_CLIENT if fault == "refresh-refused" else {}
        cache = user.log_in("work", from_now(hours=1 if fault in ("revoked", "damaged") else -1), **client)
        if fault == "damaged":
            cache.write_text(cache.read_text()[:-1])
    user.is_refused("aws sso login --profile default")


MFA = f"[default]\nrole_arn = {ROLE}\nsource_profile = base\nmfa_serial = device\nduration_seconds = 900\n"


def test_one_mfa_code_serves_the_store_and_the_key_and_nothing_is_cached(user, aws):
    user.write("config", f"{MFA}[profile base]\n{BYSTANDER.profile}")
    store = {"TFKEEP_STORE": aws.new_bucket(), "AWS_ENDPOINT_URL_S3": aws.url}
    job = user.stack.start("trust", "--new", terminal=True, **store)
    job.expect("MFA code for device")
    job.type("123 456\n" * 2)
    assert job.finish() == 0, job.output
    (call,) = user.assumptions
    assert (call.form["SerialNumber"], call.form["TokenCode"]) == ("device", "123456")
    user.assert_signers(call.identity, call.identity)
    assert [file.name for file in (user.stack.machine.home / ".aws").iterdir()] == ["config"]


def test_an_mfa_session_that_the_cli_has_cached_needs_no_code_until_it_ends(user):
    user.write("config", f"{MFA}[profile base]\n{BYSTANDER.profile}")
    as_cli = AssumeRoleCredentialFetcher(None, None, ROLE, {"SerialNumber": "device", "DurationSeconds": 900})
    cache = f"cli/cache/{as_cli._create_cache_key()}.json"
    user.write(cache, json.dumps({"Credentials": WANTED.document("SessionToken", minutes=-1)}))
    user.is_refused("needs an MFA code", "aws sts get-caller-identity")
    user.write(cache, json.dumps({"Credentials": WANTED.document("SessionToken")}))
    user.is_known_as(WANTED)


def as_login(identity):
    return {"accessKeyId": identity.key_id, "secretAccessKey": identity.secret, "sessionToken": identity.token}


def log_in_to_console(user, identity, minutes):
    """Leaves what `aws login` does. Gives the file, and the public key that the session is bound to."""
    key = ec.generate_private_key(ec.SECP256R1())
    form = (serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption())
    cache = {"clientId": "client", "refreshToken": f"{HUSH}-refresh", "dpopKey": key.private_bytes(*form).decode()}
    cache["accessToken"] = as_login(identity) | {"accountId": "1", "expiresAt": from_now(minutes=minutes)}
    user.write("config", "[default]\nlogin_session = session\n")
    return user.write(f"login/cache/{hashlib.sha256(b'session').hexdigest()}.json", json.dumps(cache)), key.public_key()


def test_a_console_login_is_renewed_with_a_proof_of_its_key_and_written_back(user):
    cache, key = log_in_to_console(user, BYSTANDER, minutes=-1)
    user.routes["/v1/token"] = lambda _: as_json(accessToken=as_login(WANTED), expiresIn=900, refreshToken="next")
    user.is_known_as(WANTED)
    user.stack.run("keys", "list")

    (renewal,) = (request for request in user.proxy.requests if request.path == "/v1/token")
    asked = {"grantType": "refresh_token", "clientId": "client", "refreshToken": f"{HUSH}-refresh"}
    assert json.loads(renewal.body) == asked
    proof = renewal.headers["dpop"]
    header, claims, signature = (base64.urlsafe_b64decode(part + "==") for part in proof.split("."))
    halves = utils.encode_dss_signature(int.from_bytes(signature[:32]), int.from_bytes(signature[32:]))
    key.verify(halves, proof.rpartition(".")[0].encode(), ec.ECDSA(hashes.SHA256()))
    point = [int.from_bytes(base64.urlsafe_b64decode(json.loads(header)["jwk"][name] + "=")) for name in "xy"]
    assert point == [key.public_numbers().x, key.public_numbers().y]
    assert json.loads(claims)["htu"] == f"{user.proxy.url}/v1/token"
    written = json.loads(cache.read_text())
    assert (written["refreshToken"], written["accessToken"]["accountId"]) == ("next", "1")


def test_a_console_login_that_has_ended_says_to_log_in(user):
    log_in_to_console(user, WANTED, minutes=-1)
    user.routes["/v1/token"] = lambda _: as_json(401, error="TOKEN_EXPIRED", message="It has expired")
    user.is_refused("It has expired", "aws login --profile default")


def use_process(user, script):
    program = user.write("a helper", script)
    user.write("config", f'[profile work]\ncredential_process = sh "{program}" argument\n')
    user.stack.machine.env["AWS_PROFILE"] = "work"


def test_a_credential_process_is_run_once_with_its_arguments(user):
    document = json.dumps({"Version": 1} | WANTED.document("SessionToken"))
    use_process(user, f"echo \"$@\" >> calls; echo '{document}'")
    user.is_known_as(WANTED)
    assert (user.stack / "calls").read_text() == "argument\n"


def test_a_credential_process_can_ask_at_a_terminal_and_never_reads_what_is_piped(user):
    document = json.dumps({"Version": 1} | WANTED.document("SessionToken"))
    use_process(user, f"echo 'Your code?' >&2; read code && echo '{document}'")
    assert "Your code?" in user.stack.run("trust", "--new", stdin=b"not for it\n", code=1).err
    job = user.stack.start("trust", "--new", terminal=True)
    job.expect("Your code?")
    job.type("1234\n")
    assert job.finish() == 0, job.output
    user.assert_signers(WANTED, WANTED)


def test_a_credential_process_may_give_permanent_keys(user):
    identity = Identity.named("wanted", temporary=False)
    document = json.dumps({"Version": 1, "AccessKeyId": identity.key_id, "SecretAccessKey": identity.secret})
    use_process(user, f"echo '{document}'")
    user.is_known_as(identity)


@pytest.mark.parametrize(
    "script",
    [
        f"echo '{json.dumps({'Version': 1} | WANTED.document('SessionToken'))}'; exit 3",
        f"echo {HUSH}",
        f"echo '{json.dumps({'Version': 1, 'SecretAccessKey': HUSH})}'",
        "true",
    ],
    ids=["fails", "not-json", "no-key-id", "silent"],
)
def test_a_broken_credential_process_is_an_error(user, script):
    use_process(user, script)
    user.is_refused('the profile "work"')


@pytest.mark.parametrize("authorization", [None, "TOKEN", "TOKEN_FILE"])
def test_the_container_gives_credentials(user, authorization):
    token = f"{HUSH}-container"
    values = {"TOKEN": token, "TOKEN_FILE": user.write("token", token)}
    env = {f"AWS_CONTAINER_AUTHORIZATION_{authorization}": values[authorization]} if authorization else {}
    user.serve_container(WANTED.document(), authorization=authorization and token)
    user.is_known_as(WANTED, **user.container, **env)


@pytest.mark.parametrize("reply", [Reply(403), as_json(SecretAccessKey=HUSH)], ids=["refuses", "incomplete"])
def test_a_broken_container_endpoint_is_an_error(user, reply):
    user.routes["/container"] = lambda _: reply
    user.is_refused("from the container")


def test_instance_metadata_is_asked_with_a_session_token(user):
    user.serve_instance(WANTED)
    user.is_known_as(WANTED, **user.instance)
    assert (user.proxy.requests[0].method, user.proxy.requests[0].path) == ("PUT", "/latest/api/token")


def test_a_role_is_assumed_from_instance_metadata(user):
    user.write("config", f"[default]\nrole_arn = {ROLE}\ncredential_source = Ec2InstanceMetadata\n")
    user.serve_instance(WANTED)
    (call,) = user.assumes(**user.instance)
    assert WANTED.signed(call.request)


def test_with_no_source_the_error_names_them_and_nothing_is_asked(user):
    user.serve_instance(BYSTANDER)
    env = {"AWS_EC2_METADATA_SERVICE_ENDPOINT": user.proxy.url, "AWS_CONTAINER_CREDENTIALS_FULL_URI": None}
    user.is_refused("instance metadata is disabled", "AWS_PROFILE", **env)
    assert user.proxy.requests == []


def test_credentials_about_to_expire_are_renewed(user):
    first = Identity.named("first")
    user.serve_container(first.document(minutes=4), WANTED.document())
    user.create_state(**user.container)
    user.assert_signers(first, WANTED)


def test_credentials_that_cannot_be_renewed_serve_until_they_expire(user):
    user.serve_container(WANTED.document(minutes=4), {})
    user.is_known_as(WANTED, **user.container)
    assert [request.path for request in user.proxy.requests].count("/container") > 1


def test_credentials_that_the_service_calls_expired_are_renewed(user):
    first = Identity.named("first")
    user.serve_container(first.document(), WANTED.document())
    expired = Reply(400, b'{"__type": "ExpiredTokenException"}')
    user.routes["kms"] = lambda request: expired if first.signed(request) else request.forward()
    user.create_state(**user.container)
    user.assert_signers(first, WANTED, WANTED)


@pytest.mark.parametrize(
    ("env", "saying"),
    [
        ({"AWS_ACCESS_KEY_ID": "AKIAHALF"}, "no secret access key"),
        ({"AWS_SECRET_ACCESS_KEY": HUSH}, "AWS_ACCESS_KEY_ID is not set"),
        ({"AWS_PROFILE": "absent"}, 'no AWS profile "absent"'),
        ({"AWS_WEB_IDENTITY_TOKEN_FILE": "absent", "AWS_ROLE_ARN": ROLE}, "web identity token"),
        ({"AWS_WEB_IDENTITY_TOKEN_FILE": "main.tf"}, "AWS_ROLE_ARN"),
    ],
    ids=["no-secret", "no-key-id", "no-profile", "no-token", "no-role"],
)
def test_broken_variables_never_lead_to_another_identity(user, env, saying):
    user.write("credentials", f"[default]\n{BYSTANDER.profile}")
    user.is_refused(saying, **env)


BROKEN_PROFILES = {
    "no-secret": ("aws_access_key_id = AKIAHALF", "no secret access key"),
    "no-key-id": (f"aws_secret_access_key = {HUSH}", "no complete credentials"),
    "no-source": (f"role_arn = {ROLE}", "needs a source_profile"),
    "no-role": ("source_profile = base", "no complete credentials"),
    "no-role-for-token": ("web_identity_token_file = main.tf", "no complete credentials"),
    "absent-source": (f"role_arn = {ROLE}\nsource_profile = absent", '"absent"'),
    "circle": (f"role_arn = {ROLE}\nsource_profile = default", "circle"),
    "sso-without-account": (f"{SSO_PORTAL}sso_role_name = Ops", "no complete credentials"),
    "sso-without-session": (f"{SSO_ROLE}sso_session = absent", "incomplete"),
    "mfa": (f"role_arn = {ROLE}\nsource_profile = base\nmfa_serial = device", "needs an MFA code"),
    "login": ("login_session = session", "aws login --profile default"),
}


@pytest.mark.parametrize("fault", BROKEN_PROFILES)
def test_a_broken_profile_never_leads_to_another_identity(user, fault):
    profile, saying = BROKEN_PROFILES[fault]
    user.write("config", f"[default]\n{profile}\n[profile base]\n{BYSTANDER.profile}")
    user.is_refused(saying)


@pytest.mark.parametrize("line", [f"aws_secret_access_key {HUSH}", f"aws_session_token {HUSH}==", f"={HUSH}", "[work"])
def test_a_malformed_line_is_named_and_not_quoted(user, line):
    file = user.write("credentials", f"[default]\n{line}\n")
    user.is_refused(f"line 2 of {file}")


def test_a_profiles_settings_may_all_be_indented(user):
    user.write("credentials", f"[default]\n{textwrap.indent(WANTED.profile, '  ')}")
    user.is_known_as(WANTED)


def test_a_profile_may_have_colons_comments_and_nested_settings(user):
    keys = WANTED.profile.replace(" =", ":")
    user.write("config", f"# a note\n\n[default] ; another\ns3 =\n  max_bandwidth = 1MB/s\n; a third\n{keys}")
    user.is_known_as(WANTED)


def test_a_refused_role_does_not_leave_its_source_to_sign(user):
    user.write("config", f"[default]\nrole_arn = {ROLE}\nsource_profile = base\n[profile base]\n{BYSTANDER.profile}")
    user.routes["sts"] = lambda _: Reply(
        403, b"<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>"
    )
    user.is_refused(ROLE, "AccessDenied")
