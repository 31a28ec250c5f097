locals {
  objects    = "${aws_s3_bucket.this.arn}/${var.prefix}"
  partitions = "${var.name}/${var.prefix}"

  # Patterns of state names, by the name of the policy that grants them.
  grants = merge(
    { (var.name) = toset(["*"]) },
    { for label, names in var.limited_policies : "${var.name}-${label}" => names },
  )

  # The same patterns as tfkeep spells them in keys. Unlike urlencode, it writes a space as %20 and escapes a leading dot.
  segments = {
    for policy, names in local.grants : policy => [
      for name in names : replace(replace(replace(urlencode(name), "+", "%20"), "/^\\./", "%2E"), "%2A", "*")
    ]
  }

  # A server's documents and files. They belong to no one state, so no limited policy has them.
  for_a_server = [
    {
      Sid      = "ServerBlobs"
      Effect   = "Allow"
      Action   = ["s3:GetObject", "s3:PutObject", "s3:DeleteObject"]
      Resource = ["${local.objects}/artifacts/*"]
    },
    {
      Sid       = "ServerRecords"
      Effect    = "Allow"
      Action    = ["dynamodb:GetItem", "dynamodb:PutItem", "dynamodb:DeleteItem", "dynamodb:Query"]
      Resource  = [aws_dynamodb_table.this.arn]
      Condition = { "ForAllValues:StringLike" = { "dynamodb:LeadingKeys" = ["${local.partitions}/server/*"] } }
    },
  ]
}

resource "aws_iam_policy" "this" {
  for_each = local.grants

  name        = each.key
  description = "Read and write tfkeep states in ${var.name}"
  tags        = var.tags

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = concat([
      {
        # Without s3:DeleteObjectVersion, whatever is replaced or deleted can be brought back.
        Sid    = "Blobs"
        Effect = "Allow"
        Action = ["s3:GetObject", "s3:PutObject", "s3:DeleteObject"]
        Resource = concat(
          [for segment in local.segments[each.key] : "${local.objects}/states/${segment}/*"],
          ["${local.objects}/probes/*"],
        )
      },
      {
        # S3 reports a missing object as 403 to a caller who may not list. GetObject has no prefix parameter, so an
        # s3:prefix condition cannot be relied on to match it.
        Sid      = "List"
        Effect   = "Allow"
        Action   = ["s3:ListBucket"]
        Resource = [aws_s3_bucket.this.arn]
      },
      {
        # All heads share one partition, and IAM has no condition on a sort key. Only a backup deletes a head.
        Sid       = "Heads"
        Effect    = "Allow"
        Action    = ["dynamodb:GetItem", "dynamodb:PutItem", "dynamodb:Query"]
        Resource  = [aws_dynamodb_table.this.arn]
        Condition = { "ForAllValues:StringLike" = { "dynamodb:LeadingKeys" = ["${local.partitions}/heads/"] } }
      },
      {
        Sid      = "Versions"
        Effect   = "Allow"
        Action   = ["dynamodb:GetItem", "dynamodb:PutItem", "dynamodb:DeleteItem", "dynamodb:Query"]
        Resource = [aws_dynamodb_table.this.arn]
        Condition = {
          "ForAllValues:StringLike" = {
            "dynamodb:LeadingKeys" = concat(
              [for segment in local.segments[each.key] : "${local.partitions}/versions/${segment}/"],
              ["${local.partitions}/probes/"],
            )
          }
        }
      },
      {
        # The keys that were removed from every state. Only whoever may change every state may change the list.
        Sid       = "RemovedKeys"
        Effect    = "Allow"
        Action    = concat(["dynamodb:Query"], contains(each.value, "*") ? ["dynamodb:GetItem", "dynamodb:PutItem", "dynamodb:DeleteItem"] : [])
        Resource  = [aws_dynamodb_table.this.arn]
        Condition = { "ForAllValues:StringLike" = { "dynamodb:LeadingKeys" = ["${local.partitions}/removed-keys/"] } }
      },
      {
        Sid       = "Key"
        Effect    = "Allow"
        Action    = ["kms:Encrypt", "kms:Decrypt"]
        Resource  = [aws_kms_key.this.arn]
        Condition = { StringLike = { "kms:EncryptionContext:tfkeep:state" = each.value } }
      },
    ], [for statement in local.for_a_server : statement if each.key == var.name])
  })
}
