variable "name" {
  description = "Goes into every name and selector. Unique within the namespace."
  type        = string
  default     = "tfkeep"
  nullable    = false

  validation {
    condition     = can(regex("^[a-z0-9]([a-z0-9-]{0,38}[a-z0-9])?$", var.name))
    error_message = "The name takes 1 to 40 lower-case letters, digits and hyphens, with no hyphen at either end."
  }
}

variable "namespace" {
  description = "Where the collectors run."
  type        = string
  default     = "tfkeep"
  nullable    = false
}

variable "create_namespace" {
  description = "Whether to create the namespace. One of your own must admit hostPath volumes for the node collector."
  type        = bool
  default     = true
  nullable    = false
}

variable "labels" {
  description = "Labels for every object, pods included. They go into no selector."
  type        = map(string)
  default     = {}
  nullable    = false
}

variable "cluster_collector" {
  description = "Whether to run the Deployment that checks workloads, RBAC and namespaces."
  type        = bool
  default     = true
  nullable    = false
}

variable "node_collector" {
  description = "Whether to run the DaemonSet that checks each node."
  type        = bool
  default     = true
  nullable    = false
}

# The server

variable "address" {
  description = "The tfkeep server. Without one, the pods print their findings to their logs."
  type        = string
  default     = null

  validation {
    condition     = var.address == null || can(regex("^https://([\\w.-]+|\\[[0-9a-fA-F:]+\\])(:[1-9][0-9]*)?/?$", var.address))
    error_message = "The address is https://HOST or https://HOST:PORT, with no user name or path."
  }
}

variable "server_ca_pem" {
  description = "The certificate of the server's private CA, as PEM text."
  type        = string
  default     = ""
  nullable    = false

  validation {
    condition = var.server_ca_pem == "" || (
      strcontains(var.server_ca_pem, "-----BEGIN CERTIFICATE-----") && !strcontains(var.server_ca_pem, "PRIVATE KEY")
    )
    error_message = "Give the text of the CA's certificate, as in file(\"ca.pem\"), and no private key."
  }
}

variable "token" {
  description = "From `tfkeep admin collector token CLUSTER`. It reaches neither state nor a saved plan."
  type        = string
  default     = null
  sensitive   = true
  ephemeral   = true

  validation {
    condition     = var.address == null || (try(trimspace(var.token), "") == "") != (var.token_secret_name == null)
    error_message = "With an address, give either token or token_secret_name."
  }

  validation {
    condition     = var.address != null || (var.token == null && var.token_secret_name == null)
    error_message = "A token is of no use without an address."
  }
}

variable "token_version" {
  description = "Raise it to store a new token."
  type        = number
  default     = 1
  nullable    = false

  # With 0, the provider would read the Secret back into state.
  validation {
    condition     = var.token_version >= 1 && floor(var.token_version) == var.token_version
    error_message = "The token's version is a whole number from 1."
  }
}

variable "token_secret_name" {
  description = "In place of token, a Secret of your own in the namespace, with the key \"token\"."
  type        = string
  default     = null
}

# The checks

variable "interval" {
  description = "The time between reports, from 1s to 24h."
  type        = string
  default     = "10m"
  nullable    = false

  validation {
    condition = try(
      regex("^([1-9][0-9]*)[smh]$", var.interval)[0] * { s = 1, m = 60, h = 3600 }[substr(var.interval, -1, 1)] <= 86400,
      false,
    )
    error_message = "The interval is a whole number and s, m or h, from 1s to 24h."
  }
}

variable "standard" {
  description = "The Pod Security Standard that workloads are held to: baseline or restricted."
  type        = string
  default     = "restricted"
  nullable    = false

  validation {
    condition     = contains(["baseline", "restricted"], var.standard)
    error_message = "The standard is baseline or restricted."
  }
}

variable "exemptions" {
  description = "Findings that are accepted, and why. In check and object, * stands for any text."
  type        = list(object({ check = string, object = string, reason = string, subject = optional(string) }))
  default     = []
  nullable    = false

  validation {
    condition = alltrue(flatten([
      for one in var.exemptions : [for part in [one.check, one.object, one.reason] : try(trimspace(part), "") != ""]
    ]))
    error_message = "Every exemption needs a check, an object and a reason."
  }
}

variable "exempt_node_collector" {
  description = "Whether to exempt the findings that the module's own DaemonSet cannot avoid."
  type        = bool
  default     = true
  nullable    = false
}

variable "watch" {
  description = "The nodes' files, or folders of them, whose changes are reported. Replaces the collector's list."
  type        = list(string)
  default     = null

  validation {
    condition     = var.watch == null ? true : alltrue([for path in var.watch : startswith(path, "/")])
    error_message = "Watched paths are absolute, as the node sees them."
  }
}

variable "extra_host_paths" {
  description = "More of each node's folders to mount read-only, such as /home/kubernetes on GKE."
  type        = set(string)
  default     = []
  nullable    = false

  validation {
    condition     = alltrue([for path in var.extra_host_paths : can(regex("^(/\\.?[\\w@-][\\w@.-]*)+$", path))])
    error_message = "A host path is absolute, is not /, and has no .. and no slash at its end."
  }

  validation {
    condition     = !anytrue([for path in var.extra_host_paths : can(regex("^(/var/lib/kubelet/(pods|plugins)|/home/kubernetes/containerized_mounter)(/|$)", path))])
    error_message = "The kubelet's pods and plugins folders, and GKE's containerized_mounter, hold other pods' Secrets and volumes, and stay hidden."
  }
}

# The pods

variable "image" {
  description = "An image whose entry point is tfkeep."
  type        = string
  nullable    = false
}

variable "image_pull_secrets" {
  description = "Secrets in the namespace with which to pull the image."
  type        = list(string)
  default     = []
  nullable    = false
}

variable "architectures" {
  description = "The pods run on nodes that have one of these."
  type        = set(string)
  default     = ["amd64", "arm64"]
  nullable    = false

  validation {
    condition     = length(var.architectures) > 0
    error_message = "Give at least one architecture."
  }
}

variable "operating_systems" {
  description = "The pods run on nodes that also have one of these."
  type        = set(string)
  default     = ["linux"]
  nullable    = false

  validation {
    condition     = length(var.operating_systems) > 0
    error_message = "Give at least one operating system."
  }
}

variable "node_selector" {
  description = "Labels that the nodes must have as well."
  type        = map(string)
  default     = {}
  nullable    = false
}

variable "tolerations" {
  description = "The taints that the pods tolerate. [{}] tolerates all."
  type = list(object({
    key      = optional(string)
    operator = optional(string, "Exists")
    value    = optional(string)
    effect   = optional(string)
  }))
  default = [
    { key = "node-role.kubernetes.io/control-plane" },
    { key = "node-role.kubernetes.io/master" },
    { key = "node-role.kubernetes.io/infra" },
  ]
  nullable = false
}

variable "cluster_resources" {
  description = "Requests and limits of the cluster collector."
  type        = object({ requests = optional(map(string), {}), limits = optional(map(string), {}) })
  default     = { requests = { cpu = "20m", memory = "64Mi" }, limits = { memory = "512Mi" } }
  nullable    = false
}

variable "node_resources" {
  description = "Requests and limits of each node collector."
  type        = object({ requests = optional(map(string), {}), limits = optional(map(string), {}) })
  default     = { requests = { cpu = "5m", memory = "32Mi" }, limits = { memory = "128Mi" } }
  nullable    = false
}

variable "priority_class_name" {
  description = "The pods' priority class."
  type        = string
  default     = null
}

variable "dns_policy" {
  description = "ClusterFirst, or Default to resolve the server's name as the node does."
  type        = string
  default     = "ClusterFirst"
  nullable    = false

  validation {
    condition     = contains(["ClusterFirst", "Default"], var.dns_policy)
    error_message = "The DNS policy is ClusterFirst or Default."
  }
}

variable "termination_grace_period_seconds" {
  description = "The time between SIGTERM and SIGKILL."
  type        = number
  default     = 20
  nullable    = false
}

variable "wait_for_rollout" {
  description = "Whether an apply waits for the pods."
  type        = bool
  default     = true
  nullable    = false
}
