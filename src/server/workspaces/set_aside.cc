#include "server/workspaces/set_aside.h"

#include <algorithm>
#include <format>

namespace tfkeep::server {
namespace {

std::string list_of(const Workspace& workspace) { return std::format("set-aside/{}/", workspace.state_name()); }
std::string files_of(std::string_view id) { return std::format("late-{}", id); }

}  // namespace

std::unexpected<Error> fail_not_set_aside(std::string_view id) {
  return fail(Code::kNotFound, std::format("{} has no state that is waiting to be recovered", id),
              "See those that are: tfkeep admin workspace set-aside WORKSPACE");
}

Result<> SetAsideStates::add(const Workspace& workspace, const SetAsideState& about, std::string_view bytes) {
  TRY(artifacts_.add_folder(files_of(about.id)));
  TRY(artifacts_.put(files_of(about.id), std::format("{:020}", about.serial), bytes));
  TRY(documents_.update_as<SetAsideState>(list_of(workspace) + about.id, [&](std::optional<SetAsideState>& stored) {
    if (!stored || stored->serial <= about.serial) stored = about;
    return Result<>{};
  }));
  return {};
}

Result<std::vector<SetAsideState>> SetAsideStates::list(const Workspace& workspace) {
  std::vector<SetAsideState> all = TRY(documents_.list_as<SetAsideState>(list_of(workspace)));
  std::ranges::stable_sort(all, {}, &SetAsideState::created);
  return all;
}

Result<bool> SetAsideStates::has(std::string_view id) { return TRY(artifacts_.find_folder(files_of(id))).has_value(); }

Result<std::string> SetAsideStates::read(std::string_view id) {
  const std::vector<std::string> names =
      TRY(has(id)) ? TRY(artifacts_.names(files_of(id))) : std::vector<std::string>();
  if (names.empty()) return fail_not_set_aside(id);
  return artifacts_.get(files_of(id), names.back());
}

Result<> SetAsideStates::remove(const Workspace& workspace, std::string_view id) {
  TRY(artifacts_.remove_folder(files_of(id)));
  return documents_.remove(list_of(workspace).append(id));
}

}  // namespace tfkeep::server
