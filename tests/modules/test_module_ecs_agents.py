"""modules/ecs-agents: the inputs that it refuses, and what it creates."""

import json
import zipfile

import pytest
from harness.agents import Agent, Team
from harness.ecs import calls_to_start, container_of, definition_of, launch_of
from harness.iam_account import Account
from harness.iam_calls import call_in, key_call
from harness.machine import APPLY
from harness.modules import MODULES, RecordingAws, body_of, copy_modules, outputs_of, refusal_of

LEAST = {
    "name": "a",
    "hcp_terraform_org_name": "o",
    "tfe_agent_token": "t",
    "vpc_id": "vpc-1",
    "subnet_ids": ["subnet-1"],
}
TFKEEP = {"agent_kind": "tfkeep", "agent_image": "team/tfkeep:1", "hcp_terraform_address": "https://127.0.0.1:8443"}
CERTIFICATE = "-----BEGIN CERTIFICATE-----"
TOKEN_VARIABLE = {"token": {"type": "string", "ephemeral": True}}


def variables(*names):
    return {"extra_env_vars": [{"name": name, "value": "x"} for name in names]}


@pytest.mark.parametrize(
    ("inputs", "saying"),
    [
        ({"name": "x" * 44}, "The name takes"),
        ({"hcp_terraform_org_name": "a/b"}, "organization's name takes"),
        ({"hcp_terraform_address": "http://127.0.0.1"}, "https://HOST:PORT"),
        ({"hcp_terraform_address": "https://127.0.0.1:65536"}, "https://HOST:PORT"),
        ({"tfe_agent_token": ""}, "The token is empty"),
        ({"agent_kind": "other"}, "tfkeep or hashicorp"),
        (TFKEEP | {"agent_image": None}, "No tfkeep image is published"),
        (TFKEEP | {"hcp_terraform_address": None}, "cannot work for HCP Terraform"),
        (TFKEEP | {"agent_accept": ["policy"]}, "are plan and apply"),
        (TFKEEP | {"server_ca_pem": "ca.pem"}, "text of the CA's certificate"),
        (TFKEEP | {"server_ca_pem": f"{CERTIFICATE} PRIVATE KEY"}, "no private key"),
        ({"server_ca_pem": CERTIFICATE}, "Only tfkeep's agent"),
        ({"agent_accept": []}, "at least one kind"),
        ({"agent_log_level": "loud"}, "The log level is"),
        ({"agent_auto_update": "major"}, "minor, patch or disabled"),
        ({"terraform_mirror": "mirror"}, "A mirror is a URL"),
        ({"tofu_mirror": "mirror"}, "A mirror is a URL"),
        (variables("A,B"), "a name of letters"),
        (variables("A", "A"), "twice"),
        (variables("TFC_AGENT_TOKEN"), "Use tfe_agent_token"),
        ({"num_agents": 1.5}, "whole number"),
        ({"agent_cpu": 300}, "no such CPU size"),
        ({"agent_memory": 1536}, "choose from 512, 1024, 2048."),
        ({"agent_cpu": 512}, "choose from 1024, 2048, 3072, 4096."),
        ({"agent_cpu": 4096, "agent_memory": 31744}, "no such memory size for 4096"),
        ({"agent_cpu": 8192, "agent_memory": 17408}, "no such memory size for 8192"),
        ({"agent_cpu": 16384, "agent_memory": 36864}, "no such memory size for 16384"),
        ({"cpu_architecture": "arm"}, "X86_64 or ARM64"),
        ({"create_ecs_cluster": False}, "set ecs_cluster_arn"),
        ({"vpc_id": "main"}, "VPC's id"),
        ({"subnet_ids": []}, "at least one subnet"),
        ({"agent_cidr_blocks": ["::1/128"]}, "IPv4 range"),
        ({"agent_egress_ports": ["80-90"]}, "one number"),
        ({"cloudwatch_log_group_name": "*"}, "log group's name"),
        ({"kms_key_arn": "arn:aws:kms:us-east-1:123456789012:alias/a"}, "not an alias"),
    ],
)
def test_a_bad_input_is_refused(machine, inputs, saying):
    assert saying in refusal_of(machine, "ecs-agents", LEAST | inputs)


def calling_the_variables(machine, changes):
    """A configuration that calls the module's variables alone, once for each set of inputs."""
    calls = {f"call{index}": {"source": "./inputs", **LEAST, **inputs} for index, inputs in enumerate(changes)}
    stack = machine.stack(main=None)
    stack.write("inputs/variables.tf", (MODULES / "ecs-agents/variables.tf").read_text())
    stack.write("main.tf.json", json.dumps({"variable": TOKEN_VARIABLE, "module": calls}))
    stack.bare("init")
    return stack


def test_a_refused_token_is_not_printed(engine, machine):
    stack = calling_the_variables(machine, [{"tfe_agent_token": "${var.token}"}])
    refusal = stack.bare("plan", "-no-color", "-input=false", code=1, TF_VAR_token="pool-secret\n").err
    assert "The token is empty or holds white space" in refusal
    assert "pool-secret" not in refusal


def test_the_least_and_the_most_memory_for_each_cpu_size_are_accepted(engine, machine):
    gib = {256: (0.5, 2), 512: (1, 4), 1024: (2, 8), 2048: (4, 16), 4096: (8, 30), 8192: (16, 60), 16384: (32, 120)}
    sizes = [{"agent_cpu": cpu, "agent_memory": int(each * 1024)} for cpu, ends in gib.items() for each in ends]
    stack = calling_the_variables(machine, sizes)
    assert "No changes" in stack.bare("plan", "-input=false", TF_VAR_token="unused").out


class Deployment:
    """Two calls of the module in one configuration, since each run of the AWS provider is slow.

    `ours` runs tfkeep's agent for the server at `address`, and creates all that it can; `inputs` are added to its own.
    `theirs` runs HashiCorp's on Spot, with a cluster, key and log group that exist already, and is never started.
    """

    def __init__(self, aws, machine, address, token, **inputs):
        self.aws, self.token = aws, token
        ec2 = aws.client("ec2")
        vpc = ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
        self.subnet = ec2.create_subnet(VpcId=vpc, CidrBlock="10.0.0.0/24")["Subnet"]["SubnetId"]
        self.cluster = aws.client("ecs").create_cluster(clusterName="shared")["cluster"]["clusterArn"]
        self.key = aws.client("kms").create_key()["KeyMetadata"]["Arn"]
        self.log_key = aws.client("kms").create_key()["KeyMetadata"]["Arn"]
        aws.client("logs").create_log_group(logGroupName="/shared", kmsKeyId=self.log_key)
        document = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "s3:*", "Resource": "*"}]}
        policy = aws.client("iam").create_policy(PolicyName="runs", PolicyDocument=json.dumps(document))
        self.policy = policy["Policy"]["Arn"]

        common = {
            "source": "./modules/ecs-agents",
            "hcp_terraform_org_name": "default",
            "tfe_agent_token": "${var.token}",
            "vpc_id": vpc,
            "subnet_ids": [self.subnet],
        }
        ours = {
            "name": "ours",
            "hcp_terraform_address": address,
            # The defaults would lead an agent off this machine.
            "terraform_mirror": f"{address}/terraform",
            "tofu_mirror": f"{address}/tofu/",
            "task_policy_arns": [self.policy],
            "extra_env_vars": [{"name": "TF_VAR_site", "value": "north"}, {"name": "EMPTY", "value": ""}],
            "tags": {"team": "platform"},
        }
        theirs = {
            "name": "theirs",
            "create_ecs_cluster": False,
            "ecs_cluster_arn": self.cluster,
            "kms_key_arn": self.key,
            "create_cloudwatch_log_group": False,
            "cloudwatch_log_group_name": "/shared",
            "use_spot_instances": True,
            "num_agents": 3,
            "agent_accept": ["plan"],
            "agent_cidr_blocks": ["10.0.0.0/8"],
            "extra_env_vars": [{"name": "TFC_AGENT_NAME", "value": "renamed"}],
            "tfe_agent_pool_name": "pool",
        }
        self.calls = {"ours": common | TFKEEP | ours | inputs, "theirs": common | theirs}
        self.stack = machine.stack("agents", main=None)
        copy_modules(self.stack)
        self._write()
        self.stack.bare("init")

    def _write(self):
        configuration = {
            "provider": {"aws": {"max_retries": 5}},  # By default, a request that moto lacks is retried for minutes.
            "variable": TOKEN_VARIABLE,
            "module": self.calls,
            "output": {name: {"value": f"${{module.{name}}}"} for name in self.calls},
        }
        self.stack.write("main.tf.json", json.dumps(configuration))

    def run(self, *arguments):
        self._write()
        return self.stack.bare(*arguments, TF_VAR_token=self.token)

    def outputs(self, name):
        return outputs_of(self.stack)[name]

    def launch(self, name="ours"):
        """The command and the environment with which ECS would start the agent."""
        return launch_of(self.aws, self.outputs(name)["ecs_task_arn"])

    def written(self):
        """All that the engine has stored: states and the saved plan, unpacked."""
        with zipfile.ZipFile(self.stack / "saved.plan") as plan:
            members = [plan.read(name) for name in plan.namelist()]
        return b"".join([*members, *(file.read_bytes() for file in self.stack.path.glob("*.tfstate*"))])


def check_environments(deployment, address, ca_pem):
    both = {
        "AWS_REGION": "us-east-1",
        "AWS_DEFAULT_REGION": "us-east-1",
        "TFC_AGENT_TOKEN": deployment.token,
        "TFC_AGENT_SINGLE": "true",
        "TFC_AGENT_LOG_LEVEL": "info",
    }
    ours = {
        "TFC_ADDRESS": address,
        "TFC_AGENT_NAME": "hcp-tf-agent-ours",
        "TFC_AGENT_ACCEPT": "plan,apply",
        "TFKEEP_AGENT_STOP_TIMEOUT": "120s",
        "TFKEEP_AGENT_CA_PEM": ca_pem,
        "TFKEEP_AGENT_TERRAFORM_MIRROR": f"{address}/terraform",
        "TFKEEP_AGENT_TOFU_MIRROR": f"{address}/tofu",
        "TFKEEP_AGENT_PASS_ENV": "EMPTY,TF_VAR_site",
        "TF_VAR_site": "north",
        "EMPTY": "",
    }
    theirs = {
        "TFC_ADDRESS": "https://app.terraform.io",
        "TFC_AGENT_NAME": "renamed",
        "TFC_AGENT_ACCEPT": "plan",
        "TFC_AGENT_AUTO_UPDATE": "minor",
    }
    assert deployment.launch("ours") == (["agent"], both | ours)
    assert deployment.launch("theirs") == ([], both | theirs)


def check_task(aws, outputs, image, log_group):
    definition = definition_of(aws, outputs["ecs_task_arn"])
    assert (definition["cpu"], definition["memory"], definition["networkMode"]) == ("256", "512", "awsvpc")
    assert (definition["taskRoleArn"], definition["revision"]) == (
        outputs["task_role_arn"],
        outputs["ecs_task_revision"],
    )
    [container] = definition["containerDefinitions"]
    assert (container["image"], container["stopTimeout"]) == (image, 120)
    assert container["linuxParameters"]["initProcessEnabled"] == (image != TFKEEP["agent_image"])
    assert not container.get("portMappings")
    assert container["logConfiguration"]["options"] == {
        "awslogs-group": log_group,
        "awslogs-region": aws.region,
        "awslogs-stream-prefix": outputs["log_stream_prefix"],
        "mode": "blocking",
    }


def check_service(deployment, requests, name, cluster, capacity, count):
    """moto forgets a service's capacity provider, so this reads the request."""
    outputs = deployment.outputs(name)
    created = [body_of(each) for each in requests if each["headers"].get("X-Amz-Target", "").endswith(".CreateService")]
    [service] = [each for each in created if each["taskDefinition"] == outputs["ecs_task_arn"]]
    assert (service["cluster"], service["desiredCount"]) == (cluster, count)
    assert [each["capacityProvider"] for each in service["capacityProviderStrategy"]] == [capacity]
    assert service["networkConfiguration"]["awsvpcConfiguration"] == {
        "subnets": [deployment.subnet],
        "securityGroups": [outputs["security_group_id"]],
        "assignPublicIp": "DISABLED",
    }
    assert deployment.aws.client("ecs").list_services(cluster=cluster)["serviceArns"] == [outputs["ecs_service_arn"]]


def check_group(aws, outputs, ports, block):
    [group] = aws.client("ec2").describe_security_groups(GroupIds=[outputs["security_group_id"]])["SecurityGroups"]
    assert (group["GroupName"], group["IpPermissions"]) == (outputs["security_group_name"], [])
    egress = {
        (rule["IpProtocol"], rule.get("FromPort"), rule.get("ToPort"), *(each["CidrIp"] for each in rule["IpRanges"]))
        for rule in group["IpPermissionsEgress"]
    }
    assert egress == {("tcp", port, port, block) for port in ports}


def grants_of(iam, role_arn):
    """The resources of each action in a role's own policies, and the policies attached to it."""
    role = {"RoleName": role_arn.rpartition("/")[2]}
    [trust] = iam.get_role(**role)["Role"]["AssumeRolePolicyDocument"]["Statement"]
    assert trust["Principal"] == {"Service": "ecs-tasks.amazonaws.com"}
    assert trust["Condition"] == {"StringEquals": {"aws:SourceAccount": role_arn.split(":")[4]}}
    grants = {}
    for name in iam.list_role_policies(**role)["PolicyNames"]:
        for statement in iam.get_role_policy(**role, PolicyName=name)["PolicyDocument"]["Statement"]:
            for action in statement["Action"]:
                grants.setdefault(action, []).extend(statement["Resource"])
    return grants, [each["PolicyArn"] for each in iam.list_attached_role_policies(**role)["AttachedPolicies"]]


def check_execution_role(aws, outputs):
    """It may do all that starts the task, and has no other action. It uses a key only for its own token and logs."""
    arn = definition_of(aws, outputs["ecs_task_arn"])["executionRoleArn"]
    account, role, calls = Account(aws.address), arn.rpartition("/")[2], calls_to_start(aws, outputs["ecs_task_arn"])
    assert [str(call) for call in calls if account.refusal(role, call)] == []
    grants, attached = grants_of(aws.client("iam"), arn)
    assert (set(grants), attached) == ({call.action for call in calls}, [])

    [logging] = (call for call in calls if call.action == "kms:GenerateDataKey")
    group = dict(logging.keys)["kms:EncryptionContext:aws:logs:arn"]
    parameter = grants["ssm:GetParameters"][0] + "-other"
    for call in (
        key_call(aws.region, "Decrypt", logging.resource, {"aws:logs:arn": group}),
        key_call(aws.region, "Decrypt", logging.resource, {"aws:logs:arn": f"{group}-other"}, "logs"),
        key_call(aws.region, "Decrypt", outputs["kms_key_arn"], {"PARAMETER_ARN": parameter}, "ssm"),
        call_in(aws.region, "ssm:GetParameters", parameter),
        call_in(aws.region, "logs:PutLogEvents", f"{group}-other:log-stream:any"),
    ):
        assert account.refusal(role, call), call


def check_created_key(kms, key, log_group):
    assert kms.get_key_rotation_status(KeyId=key)["KeyRotationEnabled"]
    account, logs = json.loads(kms.get_key_policy(KeyId=key, PolicyName="default")["Policy"])["Statement"]
    assert account["Principal"] == {"AWS": "arn:aws:iam::123456789012:root"}
    assert logs["Principal"] == {"Service": "logs.us-east-1.amazonaws.com"}
    arn = f"arn:aws:logs:us-east-1:123456789012:log-group:{log_group}"
    assert logs["Condition"] == {"ArnEquals": {"kms:EncryptionContext:aws:logs:arn": arn}}


def parameter_keys(aws):
    parameters = aws.client("ssm").describe_parameters()["Parameters"]
    assert all(each["Type"] == "SecureString" for each in parameters)
    return {each["Name"].rpartition("/")[2]: each["KeyId"] for each in parameters}


def log_groups(aws):
    groups = aws.client("logs").describe_log_groups()["logGroups"]
    return {each["logGroupName"]: (each.get("retentionInDays"), each.get("kmsKeyId")) for each in groups}


def check_ours(deployment, requests, port):
    aws, outputs = deployment.aws, deployment.outputs("ours")
    log_group, key = "/hcp/hcp-terraform-agents/ecs/ours", outputs["kms_key_arn"]
    [cluster] = aws.client("ecs").describe_clusters(clusters=["ours"], include=["TAGS"])["clusters"]
    assert sorted(cluster["capacityProviders"]) == ["FARGATE", "FARGATE_SPOT"]
    assert cluster["tags"] == [{"key": "team", "value": "platform"}]
    check_service(deployment, requests, "ours", cluster["clusterArn"], "FARGATE", 1)
    check_task(aws, outputs, TFKEEP["agent_image"], log_group)
    check_group(aws, outputs, {443, 7146, port}, "0.0.0.0/0")
    check_execution_role(aws, outputs)
    tasks = ["arn:aws:ecs:us-east-1:123456789012:task/ours/*"]
    protection = {"ecs:GetTaskProtection": tasks, "ecs:UpdateTaskProtection": tasks}
    assert grants_of(aws.client("iam"), outputs["task_role_arn"]) == (protection, [deployment.policy])
    protecting = call_in(
        aws.region, "ecs:UpdateTaskProtection", cluster["clusterArn"].replace(":cluster/", ":task/") + "/0123"
    )
    assert Account(aws.address).refusal(outputs["task_role_name"], protecting) is None
    check_created_key(aws.client("kms"), key, log_group)
    assert log_groups(aws) == {"/shared": (None, deployment.log_key), log_group: (365, key)}


def check_theirs(deployment, requests):
    aws, outputs = deployment.aws, deployment.outputs("theirs")
    assert (outputs["kms_key_arn"], outputs["agent_pool_name"]) == (deployment.key, "pool")
    check_service(deployment, requests, "theirs", deployment.cluster, "FARGATE_SPOT", 3)
    check_task(aws, outputs, "hashicorp/tfc-agent:latest", "/shared")
    check_group(aws, outputs, {443, 7146}, "10.0.0.0/8")
    check_execution_role(aws, outputs)
    assert grants_of(aws.client("iam"), outputs["task_role_arn"]) == ({}, [])


def check_rotation(deployment):
    """A new version for `ours`, and a new key for `theirs`: each must store the token again, and replace the tasks."""
    aws = deployment.aws
    before = {name: deployment.outputs(name)["ecs_task_arn"] for name in deployment.calls}
    labels = container_of(aws, before["ours"])["dockerLabels"]
    key = aws.client("kms").create_key()["KeyMetadata"]["Arn"]
    deployment.token = "second-pool-secret"
    deployment.calls["ours"]["tfe_agent_token_version"] = "2"
    deployment.calls["theirs"]["kms_key_arn"] = key
    deployment.run(*APPLY)
    for name, cluster in {"ours": "ours", "theirs": "shared"}.items():
        outputs = deployment.outputs(name)
        found = aws.client("ecs").describe_services(cluster=cluster, services=[outputs["ecs_service_arn"]])
        assert found["services"][0]["taskDefinition"] == outputs["ecs_task_arn"] != before[name]
        assert deployment.launch(name)[1]["TFC_AGENT_TOKEN"] == deployment.token
    assert container_of(aws, deployment.outputs("ours")["ecs_task_arn"])["dockerLabels"] != labels
    assert parameter_keys(aws)["theirs"] == key
    assert deployment.token.encode() not in deployment.written()


def check_destruction(deployment):
    """What the module created goes, and what it was given stays."""
    aws, created_key = deployment.aws, deployment.outputs("ours")["kms_key_arn"]
    deployment.run("destroy", "-auto-approve", "-no-color", "-refresh=false")
    clusters = aws.client("ecs").describe_clusters(clusters=["ours", "shared"])["clusters"]
    assert [each["clusterName"] for each in clusters if each["status"] == "ACTIVE"] == ["shared"]
    [service] = aws.client("ecs").describe_services(cluster="shared", services=["hcp-tf-agent-theirs"])["services"]
    assert service["status"] == "INACTIVE"
    assert {each["GroupName"] for each in aws.client("ec2").describe_security_groups()["SecurityGroups"]} == {"default"}
    assert aws.client("iam").list_roles()["Roles"] == []
    assert (parameter_keys(aws), list(log_groups(aws))) == ({}, ["/shared"])
    states = [
        aws.client("kms").describe_key(KeyId=key)["KeyMetadata"]["KeyState"] for key in (created_key, deployment.key)
    ]
    assert states == ["PendingDeletion", "Enabled"]


def check_runs(deployment, team):
    """As the service would, starts a task anew whenever one has ended. Each has only what its definition gives it."""
    command, environment = deployment.launch()
    main = """
        variable "site" {}
        resource "terraform_data" "thing" { input = var.site }
        output "site" { value = terraform_data.thing.output }
    """
    run = team.submit(main, auto_apply=True)
    for phase in ("plan", "apply"):
        task = Agent(team.folder / f"task-{phase}", team.cli_config, command[1:], environment)
        team.agents.append(task)
        assert task.command == ["tfkeep", *command]
        assert task.start().wait() == 0, task.log_file.read_text()
        assert [job["phase"] for job in task.log("took a job")] == [phase]
    assert (team.status(run), team.run(run)["agent"]) == ("applied", "hcp-tf-agent-ours")
    assert json.loads(team.server.read(team.name))["outputs"]["site"]["value"] == "north"


def test_it_creates_agents_that_complete_a_run_rotates_their_token_and_is_destroyed(
    request, machine, new_server, new_machine, cli_config, tmp_path
):
    team = Team(new_server(), new_machine(), tmp_path / "team", cli_config)
    request.addfinalizer(team.end)
    address, token, ca_pem = team.server.url, team.pool_token, team.server.ca.read_text()

    aws = RecordingAws(request, machine)
    deployment = Deployment(aws, machine, address, token, server_ca_pem=ca_pem)
    deployment.run("plan", "-no-color", "-out=saved.plan")
    with aws.recording() as requests:
        deployment.run("apply", "-no-color", "saved.plan")

    written = deployment.written()
    assert b"/hcp-tf-token/default/ours" in written
    assert token.encode() not in written
    assert parameter_keys(aws) == {"ours": deployment.outputs("ours")["kms_key_arn"], "theirs": deployment.key}
    check_environments(deployment, address, ca_pem)
    check_ours(deployment, requests, int(address.rpartition(":")[2]))
    check_theirs(deployment, requests)
    check_runs(deployment, team)

    check_rotation(deployment)
    check_destruction(deployment)
