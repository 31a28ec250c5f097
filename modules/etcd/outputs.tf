locals {
  endpoint = one([for balancer in aws_lb.this : "https://${balancer.dns_name}:${local.client_port}"])
}

output "endpoint" {
  description = "The stable client endpoint, https://HOST:2379. Null without a load balancer."
  value       = local.endpoint
}

output "load_balancer" {
  description = "The load balancer's dns_name and zone_id, for an alias record. Null without one."
  value       = one([for balancer in aws_lb.this : { dns_name = balancer.dns_name, zone_id = balancer.zone_id }])
}

output "clients" {
  description = "By name, all that a client needs: the arguments of `tfkeep cluster client-cert`, a policy and a security group."
  value = {
    for name in var.clients : name => {
      name              = name
      from              = local.publish
      key               = "awskms://${aws_kms_key.clients.arn}"
      endpoint          = local.endpoint
      policy_arn        = aws_iam_policy.client[name].arn
      security_group_id = aws_security_group.this["client"].id
    }
  }
}

output "client_policy_arns" {
  description = "By name, the IAM policy that fetches that client's certificate and no other."
  value       = { for name, policy in aws_iam_policy.client : name => policy.arn }
}

output "client_security_group_id" {
  description = "Hosts that have this security group may connect to etcd."
  value       = aws_security_group.this["client"].id
}

output "member_security_group_id" {
  description = "The members' security group."
  value       = aws_security_group.this["member"].id
}

output "member_role_name" {
  description = "The members' IAM role, for further policies."
  value       = aws_iam_role.member.name
}

output "group_name" {
  description = "The autoscaling group."
  value       = aws_autoscaling_group.this.name
}

output "cluster_toml" {
  description = "The members' configuration, for `tfkeep cluster` commands elsewhere. It holds no secret."
  value       = local.cluster_toml
}

output "sealed_bucket" {
  description = "The bucket of the certificate authority's keys, the founding record and the snapshots."
  value       = aws_s3_bucket.sealed.id
}

output "public_bucket" {
  description = "The bucket of cluster/ca.pem and the clients' certificates."
  value       = aws_s3_bucket.public.id
}

output "key_arn" {
  description = "The main KMS key."
  value       = aws_kms_key.main.arn
}

output "etcd" {
  description = "The url and sha256 of the members' archive of etcd, for another host of their architecture."
  value       = local.etcd
}
