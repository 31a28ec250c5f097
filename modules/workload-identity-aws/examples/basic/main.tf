terraform {
  required_version = ">= 1.6"

  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = "~> 6.0"
    }
  }
}

variable "issuer" {
  description = "The issuer of the server's tokens, such as https://tfkeep.example.com."
  type        = string
}

# Plans of the workspace `queues` may read the queues named app-*, and its applies may also change them.
locals {
  queues = "arn:aws:sqs:*:*:app-*"
  read   = ["sqs:GetQueueAttributes", "sqs:GetQueueUrl", "sqs:ListQueueTags"]
  write  = ["sqs:CreateQueue", "sqs:DeleteQueue", "sqs:SetQueueAttributes", "sqs:TagQueue", "sqs:UntagQueue"]
}

module "workload_identity" {
  source = "../.."

  name         = "tfkeep-queues"
  issuer       = var.issuer
  organization = "default"
  workspaces   = ["queues"]

  plan_policies = {
    queues = jsonencode({
      Version   = "2012-10-17"
      Statement = [{ Effect = "Allow", Action = local.read, Resource = local.queues }]
    })
  }

  apply_policies = {
    queues = jsonencode({
      Version   = "2012-10-17"
      Statement = [{ Effect = "Allow", Action = concat(local.read, local.write), Resource = local.queues }]
    })
  }
}

output "environment_variables" {
  description = "The environment variables to set on the workspace."
  value       = module.workload_identity.environment_variables
}
