#include "wrapper/run/saved_plan.h"

#include <fcntl.h>
#include <unistd.h>

#include <format>

#include "crypto/age.h"
#include "state/format/encrypted_file.h"

namespace tfkeep::wrapper {
namespace {

constexpr mode_t kPlanMode = 0644;  // As the engine's own; a later job may run as another user.

Result<> write_to_device(const Path& device, std::string_view bytes) {
  const Fd fd(::open(device.c_str(), O_WRONLY | O_CLOEXEC));
  if (!fd) return fail_errno("write", device);
  return write_all(fd.get(), bytes, device);
}

}  // namespace

std::optional<Path> plan_to_read(const engine::CommandLine& command_line, const Path& working_directory) {
  const std::string& command = command_line.command();
  if (command != "apply" && command != "show" && command != "graph") return std::nullopt;
  return command_line.flag("plan").or_else([&] { return command_line.operand(); }).transform([&](const auto& name) {
    return working_directory / name;
  });
}

bool is_encrypted(const Path& file) {
  if (!is_file(file)) return false;
  const Fd fd(::open(file.c_str(), O_RDONLY | O_CLOEXEC));
  std::string start(64, '\0');
  return ::read(fd.get(), start.data(), start.size()) > 0 && crypto::is_age_file(start);
}

Result<OpenPlan> open_plan(const State& state, std::string_view encrypted, std::string_view name) {
  const Result<state::DecryptedFile> plan = decrypt_file(state.keyring(), state::FileKind::kPlan, encrypted);
  if (!plan || plan->label.state_name != state.name()) {
    return fail(
        Code::kInvalid,
        std::format("{} is not a plan for state \"{}\"{}", name, state.name(), plan ? "" : ": " + plan.error().message),
        "Use it with the folder, workspace and -backend-config that it was made with, or plan again: tfkeep plan "
        "-out=FILE");
  }
  return OpenPlan{.file = TRY(os::MemoryFile::create(plan->bytes)), .base = plan->label.base};
}

Result<PlanCatcher> PlanCatcher::prepare(engine::CommandLine& command_line, const Path& working_directory) {
  const Path named = working_directory / command_line.flag("out").value();
  if (os::MemoryFile::is_link(named)) TRY(remove_file(named));
  const bool is_device = path_exists(named) && !is_file(named);
  PlanCatcher catcher(TRY(os::MemoryFile::create()), is_device ? named : resolve(working_directory, named));
  catcher.is_device_ = is_device;

  if (!is_device) {
    if (!path_exists(catcher.destination_.parent_path())) {
      return fail(Code::kInvalid, std::format("cannot write the plan to {}: there is no such folder", named.string()),
                  "Create the folder first.");
    }
    catcher.displaced_ = TRY(read_file_if_present(catcher.destination_));
    TRY(remove_file(catcher.destination_));
  }
  if (is_device || !catcher.file_.link(catcher.destination_))
    command_line.set_flag("out", catcher.file_.path().string());
  return catcher;
}

Result<> PlanCatcher::finish(const State& state, const state::VersionId& base) {
  const std::string plan = TRY(file_.read());
  file_.unlink();
  if (plan.empty()) return displaced_ ? write_file(destination_, *displaced_) : Result<>{};

  const state::Label label{.kind = state::FileKind::kPlan,
                           .state_name = state.name(),
                           .base = base,
                           .created = state.context().clock->now()};
  const std::string encrypted = encrypt_file(state.keyring(), label, plan);
  return is_device_ ? write_to_device(destination_, encrypted)
                    : write_file(destination_, encrypted, {.mode = kPlanMode});
}

}  // namespace tfkeep::wrapper
