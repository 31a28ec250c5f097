output "id" {
  description = "The launch template."
  value       = aws_launch_template.this.id
}

output "latest_version" {
  description = "The number of its newest version, for an autoscaling group."
  value       = aws_launch_template.this.latest_version
}

output "architecture" {
  description = "The image's architecture as EC2 names it, such as x86_64 or arm64. The user data may depend on it."
  value       = data.aws_ami.this.architecture
}
