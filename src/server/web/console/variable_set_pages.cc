// Variable sets, and where they apply. The forms for their variables are with a workspace's.

#include <algorithm>
#include <format>

#include "base/input.h"
#include "base/text.h"
#include "crypto/digest.h"
#include "server/web/authorize.h"
#include "server/web/console/listing.h"
#include "server/web/organization_changes.h"

namespace tfkeep::server::console {
namespace {

std::string set_path(const Call& call, const VariableSet& set) { return admin_path(call, "variable-sets/" + set.id); }

struct Reach {
  std::vector<std::string> projects;
  std::vector<std::string> workspaces;  // Those that the viewer may see.
};

Result<Reach> names_in_reach(const Call& call, const VariableSet& set) {
  Reach reach;
  for (const Project& one : call.organization.all_projects()) {
    if (set.projects.contains(one.id)) reach.projects.push_back(one.name);
  }
  for (const Catalog::Listing all = TRY(call.services.catalog.list(call.organization.name)); const auto& one : *all) {
    if (set.workspaces.contains(one->id()) && call.rights.in(one->place()) != Role::kNone)
      reach.workspaces.push_back(one->name);
  }
  return reach;
}

Result<std::string> reach_in_words(const Call& call, const VariableSet& set) {
  if (set.is_global) return "every workspace";
  Reach reach = TRY(names_in_reach(call, set));
  for (std::string& name : reach.projects) name.insert(0, "the project ");
  reach.projects.append_range(reach.workspaces);
  return reach.projects.empty() ? "no workspace" : join_first(10, reach.projects, ", ");
}

Result<Response> list_sets(Call& call) {
  Section section{.title = "Variable sets",
                  .lead = "A variable set gives its variables to the runs of several workspaces.",
                  .columns = {"Set", "Applies to", "Priority"},
                  .if_empty = "There is no variable set that you may see."};
  if (call.rights.maintains_any()) section.actions = {{"Create a variable set", admin_path(call, "variable-sets/new")}};
  for (const VariableSet& set : TRY(visible_sets(call))) {
    const std::string reach = TRY(reach_in_words(call, set));
    section.rows.push_back(
        {{{set.name, "", set_path(call, set), set.description}, {reach}, {set.has_priority ? "yes" : ""}}});
  }
  return show_listing(call, "variable-sets", {section});
}

Result<Response> show_set(Call& call) {
  const VariableOwner owner = TRY(named_variables(call));
  const VariableSet& set = *owner.set;
  const std::string path = may_change(call, set) ? set_path(call, set) : "";
  const std::string reach = TRY(reach_in_words(call, set));
  Section section{.title = set.name,
                  .lead = std::format("It applies to {}. {}", reach,
                                      set.has_priority ? "Its values win over a workspace's own, and over -var."
                                                       : "A workspace's own values win over its values."),
                  .columns = {"Name", "Value", "Kind"},
                  .if_empty = "It has no variable.",
                  .text = set.description};
  if (!path.empty())
    section.actions = {{"Add a variable", path + "/new"}, {"Edit", path + "/edit"}, {"Delete", path + "/delete"}};
  const SharedMasker masker = TRY(call.services.variables.masker(owner));
  std::vector<Variable> all = TRY(call.services.variables.list(owner));
  std::ranges::sort(all, {}, &Variable::key);
  for (const Variable& one : all) section.rows.push_back(row_of_variable(one, *masker, path));
  return show_listing(call, "variable-sets", {section});
}

std::string revision_of(const VariableSet& set) { return crypto::sha256_hex(json::to_text(set)).substr(0, 16); }

Result<Response> edit_set(Call& call) {
  TRY(only_for("an admin of a project", call.rights.maintains_any(), call));
  const VariableSet set = call.parts.contains("item") ? TRY(set_to_change(call)).set.value() : VariableSet();
  const Reach reach = TRY(names_in_reach(call, set));
  Form form{.title = set.id.empty() ? "Create a variable set" : "Edit the variable set " + set.name,
            .lines = {"Whoever may plan in a workspace that gets a set can read its sensitive values."},
            .fields = {{.name = "name", .label = "Name", .value = set.name, .is_required = true},
                       {"description", "Description", set.description},
                       {"global", "Every workspace gets it", set.is_global ? "on" : "", "tick"},
                       {"projects", "Projects that get it, with commas between", join(reach.projects, ", ")},
                       {"workspaces", "Workspaces that get it, with commas between", join(reach.workspaces, ", ")},
                       {"priority", "Its values win over a workspace's own, and over -var",
                        set.has_priority ? "on" : "", "tick"},
                       {.name = "revision", .value = revision_of(set), .kind = "hidden"}},
            .button = "Save",
            .back = admin_path(call, "variable-sets")};
  if (!set.id.empty()) return show_form(call, std::move(form));
  Field& owner = form.fields.emplace_back("owner", "Who owns it", "", "choice");
  if (may_change(call, set)) owner.choices.push_back({"", "The organization"});
  for (const Project& one : call.organization.all_projects()) {
    if (call.rights.maintains(one.id)) owner.choices.push_back({one.id, "The project " + one.name});
  }
  return show_form(call, std::move(form));
}

Result<> take_reach(const Call& call, net::Form& form, VariableSet& set) {
  set.projects.clear();
  for (const std::string& name : comma_separated(form["projects"])) {
    const Result<Project> project = call.organization.project_named(name);
    if (!project) return fail_input("projects", project.error().message);
    set.projects.insert(project->id);
  }
  set.workspaces.clear();
  for (const std::string& name : comma_separated(form["workspaces"])) {
    const Result<std::optional<Workspace>> found = call.services.catalog.find(call.organization.name, name);
    if (failed_with(found, Code::kInvalid) || (found && !*found))
      return fail_input("workspaces", std::format("there is no workspace {}", name),
                        "Give whole names. A set takes no pattern.");
    set.workspaces.insert(TRY(found)->id());
  }
  return {};
}

Result<Response> save_set(Call& call) {
  net::Form form = posted(call);
  const bool is_new = !call.parts.contains("item");
  const VariableSet saved = TRY(save_set_of(call, [&](VariableSet& set) -> Result<> {
    if (!is_new && form["revision"] != revision_of(set)) {
      return fail(Code::kConflict, "someone has changed this set since you opened it, so nothing was saved",
                  "To replace their change, save again.");
    }
    if (is_new) set.owner = form["owner"];
    set.name = form["name"];
    set.description = form["description"];
    set.is_global = form.contains("global");
    set.has_priority = form.contains("priority");
    return take_reach(call, form, set);
  }));
  return report(call, "saved", set_path(call, saved));
}

Result<Response> ask_to_delete_set(Call& call) {
  const VariableSet set = TRY(set_to_change(call)).set.value();
  const std::string reach = TRY(reach_in_words(call, set));
  return ask(call, {.title = std::format("Delete the variable set {}?", set.name),
                    .lines = {std::format("Its values cannot be recovered. It applies to {}.", reach)},
                    .button = "Delete",
                    .back = set_path(call, set)});
}

Result<Response> delete_set(Call& call) {
  TRY(call.services.variables.remove_set(call.caller, TRY(set_to_change(call)).set.value()));
  return report(call, "removed", admin_path(call, "variable-sets"));
}

}  // namespace

std::vector<Route> variable_set_pages() {
  return joined(
      {{{"GET", "/admin/{org}/variable-sets", kMember, list_sets},
        {"GET", "/admin/{org}/variable-sets/varset-{item}", kMember, show_set}},
       form_routes("/admin/{org}/variable-sets/new", kMember, edit_set, save_set),
       form_routes("/admin/{org}/variable-sets/varset-{item}/edit", kMember, edit_set, save_set),
       form_routes("/admin/{org}/variable-sets/varset-{item}/delete", kMember, ask_to_delete_set, delete_set)});
}

}  // namespace tfkeep::server::console
