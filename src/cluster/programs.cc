#include "cluster/programs.h"

#include <re2/re2.h>

#include <format>

#include "os/process.h"

namespace tfkeep::cluster {
namespace {

constexpr int kOldestMinor = 4;
constexpr int kNewestMinor = 6;
// Until this release, a learner's promotion was recorded only where 3.6 no longer looks. Our members all were learners.
constexpr EtcdVersion kReadyForSix = {5, 26};

std::optional<EtcdVersion> version_of(const Path& program, const char* argument, const Environment& environment) {
  const Result<os::Captured> ran =
      os::capture({.program = program, .arguments = {argument}, .environment = environment});
  return ran ? EtcdVersion::find_in(ran->output) : std::nullopt;
}

// An installer may have linked only some of a release's programs.
Path beside(const Path& etcd, const char* name) {
  const Path near = etcd.parent_path() / name;
  return is_file(near) ? near : resolve(".", etcd).parent_path() / name;
}

}  // namespace

std::optional<EtcdVersion> EtcdVersion::find_in(std::string_view text) {
  static const RE2 pattern(R"((?:^|[ v])3\.(\d{1,3})\.(\d{1,3}))");
  EtcdVersion version;
  return RE2::PartialMatch(text, pattern, &version.minor, &version.patch) ? std::optional(version) : std::nullopt;
}

std::string EtcdVersion::to_string() const { return std::format("3.{}.{}", minor, patch); }

Result<> check_upgrade(EtcdVersion former, EtcdVersion next) {
  if (std::abs(next.minor - former.minor) <= 1 && (next.minor < 6 || former >= kReadyForSix)) return {};
  return fail(Code::kInvalid,
              std::format("etcd {} cannot start on this host's data, which is from etcd 3.{}", next.to_string(),
                          former.minor == 4 ? "4" : former.to_string().substr(2)),
              std::format("Change one minor release at a time. Before 3.6, run every member on {} or later.",
                          kReadyForSix.to_string()));
}

Result<Programs> Programs::find(const Settings& settings, const Environment& ours) {
  Environment for_programs;
  for (const char* name : {"ETCD_UNSUPPORTED_ARCH", "GOMAXPROCS", "GOGC"}) {
    if (const std::optional<std::string> value = ours.get(name)) for_programs.set(name, *value);
  }
  const auto refuse = [](std::string message) {
    return fail(Code::kInvalid, std::move(message),
                "Install etcd, etcdctl and etcdutl of release 3.5 or 3.6 in one folder, and name the first in `etcd`.");
  };
  const std::optional<Path> etcd = os::find_program(settings.etcd, ours);
  if (!etcd) return refuse("cannot find " + settings.etcd);
  const Path etcdctl = beside(*etcd, "etcdctl");
  if (!is_file(etcdctl)) return refuse(std::format("there is no etcdctl beside {}", etcd->string()));
  const std::optional<EtcdVersion> version = version_of(*etcd, "--version", for_programs);
  if (!version) return refuse(std::format("{} --version names no release of etcd 3", etcd->string()));
  if (version->minor < kOldestMinor || version->minor > kNewestMinor)
    return refuse(std::format("this tfkeep cannot supervise etcd {}", version->to_string()));

  for (const Path& tool : {beside(*etcd, "etcdutl"), version->minor < 6 ? etcdctl : Path()}) {
    if (is_file(tool) && version_of(tool, "version", for_programs).transform([](EtcdVersion its) {
          return its.minor;
        }) == version->minor)
      return Programs{*etcd, etcdctl, tool, *version, for_programs};
  }
  return refuse(
      std::format("there is no etcdutl of release 3.{} beside {}, so no snapshot could be checked or restored",
                  version->minor, etcd->string()));
}

}  // namespace tfkeep::cluster
