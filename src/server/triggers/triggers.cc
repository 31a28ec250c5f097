#include "server/triggers/triggers.h"

#include <algorithm>
#include <map>
#include <set>

namespace tfkeep::server {
namespace {

struct TriggersRecord {
  std::vector<Trigger> triggers;
};
TFKEEP_FIELDS(TriggersRecord, triggers)

std::string triggers_key_of(const std::string& organization) { return "run-triggers/" + organization; }

// Whether an apply in `first` leads, by any number of triggers or by none, to one in `last`.
bool leads_to(const std::vector<Trigger>& triggers, const std::string& first, const std::string& last) {
  std::multimap<std::string, std::string> followers;
  for (const Trigger& one : triggers) followers.emplace(one.source, one.workspace);
  for (std::vector<std::string> reached = {first}; !reached.empty();) {
    const std::string key = std::move(reached.back());
    reached.pop_back();
    if (key == last) return true;
    while (auto next = followers.extract(key)) reached.push_back(std::move(next.mapped()));
  }
  return false;
}

}  // namespace

Result<std::vector<Triggers::Pair>> Triggers::pairs_with(const Workspace& one, std::string Trigger::* side) {
  std::vector<Pair> pairs;
  const auto record =
      TRY(documents_.get_as<TriggersRecord>(triggers_key_of(one.organization))).value_or(TriggersRecord());
  for (const Trigger& trigger : record.triggers) {
    if (trigger.*side != one.key) continue;
    const bool is_source = trigger.source == one.key;
    const std::optional<Workspace> other = TRY(catalog_.find_by_key(is_source ? trigger.workspace : trigger.source));
    if (other) pairs.push_back({is_source ? *other : one, is_source ? one : *other, trigger.created});
  }
  return pairs;
}

Result<> Triggers::change(const std::string& organization, const std::function<Result<>(std::vector<Trigger>&)>& edit) {
  TRY(documents_.update_as<TriggersRecord>(
      triggers_key_of(organization), [&](std::optional<TriggersRecord>& record) -> Result<> {
        if (!record) record.emplace();
        // They are listed after the record is read, so every workspace that it names and that still exists is among
        // them.
        const std::set<std::string> keys(std::from_range, TRY(catalog_.keys()));
        std::erase_if(record->triggers,
                      [&](const Trigger& one) { return !keys.contains(one.workspace) || !keys.contains(one.source); });
        return edit(record->triggers);
      }));
  return {};
}

Result<Triggers::Pair> Triggers::add(const WorkspaceAccess& access, const Workspace& source) {
  const Workspace& workspace = access.workspace;
  if (source.organization != workspace.organization)
    return fail(Code::kInvalid, "a source must be in the same organization");
  const Trigger added{workspace.key, source.key, clock_.now()};
  TRY(change(workspace.organization, [&](std::vector<Trigger>& all) -> Result<> {
    const auto is_same = [&](const Trigger& one) {
      return one.workspace == added.workspace && one.source == added.source;
    };
    if (std::ranges::any_of(all, is_same))
      return fail(Code::kInvalid, std::format("{} follows {} already", workspace.name, source.name));
    if (leads_to(all, workspace.key, source.key)) {
      return fail(Code::kInvalid,
                  std::format("that would make a cycle, because an apply in {} already leads to one in {}",
                              workspace.name, source.name),
                  "See: tfkeep admin trigger list " + workspace.name);
    }
    if (std::ranges::count(all, workspace.key, &Trigger::workspace) >= std::ptrdiff_t{kMostSources})
      return fail(Code::kInvalid, std::format("a workspace follows at most {} others", kMostSources),
                  "Remove one first.");
    all.push_back(added);
    return organizations_.leave_first_format(workspace.organization);
  }));
  audit_.record(access.caller, access.event("trigger.add", {{"source", source.name}}));
  return Pair{workspace, source, added.created};
}

Result<> Triggers::remove(const WorkspaceAccess& access, const Workspace& source) {
  TRY(change(access.workspace.organization, [&](std::vector<Trigger>& all) -> Result<> {
    const auto is_it = [&](const Trigger& one) {
      return one.workspace == access.workspace.key && one.source == source.key;
    };
    return std::erase_if(all, is_it) > 0 ? Result<>{} : fail(Code::kNotFound, "there is no such trigger");
  }));
  audit_.record(access.caller, access.event("trigger.remove", {{"source", source.name}}));
  return {};
}

Result<> Triggers::fire(const Workspace& source, const Run& applied) {
  Result<> outcome;
  for (const Pair& pair : TRY(followers_of(source))) {
    const Result<> started = runs_.trigger(pair.workspace, applied, source.name);
    if (failed_with(started, Code::kInvalid)) {
      audit_.record(the_server_itself(),
                    {"trigger.skip",
                     source.organization,
                     pair.workspace.name,
                     {{"source", source.name}, {"run", applied.id}, {"reason", started.error().message}}});
    } else if (!started) {
      outcome = started;
    }
  }
  return outcome;
}

}  // namespace tfkeep::server
