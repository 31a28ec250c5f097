#include "compliance/pod_security.h"

#include <algorithm>
#include <array>
#include <format>

namespace tfkeep::compliance {
namespace {

using json::Field;

constexpr auto kDefaultCapabilities =
    std::to_array<std::string_view>({"AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD",
                                     "NET_BIND_SERVICE", "SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"});
constexpr auto kSafeSysctls = std::to_array<std::string_view>(
    {"kernel.shm_rmid_forced", "net.ipv4.ip_local_port_range", "net.ipv4.ip_local_reserved_ports",
     "net.ipv4.ip_unprivileged_port_start", "net.ipv4.ping_group_range", "net.ipv4.tcp_fin_timeout",
     "net.ipv4.tcp_keepalive_intvl", "net.ipv4.tcp_keepalive_probes", "net.ipv4.tcp_keepalive_time",
     "net.ipv4.tcp_rmem", "net.ipv4.tcp_syncookies", "net.ipv4.tcp_wmem"});
constexpr auto kSeLinuxTypes =
    std::to_array<std::string_view>({"", "container_t", "container_init_t", "container_kvm_t", "container_engine_t"});
constexpr auto kVolumeTypes =
    std::to_array<std::string_view>({"configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "image",
                                     "persistentVolumeClaim", "projected", "secret"});
constexpr std::string_view kAppArmorAnnotation = "container.apparmor.security.beta.kubernetes.io/";

bool is_unconfined(Field profile) {
  const std::string_view type = profile["type"].text();
  return profile && type != "RuntimeDefault" && type != "Localhost";
}

class PodChecker {
 public:
  PodChecker(Field pod, std::uint64_t minor)
      : pod_(pod),
        spec_(pod["spec"]),
        shared_(spec_["securityContext"]),
        has_own_users_(minor >= 35 && spec_["hostUsers"].is_false()) {}

  std::vector<Violation> run() && {
    who_ = "the pod";
    check_pod_itself();
    check_context(shared_);
    for (const Field volume : spec_["volumes"]) check_volume(volume);
    for (const char* list : {"initContainers", "containers", "ephemeralContainers"}) {
      for (const Field container : spec_[list]) check_container(container);
    }
    return std::move(found_);
  }

 private:
  void baseline(std::string_view check, std::string_view what) {
    found_.push_back({check, Standard::kBaseline, std::format("{} {}", who_, what)});
  }
  void restricted(std::string_view check, std::string_view what) {
    found_.push_back({check, Standard::kRestricted, std::format("{} {}", who_, what)});
  }

  void check_pod_itself() {
    for (const char* name : {"hostNetwork", "hostPID", "hostIPC"}) {
      if (spec_[name].is_true()) baseline("pod.host-namespaces", std::format("sets {}", name));
    }
    for (const Field sysctl : shared_["sysctls"]) {
      if (sysctl["name"] && !std::ranges::contains(kSafeSysctls, sysctl["name"].text())) {
        baseline("pod.sysctls", "sets " + sysctl["name"].string());
      }
    }
    for (const json::Value annotation : pod_["metadata"]["annotations"]) {
      const std::string_view profile = Field(annotation).text();
      if (annotation.key().starts_with(kAppArmorAnnotation) && !profile.empty() && profile != "runtime/default" &&
          !profile.starts_with("localhost/")) {
        baseline("pod.apparmor", std::format("has the annotation {}={}", annotation.key(), profile));
      }
    }
  }

  // What a pod and a container may both set.
  void check_context(Field context) {
    if (context["windowsOptions"]["hostProcess"].is_true()) baseline("pod.host-process", "sets hostProcess");
    if (is_unconfined(context["appArmorProfile"])) baseline("pod.apparmor", "has an unconfined appArmorProfile");
    if (is_unconfined(context["seccompProfile"])) baseline("pod.seccomp", "has an unconfined seccompProfile");
    const Field selinux = context["seLinuxOptions"];
    if (!std::ranges::contains(kSeLinuxTypes, selinux["type"].text())) {
      baseline("pod.selinux", "has the SELinux type " + selinux["type"].string());
    }
    for (const char* part : {"user", "role"}) {
      if (!selinux[part].text().empty()) baseline("pod.selinux", std::format("sets the SELinux {}", part));
    }
    if (has_own_users_) return;
    if (context["runAsNonRoot"].is_false()) restricted("pod.run-as-non-root", "sets runAsNonRoot to false");
    if (context["runAsUser"].text() == "0") restricted("pod.run-as-user", "sets runAsUser to 0");
  }

  void check_volume(Field volume) {
    who_ = std::format("volume \"{}\"", volume["name"].text());
    for (const json::Value source : volume) {
      if (!source.is(json::Kind::kObject) || std::ranges::contains(kVolumeTypes, source.key())) continue;
      if (source.key() == "hostPath") {
        const std::string_view path = source.string_at("path");
        baseline("pod.host-path", std::format("is {} of the host", path.empty() ? "a path" : path));
      } else {
        restricted("pod.volume-types", std::format("is of type {}", source.key()));
      }
    }
  }

  void check_container(Field container) {
    who_ = std::format("container \"{}\"", container["name"].text());
    const Field context = container["securityContext"];
    check_context(context);
    check_reach(container);
    if (context["privileged"].is_true()) baseline("pod.privileged", "is privileged");
    if (context["procMount"] && context["procMount"].text() != "Default") {
      has_own_users_ ? restricted("pod.proc-mount-default", "sets procMount")
                     : baseline("pod.proc-mount", "sets procMount");
    }
    for (const json::Value added : context["capabilities"]["add"]) {
      if (!std::ranges::contains(kDefaultCapabilities, added.text())) {
        baseline("pod.capabilities", std::format("adds {}", added.text()));
      } else if (added.text() != "NET_BIND_SERVICE") {
        restricted("pod.capabilities-dropped", std::format("adds {}", added.text()));
      }
    }
    if (!has_own_users_ && !context["runAsNonRoot"] && !shared_["runAsNonRoot"])
      restricted("pod.run-as-non-root", "lacks runAsNonRoot");

    if (spec_["os"]["name"].text() == "windows") return;  // The rest cannot be set there.
    if (!context["allowPrivilegeEscalation"].is_false()) restricted("pod.privilege-escalation", "allows escalation");
    if (!context["seccompProfile"] && !shared_["seccompProfile"]) restricted("pod.seccomp-required", "has no profile");
    if (!context["capabilities"]["drop"].has("ALL")) restricted("pod.capabilities-dropped", "does not drop ALL");
  }

  void check_reach(Field container) {
    for (const Field port : container["ports"]) {
      const std::string_view number = port["hostPort"].text();
      if (!number.empty() && number != "0") baseline("pod.host-ports", std::format("takes port {}", number));
    }
    for (const Field handler : {container["livenessProbe"], container["readinessProbe"], container["startupProbe"],
                                container["lifecycle"]["postStart"], container["lifecycle"]["preStop"]}) {
      for (const Field host : {handler["httpGet"]["host"], handler["tcpSocket"]["host"]}) {
        if (!host.text().empty()) baseline("pod.host-probes", "has the kubelet call " + host.string());
      }
    }
  }

  Field pod_;
  Field spec_;
  Field shared_;        // The pod's security context, which containers inherit.
  bool has_own_users_;  // In a user namespace, root is not the host's root. The standards allow for that from 1.35 on.
  std::string who_;     // What is being checked.
  std::vector<Violation> found_;
};

}  // namespace

std::vector<Violation> check_pod(json::Field pod, std::uint64_t minor) { return PodChecker(pod, minor).run(); }

}  // namespace tfkeep::compliance
