data "aws_region" "this" {}

locals {
  store = "s3://${aws_s3_bucket.this.id}/${var.prefix}?dynamodb_table=${aws_dynamodb_table.this.name}&region=${data.aws_region.this.region}"
  keys  = concat(["awskms://${aws_kms_key.this.arn}"], var.age_recipients)
}

output "tfkeep_toml" {
  description = "The `store` and `keys` lines of tfkeep.toml."
  value       = <<-TOML
    store = "${local.store}"
    keys  = ${jsonencode(local.keys)}
  TOML
}

output "store" {
  description = "The store's address, for `store` or TFKEEP_STORE."
  value       = local.store
}

output "keys" {
  description = "The KMS key and then the age recipients, for `keys`."
  value       = local.keys
}

output "policy_arn" {
  description = "The IAM policy for every state in the store, and for a server."
  value       = aws_iam_policy.this[var.name].arn
}

output "read_only_policy_arn" {
  description = "The IAM policy that reads every state and writes nothing, for plans with -lock=false."
  value       = aws_iam_policy.read_only.arn
}

output "backup_policy_arn" {
  description = "The IAM policy that, together with policy_arn, keeps a server's backup in this store."
  value       = aws_iam_policy.backup.arn
}

output "limited_policy_arns" {
  description = "The limited IAM policies, by label."
  value       = { for label in keys(var.limited_policies) : label => aws_iam_policy.this["${var.name}-${label}"].arn }
}

output "bucket_arn" {
  description = "The bucket's ARN."
  value       = aws_s3_bucket.this.arn
}

output "table_arn" {
  description = "The table's ARN."
  value       = aws_dynamodb_table.this.arn
}

output "key_arn" {
  description = "The KMS key's ARN."
  value       = aws_kms_key.this.arn
}
