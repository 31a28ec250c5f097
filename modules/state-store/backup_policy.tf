# What `tfkeep server backup` needs in the store that it writes to, besides the policy for every state.
resource "aws_iam_policy" "backup" {
  name        = "${var.name}.backup"
  description = "Keep a tfkeep server's backup in ${var.name}"
  tags        = var.tags

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      {
        Sid      = "StagedBlobs"
        Effect   = "Allow"
        Action   = ["s3:GetObject", "s3:PutObject", "s3:DeleteObject"]
        Resource = ["${local.objects}/backup/staged/*"]
      },
      {
        Sid       = "BackupStatus"
        Effect    = "Allow"
        Action    = ["dynamodb:GetItem", "dynamodb:PutItem"]
        Resource  = [aws_dynamodb_table.this.arn]
        Condition = { "ForAllValues:StringLike" = { "dynamodb:LeadingKeys" = ["${local.partitions}/backup/"] } }
      },
      {
        # A backup mirrors its server, which has fewer states once it has been restored to an earlier time.
        Sid       = "LostHeads"
        Effect    = "Allow"
        Action    = ["dynamodb:DeleteItem"]
        Resource  = [aws_dynamodb_table.this.arn]
        Condition = { "ForAllValues:StringLike" = { "dynamodb:LeadingKeys" = ["${local.partitions}/heads/"] } }
      },
    ]
  })
}
