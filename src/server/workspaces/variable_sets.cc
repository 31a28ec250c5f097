// Variables: the sets, and which workspaces get them. An organization's sets are one record.

#include <algorithm>

#include "base/input.h"
#include "base/text.h"
#include "server/workspaces/variables.h"

namespace tfkeep::server {
namespace {

struct SetsRecord {
  std::vector<VariableSet> sets;  // In order of name.
};
TFKEEP_FIELDS(SetsRecord, sets)

std::string sets_key_of(const std::string& organization) { return "variable-sets/" + organization; }

Result<> check_texts(const VariableSet& set, const std::vector<VariableSet>& all) {
  if (set.name.empty() || set.name.size() > 128 || printable(set.name) != set.name || trim(set.name) != set.name)
    return fail_input("name", "a variable set's name is one line of at most 128 bytes, with no space at either end");
  if (set.description.size() > 1024) return fail_input("description", "a description is at most 1,024 bytes");
  if (std::ranges::none_of(all, [&](const VariableSet& one) { return one.name == set.name && one.id != set.id; }))
    return {};
  return fail_input("name", std::format("there is a variable set {} already", set.name), "Choose another name.");
}

// What it had `before` may have been deleted or moved since, and is left alone.
Result<> check_reach(const VariableSet& set, const VariableSet& before, const Organization& organization,
                     Catalog& catalog) {
  const auto fail_beyond = [](const char* field) {
    return fail_input(field, "a project's variable set cannot reach beyond that project");
  };
  if (!set.owner.empty()) TRY(organization.project(set.owner));
  if (!set.owner.empty() && set.is_global) return fail_beyond("global");
  for (const std::string& id : set.projects) {
    if (before.projects.contains(id)) continue;
    if (!organization.project(id)) return fail_input("projects", std::format("there is no project {}", id));
    if (!set.owner.empty() && id != set.owner) return fail_beyond("projects");
  }
  for (const std::string& id : set.workspaces) {
    if (before.workspaces.contains(id)) continue;
    const std::optional<Workspace> found = TRY(catalog.find_by_key(id.starts_with("ws-") ? id.substr(3) : ""));
    if (!found || found->organization != organization.name)
      return fail_input("workspaces", std::format("there is no workspace {}", id));
    if (!set.owner.empty() && found->project_id() != set.owner) return fail_beyond("workspaces");
  }
  return {};
}

}  // namespace

Result<std::vector<VariableSet>> Variables::sets_in(const std::string& organization) {
  return TRY(documents_.get_as<SetsRecord>(sets_key_of(organization))).value_or(SetsRecord()).sets;
}

Result<std::vector<VariableSet>> Variables::sets_of(const Workspace& workspace) {
  std::vector<VariableSet> sets = TRY(sets_in(workspace.organization));
  std::erase_if(sets, [&](const VariableSet& one) { return !one.rank_in(workspace); });
  std::ranges::stable_sort(sets, {}, [&](const VariableSet& one) { return one.rank_in(workspace); });
  return sets;
}

Result<std::vector<Workspace>> Variables::workspaces_of(const VariableOwner& owner) {
  if (!owner.set) return std::vector{owner.workspace};
  std::vector<Workspace> reached;
  for (const Catalog::Listing all = TRY(catalog_.list(owner.set->organization)); const auto& workspace : *all) {
    if (owner.set->rank_in(*workspace)) reached.push_back(*workspace);
  }
  return reached;
}

Result<VariableSet> Variables::save_set(const Caller& caller, const Organization& organization, const std::string& id,
                                        const std::function<Result<>(VariableSet&)>& edit) {
  VariableSet saved;
  TRY(documents_.update_as<SetsRecord>(
      sets_key_of(organization.name), [&](std::optional<SetsRecord>& record) -> Result<> {
        std::vector<VariableSet>& sets = (record ? *record : record.emplace()).sets;
        if (id.empty()) sets.push_back({new_id_in(organization.name, "varset"), organization.name});
        const auto place = id.empty() ? sets.end() - 1 : std::ranges::find(sets, id, &VariableSet::id);
        if (place == sets.end()) return fail(Code::kNotFound, "the variable set has been deleted");
        saved = *place;
        TRY(edit(saved));
        TRY(check_texts(saved, sets));
        TRY(check_reach(saved, *place, organization, catalog_));
        TRY(organizations_.leave_first_format(organization.name));
        std::vector<Workspace> losing = TRY(workspaces_of({caller, *place}));
        std::erase_if(losing, [&](const Workspace& one) { return saved.rank_in(one).has_value(); });
        TRY(remember_secrets({caller, *place}, losing));
        *place = saved;
        std::ranges::sort(sets, {}, &VariableSet::name);
        return {};
      }));
  audit_.record(caller, {id.empty() ? "variable-set.create" : "variable-set.change", organization.name, "", saved});
  std::ranges::for_each(TRY(workspaces_of({caller, saved})), on_secret_);
  return saved;
}

Result<> Variables::remove_set(const Caller& caller, const VariableSet& set) {
  const VariableOwner owner(caller, set);
  TRY(remember_secrets(owner, TRY(workspaces_of(owner))));
  TRY(documents_.update_as<SetsRecord>(sets_key_of(set.organization), [&](std::optional<SetsRecord>& record) {
    if (record) std::erase_if(record->sets, [&](const VariableSet& one) { return one.id == set.id; });
    return Result<>{};
  }));
  audit_.record(caller, {"variable-set.delete", set.organization, "", {{"id", set.id}, {"name", set.name}}});
  return documents_.remove(key_of(owner));
}

}  // namespace tfkeep::server
