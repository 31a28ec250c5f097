"""modules/workload-identity-aws: the inputs that it refuses, what it creates, and whom its roles trust."""

import json
import re
from dataclasses import dataclass
from itertools import product

import boto3
import pytest
from harness import iam_policies
from harness.iam_account import ACCOUNT
from harness.iam_policies import Call, Role, statements_for
from harness.machine import APPLY, Machine, Stack
from harness.mock_aws import REGION, mock_aws_for
from harness.modules import copy_modules, outputs_of, refusal_of

MODULE = "workload-identity-aws"
HOST = "tfkeep.example.com"
HOSTED = "keys.example.com/tfkeep/Prod"
AUDIENCE = "aws.workload.identity"
ENGINES = ("terraform", "tofu")
PHASES = ("plan", "apply")
REQUIRED = {"name": "runs", "issuer": f"https://{HOST}", "organization": "acme", "workspaces": ["app"]}


@pytest.mark.parametrize(
    ("variable", "value", "saying"),
    [
        ("name", "a b", "The name takes"),
        ("name", "x" * 59, "The name takes"),
        ("issuer", f"http://{HOST}", "The issuer is"),
        ("issuer", f"https://{HOST}:8443", "The issuer is"),
        ("issuer", f"https://{HOST}/", "The issuer is"),
        ("issuer", f"https://{HOST}/a?b", "The issuer is"),
        ("issuer", f"https://{HOST}/{'x' * 255}", "The issuer is"),
        ("audience", "", "The audience takes"),
        ("audience", "${aws:username}", "The audience takes"),
        ("existing_provider", {"arn": f"arn:aws:iam::{ACCOUNT}:role/a"}, "A provider's ARN"),
        ("existing_provider", {"arn": None}, "A provider's ARN"),
        ("organization", "", "one exact name"),
        ("organization", "*", "one exact name"),
        ("organization", "acme*", "one exact name"),
        ("organization", "acm?", "one exact name"),
        ("organization", "acme:project:a", "one exact name"),
        ("organization", "${aws:username}", "one exact name"),
        ("projects", [], "at least one project"),
        ("projects", ["web "], "A project takes"),
        ("projects", ["*:workspace:*"], "A project takes"),
        ("projects", ["we?"], "A project takes"),
        ("projects", ["${aws:username}"], "A project takes"),
        ("workspaces", [], "at least one workspace"),
        ("workspaces", [""], "A workspace takes"),
        ("workspaces", [None], "A workspace takes"),
        ("workspaces", ["app", "app:run_phase:*"], "A workspace takes"),
        ("workspaces", ["ap?"], "A workspace takes"),
        ("workspaces", ["${aws:username}"], "A workspace takes"),
        *((f"{phase}_policy_arns", {"a": "ReadOnlyAccess"}, "A policy's ARN") for phase in PHASES),
        *((f"{phase}_policies", {"a b": '{"Statement": []}'}, "A policy's name") for phase in PHASES),
        *((f"{phase}_policies", {"a": text}, "with a Statement") for phase in PHASES for text in ("{", "{}")),
        ("permissions_boundary", "boundary", "A policy's ARN"),
        ("max_session_duration", 3599, "from 3600 to 43200"),
        ("max_session_duration", 43201, "from 3600 to 43200"),
        ("max_session_duration", 3600.5, "from 3600 to 43200"),
    ],
)
def test_a_bad_input_is_refused(machine, variable, value, saying):
    assert saying in refusal_of(machine, MODULE, REQUIRED | {variable: value})


def policy(action, resource="*"):
    return {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": action, "Resource": resource}]}


def provider_arn(name):
    return f"arn:aws:iam::{ACCOUNT}:oidc-provider/{name}"


def policy_arn(name):
    return f"arn:aws:iam::{ACCOUNT}:policy/{name}"


# The provider's ARN, the policies' ARNs and one policy's text are unknown when the first plan is made.
CALLS = {
    "least": {},
    "widest": {"existing_provider": {"arn": "${module.least.provider_arn}"}, "projects": ["*"], "workspaces": ["*"]},
    "full": {
        "issuer": f"https://{HOSTED}",
        "audience": "other.audience",
        "projects": ["Default Project", "team *"],
        "workspaces": ["app", "*-prod"],
        **{f"{phase}_policy_arns": {"own": f"${{aws_iam_policy.{phase}.arn}}"} for phase in PHASES},
        "plan_policies": {"inline": json.dumps(policy("sqs:ListQueues"))},
        "apply_policies": {"inline": json.dumps(policy("iam:GetPolicy", "${aws_iam_policy.apply.arn}"))},
        "permissions_boundary": "${aws_iam_policy.boundary.arn}",
        "max_session_duration": 7200,
        "tags": {"team": "platform"},
    },
}


def module_call(name, inputs):
    return {"source": f"./modules/{MODULE}", **REQUIRED, "name": name, **inputs}


def initialised(machine, folder, configuration):
    stack = machine.stack(folder, main=None)
    stack.write("main.tf.json", json.dumps(configuration))
    copy_modules(stack)
    stack.bare("init")
    return stack


@dataclass
class Applied:
    """`outputs` are by the keys of CALLS."""

    stack: Stack
    outputs: dict
    iam: object

    def role(self, call, phase):
        return self.iam.get_role(RoleName=f"{call}-{phase}")["Role"]

    def trusted(self, call, phase, subjects, issuer=HOST, audience=AUDIENCE):
        """Those of the subjects that may assume the role. The model has no federated principals, so they go here."""
        role = self.role(call, phase)
        [statement] = role["AssumeRolePolicyDocument"]["Statement"]
        if statement.pop("Principal") != {"Federated": provider_arn(issuer)}:
            return set()
        assert statement["Effect"] == "Allow"
        model = Role(role["Arn"], [statement | {"Resource": role["Arn"]}])

        def call_by(subject):
            claims = ((f"{issuer}:aud", audience), (f"{issuer}:sub", subject))
            return Call("sts:AssumeRoleWithWebIdentity", role["Arn"], claims)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(iam_policies, "_KNOWN_KEYS", re.compile(rf"{re.escape(issuer)}:(aud|sub)"))
            return {subject for subject in subjects if statements_for(model, call_by(subject))}


@pytest.fixture(
    scope="module",
    params=[pytest.param(engine, marks=pytest.mark.xdist_group(f"workload_identity_{engine}")) for engine in ENGINES],
)
def applied(request, tmp_path_factory, cli_config):
    machine = Machine(tmp_path_factory.mktemp(MODULE), cli_config, request.param)
    managed = {name: {"name": name, "policy": json.dumps(policy("s3:ListBucket"))} for name in (*PHASES, "boundary")}
    configuration = {
        "resource": {"aws_iam_policy": managed},
        "module": {name: module_call(name, inputs) for name, inputs in CALLS.items()},
        "output": {name: {"value": f"${{module.{name}}}"} for name in CALLS},
    }
    with mock_aws_for(machine) as address:
        stack = initialised(machine, "roles", configuration)
        stack.bare(*APPLY)
        session = boto3.Session(aws_access_key_id="test", aws_secret_access_key="test", region_name=REGION)
        yield Applied(stack, outputs_of(stack), session.client("iam", endpoint_url=address))


def subjects(organizations, projects, workspaces, phases):
    return {
        "organization:{}:project:{}:workspace:{}:run_phase:{}".format(*names)
        for names in product(organizations, projects, workspaces, phases)
    }


# Some names are the subject's own words, which a pattern that strayed from its field could take for its fixed parts.
PROJECTS = ("Default Project", "default project", "team a", "teams", "acme", "workspace")
WORKSPACES = ("app", "app2", "db-prod", "db-prod2", "run_phase", "plan", "apply")
EVERYONE = subjects(("acme", "acme2", "not-acme", "Acme", "organization"), PROJECTS, WORKSPACES, PHASES)


@pytest.mark.parametrize("phase", PHASES)
def test_a_role_trusts_only_its_phase_of_the_named_workspace(applied, phase):
    assert applied.trusted("least", phase, EVERYONE) == subjects(["acme"], ["Default Project"], ["app"], [phase])


@pytest.mark.parametrize("phase", PHASES)
def test_the_widest_patterns_reach_neither_another_organization_nor_the_other_phase(applied, phase):
    assert applied.trusted("widest", phase, EVERYONE) == subjects(["acme"], PROJECTS, WORKSPACES, [phase])


@pytest.mark.parametrize("phase", PHASES)
def test_each_matching_workspace_is_trusted_in_each_matching_project(applied, phase):
    expected = subjects(["acme"], ["Default Project", "team a"], ["app", "db-prod"], [phase])
    assert applied.trusted("full", phase, EVERYONE, HOSTED, "other.audience") == expected


@pytest.mark.parametrize("phase", PHASES)
def test_another_audience_or_issuer_is_not_trusted(applied, phase):
    assert not applied.trusted("widest", phase, EVERYONE, audience="other.audience")
    assert not applied.trusted("widest", phase, EVERYONE, issuer=HOSTED)
    assert not applied.trusted("full", phase, EVERYONE, issuer=HOSTED)


@pytest.mark.parametrize("phase", PHASES)
def test_a_role_has_no_rights_by_default(applied, phase):
    assert applied.iam.list_attached_role_policies(RoleName=f"least-{phase}")["AttachedPolicies"] == []
    assert applied.iam.list_role_policies(RoleName=f"least-{phase}")["PolicyNames"] == []
    assert applied.role("least", phase)["MaxSessionDuration"] == 3600


@pytest.mark.parametrize(
    ("phase", "inline"), [("plan", policy("sqs:ListQueues")), ("apply", policy("iam:GetPolicy", policy_arn("apply")))]
)
def test_a_role_has_its_own_policies_and_the_shared_settings(applied, phase, inline):
    iam, name, role = applied.iam, f"full-{phase}", applied.role("full", phase)
    [attached] = iam.list_attached_role_policies(RoleName=name)["AttachedPolicies"]
    assert attached["PolicyArn"] == policy_arn(phase)
    assert iam.list_role_policies(RoleName=name)["PolicyNames"] == ["inline"]
    assert iam.get_role_policy(RoleName=name, PolicyName="inline")["PolicyDocument"] == inline
    assert role["PermissionsBoundary"]["PermissionsBoundaryArn"] == policy_arn("boundary")
    assert role["MaxSessionDuration"] == 7200
    assert role["Tags"] == [{"Key": "team", "Value": "platform"}]


def test_each_issuer_has_one_provider(applied):
    listed = applied.iam.list_open_id_connect_providers()["OpenIDConnectProviderList"]
    assert sorted(each["Arn"] for each in listed) == [provider_arn(HOSTED), provider_arn(HOST)]
    assert applied.outputs["widest"]["provider_arn"] == applied.outputs["least"]["provider_arn"] == provider_arn(HOST)
    hosted = applied.iam.get_open_id_connect_provider(OpenIDConnectProviderArn=provider_arn(HOSTED))
    assert hosted["ClientIDList"] == ["other.audience"]
    assert hosted["Tags"] == [{"Key": "team", "Value": "platform"}]


@pytest.mark.parametrize(
    ("call", "further"), [("least", {}), ("full", {"TFC_AWS_WORKLOAD_IDENTITY_AUDIENCE": "other.audience"})]
)
def test_the_outputs_name_each_phases_role(applied, call, further):
    outputs = applied.outputs[call]
    plan, apply = (applied.role(call, phase)["Arn"] for phase in PHASES)
    assert (outputs["plan_role_arn"], outputs["apply_role_arn"]) == (plan, apply)
    expected = {"TFC_AWS_PROVIDER_AUTH": "true", "TFC_AWS_PLAN_ROLE_ARN": plan, "TFC_AWS_APPLY_ROLE_ARN": apply}
    assert outputs["environment_variables"] == expected | further


def test_a_second_plan_changes_nothing(applied):
    applied.stack.bare("plan", "-detailed-exitcode", "-input=false")


def test_an_existing_provider_must_fit_the_issuer_and_the_audience(applied):
    calls = {
        "issuer": module_call("issuer", {"existing_provider": {"arn": provider_arn(HOSTED)}}),
        "audience": module_call("audience", {"existing_provider": {"arn": provider_arn(HOST)}, "audience": "absent"}),
    }
    stack = initialised(applied.stack.machine, "misfits", {"module": calls})
    errors = " ".join(stack.bare("plan", "-no-color", "-input=false", code=1).err.split())
    assert "is for another issuer" in errors
    assert "does not accept the audience absent" in errors
