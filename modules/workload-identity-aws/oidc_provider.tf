locals {
  # IAM names a provider, and the condition keys of its tokens, by the issuer without its scheme.
  provider_name = trimprefix(var.issuer, "https://")
  provider_arn  = one(concat(aws_iam_openid_connect_provider.this[*].arn, data.aws_iam_openid_connect_provider.existing[*].arn))
}

resource "aws_iam_openid_connect_provider" "this" {
  count = var.existing_provider == null ? 1 : 0

  url            = var.issuer
  client_id_list = [var.audience]
  tags           = var.tags
}

# With the wrong provider, the mistake would otherwise show only when a run is refused.
data "aws_iam_openid_connect_provider" "existing" {
  count = var.existing_provider == null ? 0 : 1

  arn = var.existing_provider.arn

  lifecycle {
    precondition {
      condition     = endswith(var.existing_provider.arn, ":oidc-provider/${local.provider_name}")
      error_message = "The existing provider is for another issuer. Its ARN must end in oidc-provider/${local.provider_name}."
    }

    postcondition {
      condition     = contains(self.client_id_list, var.audience)
      error_message = "The existing provider does not accept the audience ${var.audience}. Add that to its client IDs."
    }
  }
}
