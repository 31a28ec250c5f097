// The command that shows which keys open a state.
#include <algorithm>
#include <format>

#include "cli/key_selection.h"
#include "cli/output.h"
#include "cluster/registry.h"
#include "json/message.h"
#include "server/storage/root.h"
#include "state/key_change.h"

namespace tfkeep::cli {
namespace {

struct KeyStatus {
  std::string key;
  std::string id;
  std::string_view status;
  std::string_view meaning;
  bool opens = false;
};

std::vector<KeyStatus> statuses(const State& state, const std::vector<std::string>& configured) {
  keys::Keychain& keychain = *state.context().keychain;
  const state::KeyHistory& keys = state.keyring().keys();
  const state::KeyChange change = state::KeyChange::of(state, configured);
  std::vector<KeyStatus> all;
  for (const std::string& key : keys.present) {
    const std::string id = state.keyring().id_of(key, keychain, state.name());
    const bool is_unwanted = std::ranges::contains(change.dropped, key) || std::ranges::contains(change.dropped, id);
    all.push_back(configured.empty() || !is_unwanted
                      ? KeyStatus{key, id, "active", "opens the state", true}
                      : KeyStatus{key, id, "unconfigured", "still opens the state; `keys sync` drops it", true});
  }
  for (const std::string& key : change.added) {
    const bool is_former = !check_adds_no_former_key(state, {.added = {key}});
    all.push_back({key, keychain.id_of(key, state.name()), "pending",
                   is_former ? "was removed, and opens nothing; take it out of `keys`, or let it in with `keys add`"
                             : "does not open the state yet; run `keys sync`"});
  }
  const auto add = [&](const std::vector<std::string>& list, std::string_view status, std::string_view meaning) {
    for (const std::string& key : list) {
      const std::string id = state.keyring().id_of(key, keychain, state.name());
      if (!std::ranges::contains(all, id, &KeyStatus::id)) all.push_back({key, id, status, meaning});
    }
  };
  add(keys.dropped, "dropped", "not needed; to shut out whoever held it, run `keys rotate`");
  if ((state.name() == server::Root::kName || state.name() == cluster::Registry::kName) && !keys.has_reencrypted_all) {
    add(keys.retired, "dropped", "not needed, but an earlier release rotated only the versions; run `keys rotate`");
  }
  add(keys.retired, "retired", "opens no version of the state");
  return all;
}

struct ListKeys : Invocation {
  bool all = all_flag();
  bool as_json = json_flag();
};

Result<int> list(const ListKeys& given) {
  Project project = TRY(given.project());
  KeySelection selection = TRY(KeySelection::open(project, given.all));
  const std::vector<std::string>& configured = project.settings().keys;

  state::NeededKeys needed;
  for (const State& state : selection.states) needed.add(state, configured);
  // A key can go only if no state of the selection needs it; of one that would not open, we cannot tell.
  const auto can_retire = [&](const KeyStatus& key) { return selection.is_whole() && !needed.may_include(key.id); };

  // This folder's keys may then not be meant for every state, and `keys sync` would be bad advice.
  const bool has_other_settings = given.all && !have_same_keys(selection.states);
  Message list = Message::array();
  std::vector<Row> rows = {{"STATE", "KEY", "CAN RETIRE", "STATUS"}};
  Result<int> code = selection.for_each([&](State& state, const std::string& /*heading*/) -> Result<> {
    for (const KeyStatus& one : statuses(state, configured)) {
      list.push_back({{"state", state.name()},
                      {"key", one.key},
                      {"id", one.id},
                      {"status", one.status},
                      {"opens", one.opens},
                      {"can_retire", can_retire(one)}});
      std::string_view meaning = one.meaning;
      if (has_other_settings && one.status == "pending") meaning = "does not open this state; this folder names it";
      if (has_other_settings && one.status == "unconfigured")
        meaning = "opens this state; this folder does not name it";
      rows.push_back(
          {state.name(), one.key, can_retire(one) ? "yes" : "no", std::format("{}: {}", one.status, meaning)});
    }
    if (state.keyring().keys().is_reencrypting) {
      given.console().warning(std::format("a rotation of \"{}\" is not finished", state.name()),
                              "Run: tfkeep keys rotate");
    }
    return {};
  });
  TRY(print(given.as_json ? json::to_indented_text(list) : table(rows)));
  if (!given.all && std::ranges::any_of(list, [](const Message& one) { return one["can_retire"] == true; })) {
    given.console().notice("other states may still need a key; before you destroy one: tfkeep keys list --all");
  }
  return code;
}

}  // namespace

std::vector<Command> key_commands() {
  return {command("keys list", "Show which keys open the state, and which can be retired", list)};
}

}  // namespace tfkeep::cli
