locals {
  stop_seconds = 120 # The most that Fargate allows between SIGTERM and SIGKILL.

  extra_environment = { for each in var.extra_env_vars : each.name => each.value }

  kinds = {
    hashicorp = {
      container   = {}
      environment = { TFC_AGENT_AUTO_UPDATE = var.agent_auto_update }
    }
    tfkeep = {
      container = { command = ["agent"] }
      environment = {
        TFC_AGENT_ACCEPT              = "plan,apply"
        TFKEEP_AGENT_STOP_TIMEOUT     = "${local.stop_seconds}s"
        TFKEEP_AGENT_CA_PEM           = var.server_ca_pem
        TFKEEP_AGENT_TERRAFORM_MIRROR = trimsuffix(var.terraform_mirror, "/")
        TFKEEP_AGENT_TOFU_MIRROR      = trimsuffix(var.tofu_mirror, "/")
        TFKEEP_AGENT_PASS_ENV         = join(",", keys(local.extra_environment))
      }
    }
  }

  environment = merge(
    {
      TFC_ADDRESS         = var.hcp_terraform_address
      TFC_AGENT_NAME      = local.names.service
      TFC_AGENT_SINGLE    = tostring(var.agent_single_execution)
      TFC_AGENT_LOG_LEVEL = var.agent_log_level
    },
    { for name, value in local.kinds[var.agent_kind].environment : name => value if value != "" },
    var.agent_accept == null ? {} : { TFC_AGENT_ACCEPT = join(",", var.agent_accept) },
    local.extra_environment,
  )
}

resource "aws_ecs_task_definition" "this" {
  family                   = local.names.family
  requires_compatibilities = ["FARGATE"]
  network_mode             = "awsvpc"
  cpu                      = var.agent_cpu
  memory                   = var.agent_memory
  execution_role_arn       = aws_iam_role.execution.arn
  task_role_arn            = aws_iam_role.task.arn
  tags                     = var.tags

  runtime_platform {
    operating_system_family = "LINUX"
    cpu_architecture        = var.cpu_architecture
  }

  container_definitions = jsonencode([merge(local.kinds[var.agent_kind].container, {
    name        = local.names.container
    image       = var.agent_image
    essential   = true
    stopTimeout = local.stop_seconds
    environment = [for name, value in local.environment : { name = name, value = value }]
    secrets     = [{ name = "TFC_AGENT_TOKEN", valueFrom = aws_ssm_parameter.token.arn }]

    # ECS reads a secret only as a task starts. The label makes a new token a new revision, which replaces the tasks.
    dockerLabels = { token-revision = tostring(local.token_revision) }

    # An init reaps what providers and provisioners leave behind, but any job can read the token in its environment.
    # tfkeep's agent hides its own environment, and reaps by itself.
    linuxParameters = { initProcessEnabled = var.agent_kind != "tfkeep" }

    logConfiguration = {
      logDriver = "awslogs"
      options = {
        awslogs-group         = local.log_group
        awslogs-region        = local.region
        awslogs-stream-prefix = local.names.log_streams

        # An agent that cannot save a state prints it, sealed, as it exits. The other mode may drop lines.
        mode = "blocking"
      }
    }
  })])
}
