#include "compliance/checks.h"

#include <algorithm>
#include <array>
#include <format>
#include <utility>

#include "base/text.h"

namespace tfkeep::compliance {
namespace {

using enum Severity;

constexpr std::array<std::string_view, 4> kSeverities = {"low", "medium", "high", "critical"};

constexpr auto kChecks = std::to_array<Check>({
    {"pod.privileged", kCritical, "A container is privileged", "Remove securityContext.privileged."},
    {"pod.host-process", kCritical, "A Windows container runs as a process of the host",
     "Remove securityContext.windowsOptions.hostProcess."},
    {"pod.host-namespaces", kHigh, "A pod shares a namespace of the host", "Remove hostNetwork, hostPID and hostIPC."},
    {"pod.host-path", kHigh, "A pod mounts a path of the host", "Use a persistent volume, a ConfigMap or an emptyDir."},
    {"pod.capabilities", kHigh, "A container adds a dangerous capability",
     "Remove it from securityContext.capabilities.add."},
    {"pod.proc-mount", kHigh, "A container unmasks /proc", "Remove securityContext.procMount."},
    {"pod.sysctls", kHigh, "A pod sets an unsafe sysctl", "Remove it from securityContext.sysctls."},
    {"pod.host-ports", kMedium, "A container takes a port of the host", "Remove hostPort, and use a Service."},
    {"pod.host-probes", kMedium, "A probe or a hook is aimed at another host", "Remove its host field."},
    {"pod.apparmor", kMedium, "AppArmor is turned off", "Use the RuntimeDefault profile, or a Localhost one."},
    {"pod.selinux", kMedium, "The SELinux context is overridden",
     "Set no user or role in seLinuxOptions, and only a container type."},
    {"pod.seccomp", kMedium, "Seccomp is turned off", "Set securityContext.seccompProfile.type to RuntimeDefault."},

    {"pod.volume-types", kLow, "A pod uses a volume type that is not allowed", "Reach it through a persistent volume."},
    {"pod.privilege-escalation", kLow, "A container may gain privileges",
     "Set securityContext.allowPrivilegeEscalation to false."},
    {"pod.run-as-non-root", kLow, "A container may run as root", "Set securityContext.runAsNonRoot to true."},
    {"pod.run-as-user", kLow, "A container is told to run as root", "Set securityContext.runAsUser above 0."},
    {"pod.proc-mount-default", kLow, "A container in a user namespace unmasks /proc",
     "Remove securityContext.procMount."},
    {"pod.seccomp-required", kLow, "A container has no seccomp profile",
     "Set securityContext.seccompProfile.type to RuntimeDefault."},
    {"pod.capabilities-dropped", kLow, "A container keeps capabilities",
     "Drop ALL in securityContext.capabilities, and add none but NET_BIND_SERVICE."},

    {"rbac.cluster-admin", kCritical, "Someone is granted cluster-admin", "Bind a role that has only what they need."},
    {"rbac.wildcard", kHigh, "A role grants by wildcard", "Name the verbs, resources and API groups."},
    {"namespace.network-policy", kMedium, "A namespace has no network policy",
     "Add one that denies ingress by default."},

    {"kubelet.authorization", kCritical, "The kubelet allows every request", "Set authorization.mode to Webhook."},
    {"kubelet.anonymous-auth", kHigh, "The kubelet takes anonymous requests",
     "Set authentication.anonymous.enabled to false."},
    {"kubelet.read-only-port", kMedium, "The kubelet has a port without authentication", "Set readOnlyPort to 0."},
    {"kubelet.client-ca", kMedium, "The kubelet cannot verify client certificates",
     "Set authentication.x509.clientCAFile."},
    {"kubelet.certificate-rotation", kLow, "The kubelet does not renew its certificate",
     "Set rotateCertificates to true."},
    {"kubelet.unreadable", kMedium, "The kubelet's settings could not be checked",
     "Run as root, with the host's /proc and the kubelet's configuration below --root."},

    {"host.extra-root", kCritical, "An account other than root has uid 0", "Remove it, or give it another uid."},
    {"host.file-owner", kHigh, "An important file does not belong to root", "Give it to root with chown."},
    {"host.file-mode", kHigh, "An important file is open to others", "Take their access away with chmod."},
    {"host.file-changed", kHigh, "A watched file has changed",
     "If that was meant, accept it: tfkeep admin collector accept, or delete the --baseline file."},
    {"host.unreadable", kMedium, "A file of the host could not be checked", "Run as root, with it below --root."},
});

}  // namespace

std::string_view to_string(Severity severity) { return kSeverities.at(std::to_underlying(severity)); }
std::string_view to_string(Standard standard) { return standard == Standard::kBaseline ? "baseline" : "restricted"; }

Result<Severity> parse_severity(std::string_view text) {
  const auto* const found = std::ranges::find(kSeverities, to_lower(trim(text)));
  if (found != kSeverities.end()) return static_cast<Severity>(found - kSeverities.begin());
  return fail(Code::kInvalid, std::format("\"{}\" is not a severity", text), "Use low, medium, high or critical.");
}

Result<Standard> parse_standard(std::string_view text) {
  for (const Standard standard : {Standard::kBaseline, Standard::kRestricted}) {
    if (to_lower(trim(text)) == to_string(standard)) return standard;
  }
  return fail(Code::kInvalid, std::format("\"{}\" is not a standard", text), "Use baseline or restricted.");
}

std::span<const Check> all_checks() { return kChecks; }

const Check& check_called(std::string_view id) {
  return kChecks.at(static_cast<std::size_t>(std::ranges::find(kChecks, id, &Check::id) - kChecks.begin()));
}

}  // namespace tfkeep::compliance
