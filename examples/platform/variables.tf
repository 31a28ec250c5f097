# For the first apply

variable "name" {
  description = "Starts every name. Up to 21 lower-case letters, digits and hyphens."
  type        = string
  default     = "platform"
}

variable "state_bucket" {
  description = "A bucket name that nobody has taken, for this stack's own state."
  type        = string
}

variable "tfkeep" {
  description = "Your archive of tfkeep, and its SHA-256."
  type        = object({ url = string, sha256 = string })
}

variable "etcd" {
  description = "A release of etcd for linux-amd64, and its SHA-256. By default, the etcd module's release of 3.5."
  type        = object({ url = string, sha256 = string })
  default     = null
}

variable "allowed_cidrs" {
  description = "The networks that you connect from."
  type        = list(string)
}

variable "key_name" {
  description = "Your EC2 key pair."
  type        = string
}

variable "age_recipients" {
  description = "Public age keys, kept offline, that open this stack's state and the servers' data if KMS cannot."
  type        = list(string)
  default     = []
}

# For the second, once ca.pem is in this folder

variable "hosts" {
  description = "How many hosts each role has: web and worker to keep the two apart, or combined for both on each host."
  type        = map(number)
  default     = {}

  validation {
    condition     = length(setsubtract(keys(var.hosts), ["web", "worker", "combined"])) == 0
    error_message = "The roles are web, worker and combined."
  }
}

variable "web_cidrs" {
  description = "The networks that may reach the web containers, such as those of your load balancer."
  type        = list(string)
  default     = []
}

variable "agent_image" {
  description = "Your image of tfkeep. With it, agents do remote runs inside the network."
  type        = string
  default     = null
}

variable "agent_token" {
  description = "With agent_image, a token of the agents' pool."
  type        = string
  default     = null
  sensitive   = true
  ephemeral   = true # Or a saved plan would hold it.
}
