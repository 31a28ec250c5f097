resource "aws_iam_role" "this" {
  for_each = toset(["plan", "apply"])

  name                 = "${var.name}-${each.key}"
  description          = "The ${each.key} phase of tfkeep runs in the organization ${var.organization}"
  permissions_boundary = var.permissions_boundary
  max_session_duration = var.max_session_duration
  tags                 = var.tags

  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Principal = { Federated = local.provider_arn }
      Action    = "sts:AssumeRoleWithWebIdentity"
      Condition = {
        StringEquals = { "${local.provider_name}:aud" = var.audience }

        # IAM's * matches a colon too. But no name has one, so a subject has exactly the seven colons that are written
        # here, and none is left for a * to match. Each * therefore stays within its own field.
        StringLike = {
          "${local.provider_name}:sub" = [
            for pair in setproduct(var.projects, var.workspaces) :
            "organization:${var.organization}:project:${pair[0]}:workspace:${pair[1]}:run_phase:${each.key}"
          ]
        }
      }
    }]
  })
}

resource "aws_iam_role_policy_attachment" "plan" {
  for_each = var.plan_policy_arns

  role       = aws_iam_role.this["plan"].name
  policy_arn = each.value
}

resource "aws_iam_role_policy" "plan" {
  for_each = var.plan_policies

  name   = each.key
  role   = aws_iam_role.this["plan"].name
  policy = each.value
}

resource "aws_iam_role_policy_attachment" "apply" {
  for_each = var.apply_policy_arns

  role       = aws_iam_role.this["apply"].name
  policy_arn = each.value
}

resource "aws_iam_role_policy" "apply" {
  for_each = var.apply_policies

  name   = each.key
  role   = aws_iam_role.this["apply"].name
  policy = each.value
}
