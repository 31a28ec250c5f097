# A lock is a write to the state's head, which IAM cannot tell from any other. So its holder plans with -lock=false.
resource "aws_iam_policy" "read_only" {
  name        = "${var.name}.read-only" # A hyphen could give it a limited policy's name.
  description = "Read tfkeep states in ${var.name}"
  tags        = var.tags

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      {
        # The second is how a plan learns that it reads the frozen copy of a state that has moved.
        Sid      = "Blobs"
        Effect   = "Allow"
        Action   = ["s3:GetObject"]
        Resource = ["${local.objects}/states/*", "${local.objects}/probes/frozen-*"]
      },
      {
        Sid      = "List"
        Effect   = "Allow"
        Action   = ["s3:ListBucket"]
        Resource = [aws_s3_bucket.this.arn]
      },
      {
        Sid      = "Records"
        Effect   = "Allow"
        Action   = ["dynamodb:GetItem", "dynamodb:Query"]
        Resource = [aws_dynamodb_table.this.arn]
        Condition = {
          "ForAllValues:StringLike" = {
            "dynamodb:LeadingKeys" = ["${local.partitions}/heads/", "${local.partitions}/versions/*/"]
          }
        }
      },
      {
        # A server's own state holds the secret that it signs with. Whoever reads that could write through the server.
        Sid      = "Key"
        Effect   = "Allow"
        Action   = ["kms:Decrypt"]
        Resource = [aws_kms_key.this.arn]
        Condition = {
          StringLike      = { "kms:EncryptionContext:tfkeep:state" = ["*"] }
          StringNotEquals = { "kms:EncryptionContext:tfkeep:state" = ["tfkeep-server"] }
        }
      },
    ]
  })
}
