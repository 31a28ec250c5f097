locals {
  # By the image's architecture. `archive` is etcd's own name for that architecture.
  releases = {
    x86_64 = { version = "v3.5.35", archive = "amd64", sha256 = "ca9f94cdc80be66923ef571d82b128819d0f5f3aa9f01522bafd991618ee29d1" }
    arm64  = { version = "v3.5.33", archive = "arm64", sha256 = "0764c5c0acef155f4bfa0487791cc5776adef66315bf16ec0653883bfd463a90" }
  }

  official = {
    for architecture, each in local.releases : architecture => {
      url    = "https://github.com/etcd-io/etcd/releases/download/${each.version}/etcd-${each.version}-linux-${each.archive}.tar.gz"
      sha256 = each.sha256
    }
  }

  etcd = var.etcd != null ? var.etcd : local.official[module.launch_template.architecture]
}
