locals {
  config_file = "/etc/tfkeep/cluster.toml"
  service     = "tfkeep-cluster"

  settings = {
    store                = local.store
    keys                 = ["awskms://${aws_kms_key.main.arn}"]
    publish              = local.publish
    group                = var.name
    size                 = var.size
    data                 = "/var/lib/${local.service}"
    etcd                 = "/usr/local/bin/etcd"
    client_port          = local.client_port
    peer_port            = local.peer_port
    hostnames            = concat(aws_lb.this[*].dns_name, var.hostnames)
    grace                = var.grace
    certificate_lifetime = var.certificate_lifetime
    snapshot_interval    = var.snapshot_interval
    snapshots_kept       = var.snapshots_kept
    etcd_flags           = var.etcd_flags
  }

  # JSON's strings, numbers and lists are TOML's too.
  cluster_toml = join("\n", concat(
    [for key, value in local.settings : "${key} = ${jsonencode(value)}"],
    ["", "[clients]"],
    [for name in var.clients : "${name} = ${jsonencode("awskms://${aws_kms_key.clients.arn}")}"],
    [""],
  ))
}

module "cloud_init" {
  source = "../cloud-init"

  archives = {
    tfkeep = merge(var.tfkeep, { programs = ["bin/tfkeep"] })
    etcd   = merge(local.etcd, { programs = ["etcd", "etcdctl"] })
  }

  files = {
    (local.config_file) = local.cluster_toml

    # An operator's `sudo tfkeep cluster` commands need the region too, and do not get the service's variables.
    "/root/.aws/config" = "[default]\nregion = ${local.region}\n"
  }

  services = {
    (local.service) = {
      command     = ["/usr/local/bin/tfkeep", "cluster", "run", "--config", local.config_file]
      environment = { AWS_REGION = local.region }
    }
  }
}
