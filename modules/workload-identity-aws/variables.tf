variable "name" {
  description = "Names the roles NAME-plan and NAME-apply."
  type        = string
  nullable    = false

  # IAM allows 64 characters, and the longer suffix takes 6.
  validation {
    condition     = can(regex("^[\\w+=,.@-]{1,58}$", var.name))
    error_message = "The name takes 1 to 58 letters, digits and _ + = , . @ -."
  }
}

variable "issuer" {
  description = "The URL that the server's tokens have as their issuer. AWS fetches the signing keys from below it."
  type        = string
  nullable    = false

  validation {
    condition     = can(regex("^https://[a-z0-9-]+(\\.[a-z0-9-]+)+(/[\\w.~-]+)*$", var.issuer)) && length(var.issuer) <= 255
    error_message = "The issuer is https://HOST or https://HOST/PATH, in up to 255 characters. Write the host in lower case, and leave out any port, query or final slash."
  }
}

variable "audience" {
  description = "The audience that a token must have."
  type        = string
  default     = "aws.workload.identity"
  nullable    = false

  validation {
    condition     = can(regex("^[\\w.:/@-]{1,255}$", var.audience))
    error_message = "The audience takes 1 to 255 letters, digits and _ . : / @ -."
  }
}

# This is an object so that a plan can tell whether it is set, even while the ARN is still unknown.
variable "existing_provider" {
  description = "The account's IAM OIDC provider for this issuer, if it has one already. Otherwise the module creates it."
  type        = object({ arn = string })
  default     = null

  validation {
    condition     = var.existing_provider == null ? true : can(regex("^arn:aws[a-z-]*:iam::\\d{12}:oidc-provider/.+$", var.existing_provider.arn))
    error_message = "A provider's ARN has the form arn:aws:iam::ACCOUNT:oidc-provider/HOST."
  }
}

variable "organization" {
  description = "The one organization whose runs may assume the roles."
  type        = string
  nullable    = false

  validation {
    condition     = can(regex("^[\\w.-]+$", var.organization))
    error_message = "The organization is one exact name, of letters, digits and _ . -. It cannot be a pattern."
  }
}

# In the next two, a colon would end the subject's field, and IAM would read ? as a wildcard and $ as a variable.
variable "projects" {
  description = "The projects whose runs may assume the roles. A * matches any characters within a name."
  type        = set(string)
  default     = ["Default Project"]
  nullable    = false

  validation {
    condition     = length(var.projects) > 0
    error_message = "List at least one project. \"*\" matches all of them."
  }

  validation {
    condition     = alltrue([for name in var.projects : can(regex("^[\\w.*-]([\\w.* -]*[\\w.*-])?$", name))])
    error_message = "A project takes letters, digits, spaces and _ . - *, with no space at either end."
  }
}

variable "workspaces" {
  description = "The workspaces, in any of the projects, whose runs may assume the roles. A * matches any characters within a name."
  type        = set(string)
  nullable    = false

  validation {
    condition     = length(var.workspaces) > 0
    error_message = "List at least one workspace. \"*\" matches all of them."
  }

  validation {
    condition     = alltrue([for name in var.workspaces : can(regex("^[\\w.*-]+$", name))])
    error_message = "A workspace takes letters, digits and _ . - *."
  }
}

variable "plan_policy_arns" {
  description = "Managed policies to attach to the plan role, by a label of your choice."
  type        = map(string)
  default     = {}
  nullable    = false

  validation {
    condition     = alltrue([for arn in var.plan_policy_arns : can(regex("^arn:aws[a-z-]*:iam::(aws|\\d{12}):policy/.+$", arn))])
    error_message = "A policy's ARN has the form arn:aws:iam::ACCOUNT:policy/NAME."
  }
}

variable "plan_policies" {
  description = "Inline policies of the plan role, as JSON, by name."
  type        = map(string)
  default     = {}
  nullable    = false

  validation {
    condition     = alltrue([for name in keys(var.plan_policies) : can(regex("^[\\w+=,.@-]{1,128}$", name))])
    error_message = "A policy's name takes 1 to 128 letters, digits and _ + = , . @ -."
  }

  validation {
    condition     = alltrue([for policy in var.plan_policies : can(jsondecode(policy).Statement)])
    error_message = "A policy is a JSON object with a Statement."
  }
}

variable "apply_policy_arns" {
  description = "Managed policies to attach to the apply role, by a label of your choice."
  type        = map(string)
  default     = {}
  nullable    = false

  validation {
    condition     = alltrue([for arn in var.apply_policy_arns : can(regex("^arn:aws[a-z-]*:iam::(aws|\\d{12}):policy/.+$", arn))])
    error_message = "A policy's ARN has the form arn:aws:iam::ACCOUNT:policy/NAME."
  }
}

variable "apply_policies" {
  description = "Inline policies of the apply role, as JSON, by name."
  type        = map(string)
  default     = {}
  nullable    = false

  validation {
    condition     = alltrue([for name in keys(var.apply_policies) : can(regex("^[\\w+=,.@-]{1,128}$", name))])
    error_message = "A policy's name takes 1 to 128 letters, digits and _ + = , . @ -."
  }

  validation {
    condition     = alltrue([for policy in var.apply_policies : can(jsondecode(policy).Statement)])
    error_message = "A policy is a JSON object with a Statement."
  }
}

variable "permissions_boundary" {
  description = "The ARN of a policy that limits what any policy can grant to either role."
  type        = string
  default     = null

  validation {
    condition     = var.permissions_boundary == null || can(regex("^arn:aws[a-z-]*:iam::(aws|\\d{12}):policy/.+$", var.permissions_boundary))
    error_message = "A policy's ARN has the form arn:aws:iam::ACCOUNT:policy/NAME."
  }
}

variable "max_session_duration" {
  description = "The longest life, in seconds, that a run may ask for its AWS credentials."
  type        = number
  default     = 3600
  nullable    = false

  validation {
    condition     = var.max_session_duration >= 3600 && var.max_session_duration <= 43200 && floor(var.max_session_duration) == var.max_session_duration
    error_message = "Give a whole number of seconds from 3600 to 43200."
  }
}

variable "tags" {
  description = "Tags for the roles, and for the provider if the module creates it."
  type        = map(string)
  default     = {}
  nullable    = false
}
