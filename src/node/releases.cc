#include "node/releases.h"

#include <fcntl.h>
#include <unistd.h>

#include <format>

#include "crypto/digest.h"
#include "os/platform.h"

namespace tfkeep::node {
namespace {

constexpr std::string_view kOrder = "order.json";
constexpr std::string_view kOutputs = "outputs.json";
constexpr std::string_view kUnsettled = "unsettled";  // There from the start of a run until one has succeeded.
constexpr std::string_view kFiles = "files";

Result<api::Order> order_in(const Path& release) {
  return json::decode_as<api::Order>(TRY(read_file(release / kOrder)), (release / kOrder).string());
}

std::string end_of(std::string log) {
  if (log.size() > api::kMaxNodeLog) log.erase(0, log.size() - api::kMaxNodeLog);
  return log;
}

}  // namespace

Result<api::Configuration> Releases::applied() const {
  api::Configuration applied;
  if (path_exists(data_ / "current")) applied = TRY(order_in(data_ / "current")).configuration;
  if (path_exists(data_ / kUnsettled)) applied.outputs = api::Configuration::kUnsettled;
  return applied;
}

Result<Ending> Releases::run(const Path& release, const secrets::Masker& masker) const {
  const api::Order order = TRY(order_in(release));
  Environment environment = host_.environment;
  environment.unset_prefix("TFKEEP_");
  environment.set("TFKEEP_ROLE", order.role);
  environment.set("TFKEEP_BUNDLE_VERSION", std::to_string(order.configuration.version));
  environment.set("TFKEEP_OUTPUTS", release / kOutputs);
  Ending ending =
      TRY(run_entry_point({.program = release / kFiles / order.entry, .environment = environment}, release / kFiles,
                          std::chrono::seconds(order.timeout_seconds), *host_.clock, should_stop_));
  ending.log = masker.mask(ending.log);
  return ending;
}

Result<> Releases::make_current(const Path& release) const {
  // Or a power cut could leave the link to files that are not whole.
  const Fd folder(::open(release.c_str(), O_RDONLY | O_CLOEXEC));
  if (os::flush_file_system(folder.get()) != 0) return fail_errno("sync", release);
  const Path next = data_ / "next";
  TRY(remove_file(next));
  if (::symlink(release.lexically_relative(data_).c_str(), next.c_str()) != 0) return fail_errno("link", next);
  return rename_file(next, data_ / "current");
}

Result<> Releases::remove_unused() const {
  for (const Path& release : TRY(list_directory(data_ / "releases"))) {
    if (release != resolve(data_, "current")) TRY(remove_tree(release));
  }
  return {};
}

Result<Ending> Releases::apply(const api::Order& order, std::string_view archive, std::string_view outputs) const {
  TRY(remove_unused());
  const Path release = data_ / "releases" / std::format("{}-{}", order.configuration.version, crypto::random_hex(4));
  TRY(write_file(release / kOrder, json::to_text(order), {.durable = false}));
  TRY(write_file(release / kOutputs, outputs, {.durable = false}));
  if (const Result<> unpacked = unpack(archive, release / kFiles, api::kBundleLimits); !unpacked) {
    TRY(remove_tree(release));
    return Ending{.failure = unpacked.error().message.substr(0, 500)};
  }

  // A tool that shows what it changes prints the old secret and the new one, whichever way it goes.
  secrets::Masker masker;
  masker.add_strings_in(outputs);
  masker.add_strings_in(TRY(read_file_if_present(data_ / "current" / kOutputs)).value_or(""));
  TRY(write_file(data_ / kUnsettled, ""));
  Ending ending = TRY(run(release, masker));
  if (ending.failure.empty()) {
    TRY(make_current(release));
    TRY(remove_file(data_ / kUnsettled));
  } else if (path_exists(data_ / "current") && !should_stop_()) {
    const Ending again = TRY(run(resolve(data_, "current"), masker));
    if (again.failure.empty()) TRY(remove_file(data_ / kUnsettled));
    ending.log += std::format("\n--- Version {} ran again: {}\n{}", TRY(applied()).version,
                              again.failure.empty() ? "ok" : again.failure,
                              again.log.substr(again.log.size() - std::min(again.log.size(), api::kMaxNodeLog / 4)));
  }
  ending.log = end_of(std::move(ending.log));
  return ending;
}

}  // namespace tfkeep::node
