"""modules/ecs-agents-tfe, read as text: it cannot run without the tfe provider."""

import re

from harness.modules import MODULES, declared

THIN, WRAPPED = MODULES / "ecs-agents-tfe", MODULES / "ecs-agents"

# The interface of aws-ia/terraform-aws-tf-cloud-agents.
REQUIRED = {"name", "hcp_terraform_org_name", "vpc_id", "subnet_ids"}
OPTIONAL = """
    agent_auto_update agent_cidr_blocks agent_cpu agent_egress_ports agent_image agent_log_level agent_memory
    agent_single_execution assign_public_ip cloudwatch_log_group_name cloudwatch_log_group_retention cpu_architecture
    create_cloudwatch_log_group create_ecs_cluster create_tfe_agent_pool ecs_cluster_arn extra_env_vars
    hcp_terraform_address kms_key_arn num_agents tags task_policy_arns tfe_agent_pool_name tfe_agent_token
    use_spot_instances
"""
OUTPUTS = """
    agent_pool_id agent_pool_name ecs_service_arn ecs_task_arn ecs_task_revision kms_key_arn log_stream_prefix
    security_group_id security_group_name task_role_arn task_role_name
"""


def argument(body, name):
    found = re.search(rf"^  {name} += (.*)", body, re.MULTILINE)
    return found and found[1]


def test_it_has_the_interface_of_the_module_that_it_replaces():
    variables = declared(THIN, "variable")
    assert {name for name, body in variables.items() if not argument(body, "default")} == REQUIRED
    assert set(variables) >= set(OPTIONAL.split())
    assert set(declared(THIN, "output")) == set(OUTPUTS.split())


def test_every_input_reaches_the_wrapped_module_and_keeps_its_default():
    thin, call = declared(THIN, "variable"), (THIN / "agents.tf").read_text()
    for name, body in declared(WRAPPED, "variable").items():
        if name.startswith("tfe_agent_"):
            assert argument(call, name), name
            continue
        assert argument(call, name) == f"var.{name}"
        assert argument(thin[name], "type") == argument(body, "type"), name
        if name not in REQUIRED:
            assert argument(thin[name], "default") == "null", name
            assert argument(body, "default") == "null" or argument(body, "nullable") == "false", name


def test_every_output_of_the_wrapped_module_is_passed_on():
    thin = declared(THIN, "output")
    for name in declared(WRAPPED, "output"):
        assert argument(thin[name], "value") == f"module.agents.{name}"
