// The commands that show and change which keys open a state.
#include <algorithm>
#include <format>
#include <functional>

#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cluster/registry.h"
#include "json/message.h"
#include "server/data/root.h"
#include "wrapper/supervisor.h"
#include "wrapper/workspaces.h"

namespace tfkeep::cli {
namespace {

using state::State;
using wrapper::Project;
using wrapper::Uninterrupted;

// The states that a command is for: all of a folder's workspaces, or of a store. One that fails is reported and the
// others go on.
class Selection {
 public:
  static Result<Selection> open(Project& project, const Invocation& invocation) {
    Selection selection(invocation.console());
    project.see_departed();  // The history of an ejected state is still sealed to its keys.
    std::vector<std::string> names;
    if (invocation.has("--all")) {
      for (const state::Head& head : TRY(state::list_heads(TRY(project.store())))) names.push_back(head.name);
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

  // `work` is also given a heading for its messages. Gives the exit code.
  Result<int> for_each(const std::function<Result<>(State&, const std::string&)>& work) {
    for (std::size_t count = 0; State& state : states) {
      const std::string heading = std::format("[{}/{}] {}", ++count, states.size(), state.name());
      const Result<> done = state.head().and_then([&](const state::Head&) { return work(state, heading); });
      if (!done) note_failure(fail(state.name(), done.error()).error());
      if (Uninterrupted::is_stop_wanted()) break;
    }
    if (failures_ == 0) return 0;
    if (failures_ == 1 && states.size() == 1) return 1;
    return fail(Code::kFailed, std::format("{} failed", counted(failures_, "state")),
                "Mend that, and run the same command again.");
  }

  bool is_whole() const { return failures_ == 0; }

  std::vector<State> states;

 private:
  explicit Selection(Console& console) : console_(&console) {}

  void note_failure(const Error& error) {
    console_->error(error);
    ++failures_;
  }

  Console* console_;
  std::size_t failures_ = 0;
};

struct KeyStatus {
  std::string key;
  std::string_view status;
  std::string_view meaning;
  bool opens = false;
};

std::vector<KeyStatus> statuses(const State& state, const std::vector<std::string>& configured) {
  const state::KeyHistory& keys = state.keyring().keys();
  std::vector<KeyStatus> all;
  for (const std::string& key : keys.present) {
    const bool is_wanted = configured.empty() || std::ranges::contains(configured, key);
    all.push_back(is_wanted ? KeyStatus{key, "active", "opens the state", true}
                            : KeyStatus{key, "unconfigured", "still opens the state; `keys sync` drops it", true});
  }
  const auto add = [&](const std::vector<std::string>& list, std::string_view status, std::string_view meaning) {
    for (const std::string& key : list) {
      if (!std::ranges::contains(all, key, &KeyStatus::key)) all.push_back({key, status, meaning});
    }
  };
  add(configured, "pending", "does not open the state yet; run `keys sync`");
  add(keys.dropped, "dropped", "not needed; to shut out whoever held it, run `keys rotate`");
  // A rotation reseals versions, and these two seal more than those to their states' identities.
  if (state.name() == server::Root::kName) {
    add(keys.retired, "dropped",
        "not needed, but its holder may still open older variables, webhooks, runs and bundles");
  }
  if (state.name() == cluster::Registry::kName) {
    add(keys.retired, "dropped", "not needed, but its holder may still open older snapshots");
  }
  add(keys.retired, "retired", "not needed, and nothing is sealed to what it once opened");
  return all;
}

Result<int> list(const Invocation& invocation) {
  Project project = TRY(invocation.project());
  Selection selection = TRY(Selection::open(project, invocation));
  const std::vector<std::string>& configured = project.settings().keys;
  // A key can go only if no state of the selection needs it; of one that would not open, we cannot tell.
  const auto can_retire = [&](const std::string& key) {
    const auto is_among = [&](const std::vector<std::string>& specs) {
      return std::ranges::any_of(specs, [&](const std::string& spec) { return keys::is_same_key(spec, key); });
    };
    return selection.is_whole() && !is_among(configured) &&
           std::ranges::none_of(selection.states,
                                [&](const State& one) { return is_among(one.keyring().keys().present); });
  };

  json::Message list = json::Message::array();
  std::vector<Row> rows = {{"STATE", "KEY", "CAN RETIRE", "STATUS"}};
  Result<int> code = selection.for_each([&](State& state, const std::string& /*heading*/) -> Result<> {
    for (const KeyStatus& one : statuses(state, configured)) {
      list.push_back({{"state", state.name()},
                      {"key", one.key},
                      {"status", one.status},
                      {"opens", one.opens},
                      {"can_retire", can_retire(one.key)}});
      rows.push_back(
          {state.name(), one.key, can_retire(one.key) ? "yes" : "no", std::format("{}: {}", one.status, one.meaning)});
    }
    if (state.keyring().keys().is_resealing) {
      invocation.console().warning(std::format("a rotation of \"{}\" is not finished", state.name()),
                                   "Run: tfkeep keys rotate");
    }
    return {};
  });
  TRY(print(invocation.has("--json") ? json::to_indented_text(list) : table(rows)));
  if (!invocation.has("--all") &&
      std::ranges::any_of(list, [](const json::Message& one) { return one["can_retire"] == true; })) {
    invocation.console().notice("other states may still need a key; before you destroy one: tfkeep keys list --all");
  }
  return code;
}

Result<int> sync(const Invocation& invocation) {
  Project project = TRY(invocation.project());
  const std::vector<std::string>& specs = project.settings().keys;
  if (specs.empty()) {
    return fail(Code::kInvalid, "no key is configured, and a state's last key is never dropped",
                "Set `keys` in tfkeep.toml.");
  }
  Selection selection = TRY(Selection::open(project, invocation));
  const Uninterrupted uninterrupted;
  return selection.for_each([&](State& state, const std::string& heading) -> Result<> {
    TRY(state.sync_keys(specs));
    invocation.console().notice(
        std::format("{}: now opened by {}", heading, counted(specs.size(), "key")),
        state.keyring().keys().dropped.empty()
            ? ""
            : "Whoever held a dropped key may have kept the identity. To shut them out: tfkeep keys rotate");
    return {};
  });
}

// When the rotation that was cut short began, if one was.
std::optional<Time> unfinished_since(const std::vector<State>& states) {
  std::optional<Time> latest;
  for (const State& state : states) {
    if (state.keyring().keys().is_resealing) latest = std::max(latest, state.keyring().keys().rotated);
  }
  return latest;
}

Result<int> rotate(const Invocation& invocation) {
  using namespace std::chrono_literals;
  Project project = TRY(invocation.project());
  Selection selection = TRY(Selection::open(project, invocation));
  Console& console = invocation.console();
  Clock& clock = *invocation.host.clock;
  const std::optional<Time> resumed = unfinished_since(selection.states);
  if (resumed) console.notice(std::format("carrying on with the rotation that began at {}", format_time(*resumed)));
  const Time begun = resumed.value_or(clock.now());

  const Uninterrupted uninterrupted;
  return selection.for_each([&](State& state, const std::string& heading) -> Result<> {
    const state::KeyHistory keys = state.keyring().keys();
    const std::vector<std::string>& specs = project.settings().keys.empty() ? keys.present : project.settings().keys;
    if (keys.rotated == begun && !keys.is_resealing && keys.present == specs && keys.dropped.empty() &&
        !state.context().keychain->changes_passphrase(TRY(state.head()).keyring.wraps)) {
      console.notice(std::format("{}: already rotated", heading));
      return {};
    }
    SteadyTime told = clock.steady_now();
    TRY(state.rotate_keys(specs, begun, [&](std::size_t done, std::size_t total) -> Result<> {
      if (Uninterrupted::is_stop_wanted())
        return fail(Code::kFailed, "interrupted", "Run the same command to carry on.");
      if (done < total && clock.steady_now() - told < 1s) return {};
      told = clock.steady_now();
      console.notice(std::format("{}: resealed {} of {}", heading, done, counted(total, "version")));
      return {};
    }));
    console.notice(std::format("{}: rotated", heading));
    return {};
  });
}

}  // namespace

std::vector<Command> key_commands() {
  return {
      {"keys list", "Show which keys open the state, and which can be retired", {all_switch(), json_switch()}, list},
      {"keys sync", "Make the configured keys the ones that open the state", {all_switch()}, sync},
      {"keys rotate", "Do that with a new identity, and reseal every version", {all_switch()}, rotate},
  };
}

}  // namespace tfkeep::cli
