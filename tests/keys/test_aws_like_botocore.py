"""tfkeep beside botocore, on which the AWS CLI is built: who signs, and where the calls go."""

import itertools
import json
import sys

import botocore.session
import pytest
from botocore.config import Config
from botocore.exceptions import EndpointResolutionError, EndpointVariantError
from harness.aws_user import BYSTANDER, ROLE, SSO_SESSION, WANTED
from harness.credential_sources import HUSH, Identity, from_now
from harness.processes import wait_until
from harness.proxy import Reply

pytestmark = pytest.mark.xdist_group("aws_like_botocore")

HOST, OF_SSO, OF_PROCESS = (Identity.named(name) for name in ("host", "sso", "process"))
PERMANENT = Identity.named("permanent", temporary=False)
KEYS, OTHER = WANTED.profile, BYSTANDER.profile
PROCESS = "credential_process = cat process.json\n"
ASSUMES = f"role_arn = {ROLE}\nsource_profile = base\n"
BASE = f"[profile base]\n{KEYS}"
WEB = f"role_arn = {ROLE}\nweb_identity_token_file = token\n"
WEB_VARIABLES = {"AWS_WEB_IDENTITY_TOKEN_FILE": "token", "AWS_ROLE_ARN": f"{ROLE}-web"}
CAPITALS = "".join(f"{name} = {value}\n" for name, value in WANTED.env.items())

# Each is ~/.aws/config, ~/.aws/credentials, and variables. A container's credentials are always on offer.
ALIKE = {
    "nothing": ("", "", {}),
    "capitals": ("", f"[default]\n{CAPITALS}", {}),
    "space": ("", f"[default]\n{OTHER}[my prod]\n{KEYS}", {"AWS_PROFILE": "my prod"}),
    "beside-a-space": ("", f"[default]\n{KEYS}[my prod]\n{OTHER}", {}),
    "quoted": (f'[profile "my prod"]\n{KEYS}', "", {"AWS_PROFILE": "my prod"}),
    "older-variable": ("", f"[default]\n{OTHER}[work]\n{KEYS}", {"AWS_DEFAULT_PROFILE": "work"}),
    "both-variables": ("", f"[work]\n{KEYS}", {"AWS_DEFAULT_PROFILE": "work", "AWS_PROFILE": "work"}),
    "profile-default": (f"[profile default]\n{KEYS}", "", {}),
    "case-of-a-name": ("", f"[Default]\n{OTHER}", {}),
    "no-prefix-in-config": (f"[work]\n{OTHER}[profile work]\noutput = json\n", "", {"AWS_PROFILE": "work"}),
    "prefix-in-credentials": ("", f"[profile default]\n{OTHER}", {}),
    "keys-from-one-file": (f"[default]\n{OTHER}", f"[default]\n{PERMANENT.profile}", {}),
    "security-token": ("", "[default]\n" + KEYS.replace("session", "security"), {}),
    "security-variable": ("", "", WANTED.env | {"AWS_SESSION_TOKEN": None, "AWS_SECURITY_TOKEN": WANTED.token}),
    "empty-variables": ("", f"[default]\n{KEYS}", {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}),
    "tilde": (f"[default]\n{KEYS}", "", {"AWS_CONFIG_FILE": "~/.aws/config"}),
    "process": (f"[default]\n{PROCESS}", "", {}),
    "process-in-credentials": ("", f"[default]\n{PROCESS}", {}),
    "keys-before-process": (f"[default]\n{PROCESS}", f"[default]\n{KEYS}", {}),
    "sso-before-process": (SSO_SESSION.replace("\n", f"\n{PROCESS}", 1), "", {}),
    "role-before-its-keys": (f"[default]\n{ASSUMES}{BASE}", f"[default]\n{OTHER}", {}),
    "role-in-credentials": (BASE, f"[default]\n{ASSUMES}", {}),
    "role-by-process": (f"[default]\n{ASSUMES}[profile base]\n{PROCESS}", "", {}),
    "role-by-sso": (f"[default]\n{ASSUMES}" + SSO_SESSION.replace("default", "profile base"), "", {}),
    "role-by-web": (f"[default]\n{ASSUMES}[profile base]\n{WEB}", "", {}),
    "source-keeps-its-keys": (f"[default]\n{ASSUMES}{BASE}role_arn = {ROLE}-not\nsource_profile = default\n", "", {}),
    "variables-before-role": (f"[default]\n{ASSUMES}{BASE}", "", BYSTANDER.env),
    "web-before-keys": ("", f"[default]\n{OTHER}", WEB_VARIABLES),
    "web-before-web": (f"[default]\n{WEB}", "", WEB_VARIABLES),
}

# botocore signs in each of these, but the SDK of the AWS provider would choose otherwise. The last is what we say.
IN_DISPUTE = {
    "two-variables": ("", f"[a]\n{KEYS}[b]\n{OTHER}", {"AWS_PROFILE": "a", "AWS_DEFAULT_PROFILE": "b"}, "differ"),
    "short-variables": ("", "", {"AWS_ACCESS_KEY": "AKIA", "AWS_SECRET_KEY": HUSH}, "Rename AWS_ACCESS_KEY"),
    "web-and-role": (f"[default]\n{ASSUMES}{BASE}", "", WEB_VARIABLES, "would use AWS_WEB_IDENTITY_TOKEN_FILE"),
    "web-with-two-roles": (f"[default]\n{WEB}", "", {"AWS_ROLE_ARN": f"{ROLE}-web"}, "would use AWS_ROLE_ARN"),
    "sso-and-keys": (SSO_SESSION, f"[default]\n{OTHER}", {}, "would use the sso_account_id"),
    "process-and-keys": (f"[default]\n{PROCESS}{OTHER}", "", {}, "would use the credential_process"),
    "source-and-keys": (f"[default]\nrole_arn = {ROLE}\ncredential_source = EcsContainer\n{OTHER}", "", {}, "its aws_"),
    "two-defaults": (f"[default]\n{OTHER}[profile default]\noutput = json\n", "", {}, "a second section"),
    "capital-default": ("", f"[DEFAULT]\n{OTHER}[default]\noutput = json\n", {}, "called DEFAULT"),
    "indented": ("", "[default]\noutput = json\n " + OTHER.replace("\n", "\n "), {}, "indented further"),
}


def set_up(user, config, credentials, variables):
    user.write("config", config)
    user.write("credentials", credentials)
    user.stack.write("token", f"{HUSH}-web")
    in_another_zone = {"Version": 1, "Expiration": from_now("%Y-%m-%dT%H:%M:%S.123456-02:00")}
    user.stack.write("process.json", json.dumps(OF_PROCESS.document("SessionToken") | in_another_zone))
    user.log_in("work", from_now(hours=1))
    user.serve_sso(f"{HUSH}-access", OF_SSO)
    user.serve_container(HOST.document())
    user.stack.machine.env |= user.container | {"AWS_DEFAULT_REGION": user.stack.machine.env["AWS_REGION"]} | variables


def signer_of(user, request):
    """A key's id, after the roles that were assumed with it."""
    for call in user.assumptions:
        if call.identity.signed(request):
            is_signed = "authorization" in call.request.headers
            return [call.form["RoleArn"], *(signer_of(user, call.request) if is_signed else ["a web identity"])]
    [known] = (one for one in (WANTED, BYSTANDER, HOST, OF_SSO, OF_PROCESS, PERMANENT) if one.signed(request))
    return [known.key_id]


def botocores_signer(user):
    script = "import botocore.session as s; s.Session().create_client('kms').list_keys()"
    user.stack.call(sys.executable, "-c", script)
    return signer_of(user, user.kms_requests.pop())


@pytest.mark.parametrize("name", ALIKE)
def test_we_sign_as_botocore_does(user, name):
    set_up(user, *ALIKE[name])
    theirs = botocores_signer(user)
    user.create_state()
    assert [signer_of(user, request) for request in user.kms_requests] == [theirs] * 2


@pytest.mark.parametrize("name", IN_DISPUTE)
def test_we_stop_where_the_tools_disagree(user, name):
    *settings, saying = IN_DISPUTE[name]
    set_up(user, *settings)
    assert botocores_signer(user)
    user.is_refused(saying)


SERVICES = "services = mine\n[services mine]\nkms =\n  endpoint_url = https://services.invalid\n"
OF_PROFILE = "endpoint_url = https://profile.invalid\n"
ROUTES = {
    "services": (OF_PROFILE + SERVICES, {}),
    "another-service": (OF_PROFILE + SERVICES.replace("kms", "s3"), {}),
    "variable": (SERVICES, {"AWS_ENDPOINT_URL": "https://variable.invalid"}),
    "own-variable": ("", {"AWS_ENDPOINT_URL": "https://variable.invalid", "AWS_ENDPOINT_URL_KMS": "https://a.invalid"}),
    "ignored": (f"ignore_configured_endpoint_urls = true\n{SERVICES}", {"AWS_ENDPOINT_URL": "https://a.invalid"}),
    "fips": ("", {"AWS_USE_FIPS_ENDPOINT": "TRUE"}),
    "fips-turned-off": ("use_fips_endpoint = true\n", {"AWS_USE_FIPS_ENDPOINT": "false"}),
    "dual-stack": ("use_dualstack_endpoint = true\n", {}),
}


@pytest.mark.parametrize("name", ROUTES)
def test_we_call_the_host_that_botocore_does(user, name):
    """Each asks a proxy for a tunnel, and is refused."""
    profile, variables = ROUTES[name]
    user.write("config", f"[default]\nregion = us-east-1\n{KEYS}{profile}")
    user.proxy.hook = lambda _: Reply(403)
    env = {"AWS_ENDPOINT_URL": None, "https_proxy": user.proxy.url, "AWS_MAX_ATTEMPTS": 1} | variables
    script = "import botocore.session as s; s.Session().create_client('kms').list_keys()"
    user.stack.call(sys.executable, "-c", script, code=1, **env)
    theirs = user.proxy.requests.pop().path
    user.stack.start("trust", "--new", **env)
    wait_until(lambda: user.proxy.requests, "a request")
    assert user.proxy.requests[0].path == theirs


@pytest.mark.parametrize(
    ("profile", "saying"), [("services = absent", "[services absent]"), ("use_fips_endpoint = yes", "true or false")]
)
def test_a_setting_that_cannot_take_effect_is_refused(user, profile, saying):
    user.write("config", f"[default]\n{KEYS}{profile}\n")
    user.is_refused(saying)


REGIONS = ("eu-west-1", "cn-north-1", "us-gov-west-1", "us-gov-east-1", "eusc-de-east-1", "us-iso-east-1")
REGIONS += ("us-isob-east-1", "eu-isoe-west-1", "us-isof-south-1")
OPERATIONS = {
    "s3": "ListBuckets",
    "kms": "ListKeys",
    "dynamodb": "ListTables",
    "ec2": "DescribeInstances",
    "sts": "AssumeRole",
    "sso": "GetRoleCredentials",
    "sso-oidc": "CreateToken",
    "signin": "CreateOAuth2Token",
}


def test_every_standard_endpoint_is_botocores(stack):
    session, rows = botocore.session.Session(), []
    session.set_credentials("none", "none")
    session.set_config_variable("config_file", "/dev/null")
    for service, region, fips, dual in itertools.product(OPERATIONS, REGIONS, (False, True), (False, True)):
        config = Config(use_fips_endpoint=fips, use_dualstack_endpoint=dual, ignore_configured_endpoint_urls=True)
        try:
            client = session.create_client(service, region, config=config)
            operation = client.meta.service_model.operation_model(OPERATIONS[service])
            url = client._ruleset_resolver.construct_endpoint(operation, {}, {}).url
        except EndpointResolutionError, EndpointVariantError:
            continue  # AWS has none.
        rows.append([service.replace("-", "_"), region, fips, dual, url])
    assert len(rows) > 200
    stack.write("endpoints.json", json.dumps(rows))
    ran = stack.call("unit_tests", "--gtest_filter=Endpoints.*", TFKEEP_TEST_ENDPOINTS="endpoints.json")
    assert "[  PASSED  ] 1 test." in ran.out
