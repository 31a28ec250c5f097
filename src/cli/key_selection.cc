#include "cli/key_selection.h"

#include <algorithm>
#include <format>

#include "base/text.h"
#include "os/supervisor.h"
#include "server/storage/root.h"
#include "wrapper/project/workspaces.h"

namespace tfkeep::cli {

Result<KeySelection> KeySelection::open(Project& project, bool is_for_all) {
  KeySelection selection(*project.host().console);
  project.see_departed();  // The history of an ejected state is still encrypted to its keys.
  std::vector<std::string> names;
  if (is_for_all) {
    for (const state::Head& head : TRY(state::list_heads(TRY(project.store())))) names.push_back(head.name);
    // A server's own state goes first, because new workspaces get its keys.
    std::ranges::stable_partition(names, [](const std::string& name) { return name == server::Root::kName; });
  } else {
    const State& base = selection.states.emplace_back(TRY(project.open_base()));
    for (const std::string& workspace : TRY(wrapper::list_workspaces(base, wrapper::Deleted::kIncluded))) {
      names.push_back(wrapper::state_name_of(base.name(), workspace));
    }
  }
  for (const std::string& name : names) {
    Result<State> state = project.open_neighbour(name);
    // Checked now, so that is_whole() holds from the first state on.
    const Result<state::Head> checked = state.and_then([](State& one) { return one.head(); });
    if (checked) selection.states.push_back(*std::move(state));
    if (!checked) selection.note_failure(checked.error());
  }
  return selection;
}

Result<int> KeySelection::for_each(const std::function<Result<>(State&, const std::string&)>& work) {
  const bool was_whole = is_whole();
  for (std::size_t count = 0; State& state : states) {
    const std::string heading = std::format("[{}/{}] {}", ++count, states.size(), state.name());
    const Result<> done = state.head().and_then([&](const state::Head&) { return work(state, heading); });
    if (!done) note_failure(fail(state.name(), done.error()).error());
    if (os::Uninterrupted::is_stop_wanted() && count < states.size()) {
      return fail(Code::kFailed, std::format("interrupted, with {} to go", counted(states.size() - count, "state")),
                  "Run the same command to carry on.");
    }
  }
  if (failures_ == 0) return 0;
  if (failures_ == 1 && states.size() == 1 && was_whole) return 1;
  return fail(Code::kFailed, std::format("{} failed", counted(failures_, "state")),
              "Mend that, and run the same command again.");
}

void KeySelection::note_failure(const Error& error) {
  console_->error(error);
  ++failures_;
}

}  // namespace tfkeep::cli
