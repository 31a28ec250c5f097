variable "name" {
  description = "Names the autoscaling group and the load balancer, and starts the other names."
  type        = string
  nullable    = false

  validation {
    condition     = can(regex("^[a-z][a-z0-9-]{1,26}[a-z0-9]$", var.name)) && !startswith(var.name, "internal-")
    error_message = "The name takes 3 to 28 lower-case letters, digits and hyphens. It starts with a letter, but not with internal-, and does not end in a hyphen."
  }
}

variable "vpc_id" {
  description = "The VPC of the subnets."
  type        = string
  nullable    = false
}

variable "subnet_ids" {
  description = "Private subnets, one in each zone. Only three or more zones survive the loss of one."
  type        = list(string)
  nullable    = false

  validation {
    condition     = length(var.subnet_ids) >= 2
    error_message = "Give subnets in at least two zones."
  }
}

variable "tfkeep" {
  description = "A .tar.gz whose one top folder holds bin/tfkeep, and its SHA-256. Every new member downloads it."
  type        = object({ url = string, sha256 = string })
  nullable    = false
}

variable "etcd" {
  description = "A release of etcd, a .tar.gz whose one top folder holds etcd and etcdctl, and its SHA-256. By default, an official 3.5 release for the image's architecture."
  type        = object({ url = string, sha256 = string })
  default     = null
}

variable "size" {
  description = "The number of members."
  type        = number
  default     = 3
  nullable    = false

  validation {
    condition     = contains([1, 3, 5, 7], var.size)
    error_message = "The size must be odd: 1, 3, 5 or 7. An even one survives no more failures than the odd one below it."
  }
}

variable "instance_type" {
  description = "The members' instance type."
  type        = string
  default     = "t3.medium"
  nullable    = false
}

variable "image_id" {
  description = "An AMI with cloud-init, systemd, curl, tar, gzip and sha256sum. By default the newest Amazon Linux 2023 for x86-64."
  type        = string
  default     = null
}

variable "key_name" {
  description = "An EC2 key pair for SSH."
  type        = string
  default     = null
}

variable "disk_gib" {
  description = "The size of each member's disk."
  type        = number
  default     = 30
  nullable    = false

  validation {
    condition     = var.disk_gib >= 8 && floor(var.disk_gib) == var.disk_gib
    error_message = "The disk takes a whole number of GiB, at least 8."
  }
}

variable "clients" {
  description = "Names for which the cluster keeps a client certificate published. Each gets an IAM policy."
  type        = set(string)
  default     = []
  nullable    = false

  # A name goes unescaped into an object's key and into IAM patterns.
  validation {
    condition     = alltrue([for name in var.clients : can(regex("^[a-z0-9][a-z0-9-]{0,62}$", name))])
    error_message = "A client's name takes 1 to 63 lower-case letters, digits and hyphens, and does not start with a hyphen."
  }
}

variable "client_cidrs" {
  description = "Networks that may reach the client port, besides hosts in the clients' security group."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = alltrue([for cidr in var.client_cidrs : can(cidrnetmask(cidr))])
    error_message = "Each entry is an IPv4 network, such as 10.0.0.0/16."
  }
}

variable "ssh_security_group_ids" {
  description = "Security groups whose hosts may reach the members by SSH: the bastion's."
  type        = list(string)
  default     = []
  nullable    = false
}

variable "egress_ports" {
  description = "TCP ports that members may reach at any address, for AWS's APIs and the two downloads."
  type        = set(number)
  default     = [443]
  nullable    = false

  validation {
    condition     = alltrue([for port in var.egress_ports : try(port >= 1 && port <= 65535 && floor(port) == port, false)])
    error_message = "A port is a whole number from 1 to 65535."
  }
}

variable "load_balancer" {
  description = "Whether to create the stable client endpoint, an internal network load balancer."
  type        = bool
  default     = true
  nullable    = false
}

variable "hostnames" {
  description = "Further DNS names for the members' serving certificates."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = alltrue([for name in var.hostnames : can(regex("^[A-Za-z0-9-]{1,63}(\\.[A-Za-z0-9-]{1,63})*$", name))])
    error_message = "A host name takes letters, digits and hyphens, in labels joined by dots."
  }
}

variable "grace" {
  description = "How long a member's instance must be gone before the member is removed."
  type        = string
  default     = "2m"
  nullable    = false

  validation {
    condition     = can(regex("^[1-9][0-9]*[smh]$", var.grace))
    error_message = "A duration is a whole number above 0 and then s, m or h, as in 30m."
  }
}

variable "certificate_lifetime" {
  description = "The lifetime of members' and clients' certificates."
  type        = string
  default     = "24h"
  nullable    = false

  validation {
    condition     = can(regex("^[1-9][0-9]*[smh]$", var.certificate_lifetime))
    error_message = "A duration is a whole number above 0 and then s, m or h, as in 30m."
  }
}

variable "snapshot_interval" {
  description = "The time between snapshots, which is the most that a restore loses."
  type        = string
  default     = "30m"
  nullable    = false

  validation {
    condition     = can(regex("^[1-9][0-9]*[smh]$", var.snapshot_interval))
    error_message = "A duration is a whole number above 0 and then s, m or h, as in 30m."
  }
}

variable "snapshots_kept" {
  description = "How many snapshots to keep."
  type        = number
  default     = 48
  nullable    = false

  validation {
    condition     = var.snapshots_kept >= 1 && floor(var.snapshots_kept) == var.snapshots_kept
    error_message = "Keep a whole number of snapshots, at least one."
  }
}

variable "etcd_flags" {
  description = "Further arguments for etcd."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = alltrue([for flag in var.etcd_flags : can(regex("^--[^[:cntrl:]]+$", flag))])
    error_message = "Each flag is --NAME or --NAME=VALUE, with no control characters."
  }
}

variable "deployer_arns" {
  description = "The IAM roles and users that may decrypt with the main key, besides the members. By default, whoever applies."
  type        = list(string)
  default     = null

  # A session's ARN would never match aws:PrincipalArn, which holds the role's.
  validation {
    condition = var.deployer_arns == null ? true : alltrue([
      for arn in var.deployer_arns : can(regex("^arn:[a-z-]+:iam::[0-9]{12}:(root|(role|user)/[\\w+=,.@/-]+)$", arn))
    ])
    error_message = "Each deployer is the ARN of an IAM role or user, with no wildcard, and not that of a session."
  }
}

variable "old_object_days" {
  description = "Days for which the buckets keep a replaced or deleted object, such as an old snapshot. 0 keeps them for ever."
  type        = number
  default     = 7
  nullable    = false

  validation {
    condition     = var.old_object_days >= 0 && floor(var.old_object_days) == var.old_object_days
    error_message = "Give a whole number of days, or 0."
  }
}

variable "force_destroy" {
  description = "Lets the main key, and buckets that hold objects, be deleted. Turn it on only to retire the cluster."
  type        = bool
  default     = false
  nullable    = false
}

variable "tags" {
  description = "Tags for everything, instances and disks included."
  type        = map(string)
  default     = {}
  nullable    = false
}
