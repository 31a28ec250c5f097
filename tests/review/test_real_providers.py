"""Reviews of plans that the real aws, kubernetes and helm providers make.

Each configuration is applied once, and then planned with `var.next` set. The tests share that saved plan.
"""

import base64
import shutil
from pathlib import Path

import boto3
import pytest
from harness.kubernetes import shared_cluster
from harness.machine import Machine
from harness.mock_aws import REGION, mock_aws_for

SETS = Path(__file__).resolve().parents[2] / "src/review/meaning/sets.txt"
PASSWORD, NEW_PASSWORD = "wq7Zr2-kT9xLm4Vb", "Hn3pY8-dQ5sGc1Xe"

shared_aws = pytest.mark.xdist_group("reviewed-aws")

COMMON = f"""
variable "next" {{ default = false }}
locals {{
  password     = "{PASSWORD}"
  new_password = "{NEW_PASSWORD}"
}}
"""

AWS = """
provider "aws" { s3_use_path_style = true }

provider "aws" {
  alias = "retagged"
  default_tags { tags = { Team = var.next ? "billing" : "payments" } }
}

resource "aws_cloudwatch_log_group" "retagged" {
  provider = aws.retagged
  name     = "retagged"
  tags     = { Name = "logs" }
}

resource "aws_security_group" "wider" {
  name = "wider"
  dynamic "ingress" {
    for_each = [22, 80, 443]
    content {
      from_port   = ingress.value
      to_port     = ingress.value
      protocol    = "tcp"
      cidr_blocks = concat(var.next && ingress.value == 80 ? ["10.9.0.0/16"] : [], ["10.1.0.0/16", "10.2.0.0/16"])
    }
  }
  ingress {
    from_port   = 8443
    to_port     = 8443
    protocol    = "tcp"
    cidr_blocks = ["0.0.0.0/0"]
  }
}

resource "aws_security_group" "ports" {
  name = "ports"
  dynamic "ingress" {
    for_each = var.next ? [80, 443, 9090] : [22, 80, 443]
    content {
      from_port   = ingress.value
      to_port     = ingress.value
      protocol    = "tcp"
      cidr_blocks = ["10.1.0.0/16"]
    }
  }
}

locals {
  one     = "arn:aws:iam::111111111111:role/one"
  two     = "arn:aws:iam::222222222222:role/two"
  three   = "arn:aws:iam::333333333333:role/three"
  service = { Effect = "Allow", Principal = { Service = "ecs-tasks.amazonaws.com" } }
  trust = [
    merge(local.service, { Action = "sts:AssumeRole" }),
    { Effect = "Allow", Action = ["sts:AssumeRole", "sts:TagSession"], Principal = { AWS = [local.one, local.two] } },
  ]
  next_trust = [
    {
      Effect    = "Allow"
      Action    = ["sts:TagSession", "sts:AssumeRole"]
      Principal = { AWS = [local.two, local.three, local.one] }
    },
    merge(local.service, { Action = ["sts:AssumeRole"] }),
  ]
}

resource "aws_iam_role" "deploy" {
  name = "deploy"
  assume_role_policy = (var.next
    ? jsonencode({ Version = "2012-10-17", Statement = local.next_trust })
    : jsonencode({ Version = "2012-10-17", Statement = local.trust }))
}

resource "aws_ecs_task_definition" "web" {
  family       = "web"
  network_mode = "awsvpc"
  container_definitions = jsonencode([
    {
      name         = "web"
      image        = var.next ? "shop/web:2" : "shop/web:1"
      memory       = 128
      portMappings = [{ containerPort = 8080 }]
      environment  = [{ name = "ZONE", value = "a" }, { name = "MODE", value = "live" }]
      secrets      = [{ name = "DB_PASSWORD", valueFrom = "arn:aws:ssm:us-east-1:123456789012:parameter/db" }]
      healthCheck  = { command = ["CMD", "true"] }
    },
    { name = "proxy", image = "shop/proxy:1", memory = 64 },
  ])
}

resource "aws_launch_template" "node" {
  name = "node"
  user_data = base64gzip(<<-SCRIPT
    #!/bin/sh
    export DB_PASSWORD=${local.password}
    start-workers --count ${var.next ? 8 : 4}
  SCRIPT
  )
}

resource "aws_ssm_parameter" "stage" {
  name  = "/shop/stage"
  type  = "String"
  value = "production-east"
}

resource "aws_ssm_parameter" "tagged" {
  name  = "/shop/region"
  type  = "String"
  value = "virginia"
  tags  = { Stage = var.next ? "production-east" : "trial" }
}

resource "aws_s3_bucket_public_access_block" "files" {
  bucket                  = "files"
  block_public_acls       = true
  block_public_policy     = !var.next
  ignore_public_acls      = true
  restrict_public_buckets = true
}

resource "aws_s3_bucket_versioning" "files" {
  bucket = "files"
  versioning_configuration { status = var.next ? "Suspended" : "Enabled" }
}
"""

KUBERNETES = """
resource "kubernetes_namespace_v1" "loosened" {
  metadata {
    name   = "reviewed-loosened"
    labels = { "pod-security.kubernetes.io/enforce" = var.next ? "baseline" : "restricted" }
  }
}

resource "kubernetes_manifest" "web" {
  manifest = {
    apiVersion = "apps/v1"
    kind       = "Deployment"
    metadata   = { name = "web", namespace = "reviewed" }
    spec = {
      replicas = 0
      selector = { matchLabels = { app = "web" } }
      template = {
        metadata = { labels = { app = "web" } }
        spec = {
          containers = [
            { name = "web", image = var.next ? "shop/web:2" : "shop/web:1", ports = [{ containerPort = 8080 }] },
            { name = "proxy", image = "shop/proxy:1" },
          ]
        }
      }
    }
  }
}

resource "kubernetes_manifest" "secret" {
  manifest = {
    apiVersion = "v1"
    kind       = "Secret"
    metadata   = { name = "database", namespace = "reviewed" }
    data       = { innocent = base64encode(var.next ? local.new_password : local.password) }
  }
}

resource "kubernetes_cluster_role_v1" "reordered" {
  metadata { name = "reviewed-reordered" }
  rule {
    api_groups = [""]
    resources  = ["pods"]
    verbs      = var.next ? ["list", "get"] : ["get", "list"]
  }
}

resource "kubernetes_cluster_role_binding_v1" "admin" {
  count = var.next ? 1 : 0
  metadata { name = "reviewed-admin" }
  role_ref {
    api_group = "rbac.authorization.k8s.io"
    kind      = "ClusterRole"
    name      = "cluster-admin"
  }
  subject {
    kind      = "ServiceAccount"
    name      = "default"
    namespace = "reviewed"
  }
}

resource "helm_release" "inline" {
  name      = "inline"
  namespace = "reviewed"
  chart     = "./chart"
  wait      = false
  values = [<<-VALUES
    replicas: ${var.next ? 0 : 2}
    auth:
      password: ${local.password}
  VALUES
  ]
}

resource "helm_release" "referring" {
  name      = "referring"
  namespace = "reviewed"
  chart     = "./chart"
  wait      = false
  values = [yamlencode({
    replicas = 1
    auth     = { existingSecret = var.next ? "database-next" : "database-first", passwordKey = "postgres-password" }
  })]
}
"""

CHART = {
    "chart/Chart.yaml": "apiVersion: v2\nname: shop\nversion: 1.0.0\n",
    "chart/templates/settings.yaml": """\
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  replicas: {{ .Values.replicas | quote }}
""",
}


class Reviewed:
    """The first review of the plan that is saved in `stack`."""

    def __init__(self, stack):
        self.stack = stack
        self.result = stack.run("review", "plan", "--json")
        self.report = self.result.json()

    def entry(self, address):
        (entry,) = (one for one in self.report["resources"] if one["address"] == address)
        return entry

    def changes(self, address):
        """Each as its path, old value and new value, without those that are known only after apply."""
        changes = [(one["path"], one.get("before"), one.get("after")) for one in self.entry(address)["changes"]]
        return [change for change in changes if change[2] != "(known after apply)"]

    def findings(self, kind):
        return sorted((one["address"], one["rule"]) for one in self.report[kind])


@pytest.fixture(scope="module")
def on_aws(tmp_path_factory, cli_config):
    machine = Machine(tmp_path_factory.mktemp("aws"), cli_config, "tofu")
    with mock_aws_for(machine) as url:
        session = boto3.Session(aws_access_key_id="test", aws_secret_access_key="test", region_name=REGION)
        session.client("s3", endpoint_url=url).create_bucket(Bucket="files")
        stack = machine.stack(main=COMMON + AWS)
        stack.run("init", "-input=false")
        stack.apply()
        stack.run("plan", "-out=plan", "-var=next=true")
        yield Reviewed(stack)


@pytest.fixture(scope="module")
def on_kubernetes(tmp_path_factory, cli_config, kubernetes):
    machine = Machine(tmp_path_factory.mktemp("k8s"), cli_config, "terraform")
    machine.env["KUBE_CONFIG_PATH"] = str(kubernetes.admin_config)
    kubernetes.new_namespace("reviewed")
    stack = machine.stack(main=COMMON + KUBERNETES)
    for name, text in CHART.items():
        stack.write(name, text)
    stack.bare("init", "-input=false")
    stack.bare("apply", "-auto-approve")
    stack.bare("plan", "-out=plan", "-var=next=true")
    return Reviewed(stack)


def assert_the_schema_is_read_once(reviewed, provider):
    stack, machine = reviewed.stack, reviewed.stack.machine

    def rows(file):
        return [row for row in file.read_text().splitlines() if row.startswith(f"{provider}_")]

    (table,) = machine.home.glob(f"cache/tfkeep/sets-1/*{provider}*")
    assert rows(table) == rows(SETS) != []
    assert reviewed.result.err == ""

    calls, spy = machine.root / "calls", machine.root / "spy" / machine.engine
    spy.parent.mkdir()
    spy.write_text(f'#!/bin/sh\necho "$@" >>{calls}\nexec {shutil.which(machine.engine)} "$@"\n')
    spy.chmod(0o755)
    again = stack.run("review", "plan", "--json", PATH=f"{spy.parent}:{machine.env['PATH']}")
    assert (again.json(), again.err) == (reviewed.report, "")
    assert "show" in calls.read_text().split()
    assert "schema" not in calls.read_text().split()


@shared_aws
class TestAws:
    def test_one_more_address_is_one_change_among_inline_rules(self, on_aws):
        added = ("ingress[from_port=80].cidr_blocks[0]", None, "10.9.0.0/16")
        assert on_aws.changes("aws_security_group.wider") == [added]

    def test_a_reordered_policy_shows_only_its_new_principal(self, on_aws):
        ((path, *values),) = on_aws.changes("aws_iam_role.deploy")
        assert path.startswith("assume_role_policy.Statement[0].Principal.AWS[")
        assert values == [None, "arn:aws:iam::333333333333:role/three"]

    def test_a_replaced_task_definition_shows_only_its_image(self, on_aws):
        image = ("container_definitions[name=web].image", "shop/web:1", "shop/web:2")
        assert on_aws.entry("aws_ecs_task_definition.web")["forced_by"] == ["container_definitions"]
        assert on_aws.changes("aws_ecs_task_definition.web") == [image]

    def test_compressed_user_data_shows_its_change_and_not_its_password(self, on_aws):
        assert [path for path, *_ in on_aws.changes("aws_launch_template.node")] == ["user_data"]
        (lines,) = (one["lines"] for one in on_aws.entry("aws_launch_template.node")["changes"] if "lines" in one)
        assert lines == [
            " #!/bin/sh",
            " export DB_PASSWORD=(sensitive)",
            "-start-workers --count 4",
            "+start-workers --count 8",
        ]
        assert PASSWORD not in on_aws.result.out

    def test_a_default_tag_changes_once(self, on_aws):
        """The provider also reads the old tag into `tags`, and plans to remove it from there."""
        assert on_aws.entry("aws_cloudwatch_log_group.retagged")["verdict"] == "patch"
        assert on_aws.changes("aws_cloudwatch_log_group.retagged") == [("tags_all.Team", "payments", "billing")]

    def test_a_tag_that_equals_a_plain_parameter_is_no_leak(self, on_aws):
        assert on_aws.changes("aws_ssm_parameter.tagged") == [("tags.Stage", "trial", "production-east")]
        assert [address for address, _ in on_aws.findings("leaks")] == ["aws_launch_template.node"]

    def test_the_risks_are_those_that_the_plan_adds(self, on_aws):
        """Port 8443 was open to the world already."""
        assert on_aws.findings("risks") == [
            ("aws_s3_bucket_public_access_block.files", "public-bucket"),
            ("aws_s3_bucket_versioning.files", "protection-off"),
        ]

    def test_tofu_is_asked_for_the_schema_once(self, on_aws):
        assert_the_schema_is_read_once(on_aws, "aws")

    def test_a_diff_shows_a_removed_port_and_an_added_one_as_two_changes(self, on_aws):
        """Applies the plan, so it comes last."""
        stack = on_aws.stack
        before = max(stack.versions())
        stack.apply("plan")
        diff = stack.run("diff", str(before), "--json")
        (changes,) = (one["changes"] for one in diff.json() if one["address"] == "aws_security_group.ports")
        assert PASSWORD not in diff.out
        assert [(one["kind"], one.get("label", one["path"])) for one in changes] == [
            ("remove", "ingress[from_port=22]"),
            ("add", "ingress[from_port=9090]"),
        ]


@shared_cluster
class TestKubernetes:
    def test_a_manifest_shows_its_image_once(self, on_kubernetes):
        (change,) = on_kubernetes.entry("kubernetes_manifest.web")["changes"]
        assert change["path"] == "manifest.spec.template.spec.containers[name=web].image"
        assert (change["before"], change["after"]) == ("shop/web:1", "shop/web:2")

    def test_the_data_of_a_secret_is_masked_whatever_its_name(self, on_kubernetes):
        masked = ("manifest.data.innocent", "(sensitive)", "(sensitive)")
        assert on_kubernetes.changes("kubernetes_manifest.secret") == [masked]
        shown = on_kubernetes.result.out + on_kubernetes.stack.run("review", "plan", "--exact").out
        for secret in (PASSWORD, NEW_PASSWORD):
            assert secret not in shown
            assert base64.b64encode(secret.encode()).decode() not in shown

    def test_wider_access_is_a_risk(self, on_kubernetes):
        assert on_kubernetes.findings("risks") == [
            ("kubernetes_cluster_role_binding_v1.admin[0]", "owner-role"),
            ("kubernetes_namespace_v1.loosened", "pod-security"),
        ]
        assert {on_kubernetes.entry(address)["verdict"] for address, _ in on_kubernetes.findings("risks")} == {"major"}

    def test_a_password_in_helm_values_does_not_hide_their_change(self, on_kubernetes):
        change = {"kind": "change", "path": "values[0].replicas", "before": 2, "after": 0}
        assert on_kubernetes.entry("helm_release.inline")["changes"] == [change]

    def test_the_name_of_a_secret_is_no_leak(self, on_kubernetes):
        renamed = ("values[0].auth.existingSecret", "database-first", "database-next")
        assert on_kubernetes.changes("helm_release.referring") == [renamed]
        leaking = [address for address, _ in on_kubernetes.findings("leaks")]
        assert leaking == ["helm_release.inline", "kubernetes_manifest.secret"]

    def test_terraform_is_asked_for_the_schema_once(self, on_kubernetes):
        assert_the_schema_is_read_once(on_kubernetes, "kubernetes")
