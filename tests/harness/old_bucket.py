"""A versioned bucket on MinIO, and stacks that keep their states in it with the engines' own `s3` backend."""

import json
from secrets import token_hex

from harness.machine import APPLY

SWITCHES = ("use_path_style", "skip_credentials_validation", "skip_requesting_account_id", "skip_metadata_api_check")
FENCE = "this-state-has-moved-to-tfkeep"
# `value` and `secret` follow TF_VAR_value, and `size` changes a resource and no output.
WRITER = """
variable "value" { default = "first" }
variable "size" { default = 1 }
resource "terraform_data" "thing" { input = "only-in-a-resource-${var.size}" }
output "value" { value = var.value }
output "secret" {
  value     = "secret-${var.value}"
  sensitive = true
}
"""


class OldBucket:
    def __init__(self, minio, machine):
        self.s3, self.machine, self.name = minio.s3, machine, f"old-{token_hex(6)}"
        self.s3.create_bucket(Bucket=self.name)
        self.s3.put_bucket_versioning(Bucket=self.name, VersioningConfiguration={"Status": "Enabled"})
        machine.env |= minio.variables(minio.url)

    def settings(self, key):
        lines = [f'bucket = "{self.name}"', f'key = "{key}"', *(f"{name} = true" for name in SWITCHES)]
        return "".join(f"    {line}\n" for line in lines)

    def block(self, key):
        return f'terraform {{\n  backend "s3" {{\n{self.settings(key)}    use_lockfile = true\n  }}\n}}\n'

    def remote_state(self, key, name="other"):
        config = f"  config = {{\n{self.settings(key)}  }}\n"
        return f'data "terraform_remote_state" "{name}" {{\n  backend = "s3"\n{config}}}\n'

    def terragrunt_block(self, key):
        """Its settings reach the engine only as options of `init`."""
        config = f'  config = {{\n    region = "us-east-1"\n{self.settings(key)}  }}\n'
        return f'remote_state {{\n  backend = "s3"\n{config}}}\n'

    def stack(self, name, main=WRITER, key=None):
        """Applied with the bare engine."""
        stack = self.machine.stack(name, main)
        stack.write("backend.tf", self.block(key or name))
        stack.bare("init")
        stack.bare(*APPLY)
        return stack

    def reader(self, name, key, output="value"):
        seen = f'output "seen" {{ value = data.terraform_remote_state.other.outputs.{output} }}\n'
        return self.stack(name, self.remote_state(key) + seen)

    def get(self, key):
        return self.s3.get_object(Bucket=self.name, Key=key)["Body"].read()

    def put(self, key, body):
        self.s3.put_object(Bucket=self.name, Key=key, Body=body)

    def lock(self, key):
        self.put(f"{key}.tflock", json.dumps({"ID": "theirs", "Who": "someone"}).encode())

    def unlock(self, key):
        self.s3.delete_object(Bucket=self.name, Key=f"{key}.tflock")

    def outputs(self, key):
        return {name: output["value"] for name, output in json.loads(self.get(key))["outputs"].items()}

    def is_fenced(self, key):
        return FENCE.encode() in self.get(key)

    def times(self, key):
        """Of each version, oldest first."""
        listed = self.s3.list_object_versions(Bucket=self.name, Prefix=key)["Versions"]
        return [one["LastModified"] for one in reversed(listed) if one["Key"] == key]
