output "environment_variables" {
  description = "The environment variables to set on each workspace. None is a secret."
  value = merge(
    {
      TFC_AWS_PROVIDER_AUTH  = "true"
      TFC_AWS_PLAN_ROLE_ARN  = aws_iam_role.this["plan"].arn
      TFC_AWS_APPLY_ROLE_ARN = aws_iam_role.this["apply"].arn
    },
    var.audience == "aws.workload.identity" ? {} : { TFC_AWS_WORKLOAD_IDENTITY_AUDIENCE = var.audience },
  )
}

output "plan_role_arn" {
  description = "The ARN of the role that plans assume."
  value       = aws_iam_role.this["plan"].arn
}

output "apply_role_arn" {
  description = "The ARN of the role that applies assume."
  value       = aws_iam_role.this["apply"].arn
}

output "provider_arn" {
  description = "The IAM OIDC provider's ARN, for `existing_provider` in another call of this module."
  value       = local.provider_arn
}
