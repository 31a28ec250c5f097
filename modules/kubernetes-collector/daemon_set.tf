locals {
  host_root  = "/host"
  host_paths = setunion(["/etc", "/proc", "/usr/lib/systemd", "/var/lib/kubelet"], var.extra_host_paths)

  # Other pods' Secrets and volumes, and the storage drivers' sockets. An empty folder is mounted over each.
  hidden_paths = concat(
    ["/var/lib/kubelet/plugins", "/var/lib/kubelet/pods"],
    # GKE mounts the kubelet's folder a second time in here.
    contains(var.extra_host_paths, "/home/kubernetes") ? ["/home/kubernetes/containerized_mounter"] : [],
  )

  # In the order of their paths, so that a folder is mounted before those in it. A name does not depend on the others.
  host_volumes = { for path in setunion(local.host_paths, local.hidden_paths) : path => "host-${substr(sha256(path), 0, 8)}" }
}

resource "kubernetes_daemon_set_v1" "node" {
  count = var.node_collector ? 1 : 0

  wait_for_rollout = var.wait_for_rollout

  metadata {
    name      = local.names.node
    namespace = local.namespace
    labels    = merge(local.labels, local.selectors.node)
  }

  spec {
    strategy {
      rolling_update {
        max_unavailable = "25%"
      }
    }

    selector {
      match_labels = local.selectors.node
    }

    template {
      metadata {
        labels      = merge(local.labels, local.selectors.node)
        annotations = local.pod_annotations
      }

      spec {
        service_account_name             = kubernetes_service_account_v1.this["node"].metadata[0].name
        automount_service_account_token  = false
        enable_service_links             = false
        node_selector                    = var.node_selector
        priority_class_name              = var.priority_class_name
        dns_policy                       = var.dns_policy
        termination_grace_period_seconds = var.termination_grace_period_seconds

        affinity {
          node_affinity {
            required_during_scheduling_ignored_during_execution {
              # One term, since a node need match only one of several.
              node_selector_term {
                match_expressions {
                  key      = "kubernetes.io/arch"
                  operator = "In"
                  values   = var.architectures
                }
                match_expressions {
                  key      = "kubernetes.io/os"
                  operator = "In"
                  values   = var.operating_systems
                }
              }
            }
          }
        }

        dynamic "toleration" {
          for_each = var.tolerations
          content {
            key      = toleration.value.key
            operator = toleration.value.operator
            value    = toleration.value.value
            effect   = toleration.value.effect
          }
        }

        dynamic "image_pull_secrets" {
          for_each = var.image_pull_secrets
          content {
            name = image_pull_secrets.value
          }
        }

        security_context {
          # Owning root's files is enough to read them, so no capability is needed.
          run_as_user         = 0
          supplemental_groups = [0]

          # A group that no other pod should have. Through the host's /proc, a process can read the files and variables
          # of any other that has the same user and group, and no more capabilities.
          run_as_group = 64917

          seccomp_profile {
            type = "RuntimeDefault"
          }
        }

        container {
          name  = "collector"
          image = var.image
          args  = concat(["collect", "node", "--root", local.host_root], local.shared_args)

          env {
            name = "NODE_NAME"

            value_from {
              field_ref {
                field_path = "spec.nodeName"
              }
            }
          }

          resources {
            requests = var.node_resources.requests
            limits   = var.node_resources.limits
          }

          security_context {
            allow_privilege_escalation = false
            read_only_root_filesystem  = true

            capabilities {
              drop = ["ALL"]
            }
          }

          volume_mount {
            name       = "config"
            mount_path = local.config_folder
            read_only  = true
          }

          dynamic "volume_mount" {
            for_each = local.token_secrets
            content {
              name       = "token"
              mount_path = local.token_folder
              read_only  = true
            }
          }

          dynamic "volume_mount" {
            for_each = local.host_volumes
            content {
              name       = volume_mount.value
              mount_path = "${local.host_root}${volume_mount.key}"
              read_only  = true

              # A private mount would keep all that was mounted below it at the start, even under a cover. A storage
              # driver could then not release another pod's volume. What the node mounts later stays under the cover.
              mount_propagation = contains(local.hidden_paths, volume_mount.key) ? "None" : "HostToContainer"
            }
          }
        }

        volume {
          name = "config"

          config_map {
            name = kubernetes_config_map_v1.this.metadata[0].name
          }
        }

        dynamic "volume" {
          for_each = local.token_secrets
          content {
            name = "token"

            secret {
              secret_name  = volume.value
              default_mode = "0400"
            }
          }
        }

        dynamic "volume" {
          for_each = local.host_paths
          content {
            name = local.host_volumes[volume.value]

            host_path {
              path = volume.value
              type = "Directory"
            }
          }
        }

        dynamic "volume" {
          for_each = local.hidden_paths
          content {
            name = local.host_volumes[volume.value]

            empty_dir {}
          }
        }
      }
    }
  }
}
