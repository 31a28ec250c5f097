locals {
  assumed_by_tasks = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Principal = { Service = "ecs-tasks.amazonaws.com" }
      Action    = "sts:AssumeRole"
      Condition = { StringEquals = { "aws:SourceAccount" = local.account } }
    }]
  })

  # A log group that is given may be under any key.
  log_key_arn  = var.create_cloudwatch_log_group ? local.key_arn : "arn:${local.partition}:kms:${local.region}:*:key/*"
  through_logs = { "kms:ViaService" = "logs.${local.region}.amazonaws.com" }
}

# ECS starts the container with this role. Jobs do not get it.
resource "aws_iam_role" "execution" {
  name               = local.names.execution_role
  assume_role_policy = local.assumed_by_tasks
  tags               = var.tags
}

resource "aws_iam_role_policy" "start" {
  name = "start-agent"
  role = aws_iam_role.execution.name

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      {
        # The image may be in any account's repository.
        Sid      = "Image"
        Effect   = "Allow"
        Action   = ["ecr:GetAuthorizationToken", "ecr:BatchCheckLayerAvailability", "ecr:BatchGetImage", "ecr:GetDownloadUrlForLayer"]
        Resource = ["*"]
      },
      {
        Sid      = "Logs"
        Effect   = "Allow"
        Action   = ["logs:CreateLogStream", "logs:PutLogEvents"]
        Resource = ["${local.log_group_arn}:*"]
      },
      {
        Sid      = "Token"
        Effect   = "Allow"
        Action   = ["ssm:GetParameters"]
        Resource = [aws_ssm_parameter.token.arn]
      },
      {
        Sid       = "TokenKey"
        Effect    = "Allow"
        Action    = ["kms:Decrypt"]
        Resource  = [local.key_arn]
        Condition = { StringEquals = { "kms:EncryptionContext:PARAMETER_ARN" = aws_ssm_parameter.token.arn } }
      },
      {
        # CloudWatch Logs uses a group's key on behalf of whoever writes to the group.
        Sid      = "LogKey"
        Effect   = "Allow"
        Action   = ["kms:GenerateDataKey", "kms:Decrypt"]
        Resource = [local.log_key_arn]
        Condition = {
          StringEquals = local.through_logs
          ArnEquals    = { "kms:EncryptionContext:aws:logs:arn" = local.log_group_arn }
        }
      },
      {
        # This call has no encryption context.
        Sid       = "DescribeLogKey"
        Effect    = "Allow"
        Action    = ["kms:DescribeKey"]
        Resource  = [local.log_key_arn]
        Condition = { StringEquals = local.through_logs }
      },
    ]
  })
}

# The agent and every job run with this role.
resource "aws_iam_role" "task" {
  name               = local.names.task_role
  assume_role_policy = local.assumed_by_tasks
  tags               = var.tags
}

resource "aws_iam_role_policy" "task_protection" {
  count = var.agent_kind == "tfkeep" ? 1 : 0

  name = "task-protection"
  role = aws_iam_role.task.name

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Sid      = "Protection"
      Effect   = "Allow"
      Action   = ["ecs:GetTaskProtection", "ecs:UpdateTaskProtection"]
      Resource = ["${replace(local.cluster_arn, ":cluster/", ":task/")}/*"]
    }]
  })
}

resource "aws_iam_role_policy_attachment" "task" {
  for_each = toset(var.task_policy_arns)

  role       = aws_iam_role.task.name
  policy_arn = each.value
}
