// A workspace's variables, and the forms for those of a workspace or of a set.
#include <algorithm>
#include <format>

#include "base/text.h"
#include "server/web/console/listing.h"
#include "server/web/html/templates.h"
#include "server/web/organization_changes.h"

namespace tfkeep::server::console {
namespace {

std::string variables_path(const Call& call) {
  return call.parts.contains("item") ? admin_path(call, "variable-sets/varset-" + call.part("item"))
                                     : path_of(call.access.workspace) + "/variables";
}

// A form is only for those who may send it.
Result<VariableOwner> owner_of_form(const Call& call) {
  return call.parts.contains("item") ? set_to_change(call) : VariableOwner(call.access);
}

Result<Variable> named_variable(const Call& call) {
  return call.services.variables.get(TRY(owner_of_form(call)), "var-" + call.part("variable"));
}

Result<Response> list_variables(Call& call) {
  const auto masker = TRY(masker_of(call));
  const bool may_write = call.access.role >= Role::kWrite;
  Section own{.title = "Its own",
              .columns = {"Name", "Value", "Kind"},
              .if_empty = "Runs on agents get the workspace's variables. It has none. To set one:",
              .command = std::format("tfkeep admin variable set {} NAME VALUE --org {}", call.access.workspace.name,
                                     call.organization.name)};
  if (may_write) own.actions = {{"Add a variable", variables_path(call) + "/new"}};
  Section shared{.title = "From variable sets", .columns = {"Name", "Value", "Kind", "Set"}};
  std::vector<GivenVariable> given = TRY(call.services.variables.given_to(call.access.workspace));
  std::ranges::stable_sort(given, {}, [](const GivenVariable& one) { return one.variable.key; });
  for (const auto& [variable, set, is_overridden] : given) {
    Row row = row_of_variable(variable, *masker, may_write && !set ? variables_path(call) : "");
    if (is_overridden) row.cells[1].note = "overridden, so runs do not get this value";
    if (set)
      row.cells.push_back(
          {set->name, "", admin_path(call, "variable-sets/" + set->id), set->has_priority ? "priority" : ""});
    (set ? shared : own).rows.push_back(std::move(row));
  }
  return show_listing(call, "variables", shared.rows.empty() ? std::vector{own} : std::vector{own, shared});
}

// One that is removed while its form is open can be added again from that form.
Result<Variable> variable_of_form(const Call& call) {
  const Result<Variable> found = call.parts.contains("variable") ? named_variable(call) : Variable();
  return failed_with(found, Code::kNotFound) && call.request.method == "POST" ? Variable() : found;
}

Result<Response> edit_variable(Call& call) {
  const Variable variable = TRY(variable_of_form(call));
  const SharedMasker masker = TRY(call.services.variables.masker(TRY(owner_of_form(call))));
  // One that a page would not show exactly is withheld from the form, so that saving it cannot change it.
  const bool is_withheld = variable.sensitive || visible(masker->mask(variable.value)) != variable.value;
  Form form{.title = variable.id.empty() ? "Add a variable" : "Edit " + variable.key,
            .button = "Save",
            .back = variables_path(call)};
  if (call.refusal && call.refusal->code == Code::kConflict && !variable.id.empty()) {
    form.lines = {
        is_withheld ? "Its value cannot be shown." : "Its value is now: " + variable.value,
        "Its description is now: " + variable.description,
        std::format("It is {}HCL, and {}sensitive.", variable.hcl ? "" : "not ", variable.sensitive ? "" : "not ")};
  }
  if (variable.id.empty()) {
    form.fields = {{.name = "key", .label = "Name", .is_required = true},
                   {"category",
                    "Kind",
                    "terraform",
                    "choice",
                    {{"terraform", "Input variable"}, {"env", "Environment variable"}}}};
  }
  form.fields.append_range(std::vector<Field>{
      {"value", is_withheld && !variable.is_missing ? "New value, or nothing to keep the present one" : "Value",
       is_withheld ? "" : variable.value, "lines"},
      {"description", "Description", variable.description},
      {"hcl", "An HCL expression, such as a list", variable.hcl ? "on" : "", "tick"},
      {.name = "withheld", .value = is_withheld ? "yes" : "", .kind = "kept"},
      {.name = "revision", .value = variable.revision, .kind = "hidden"}});
  if (!variable.sensitive) form.fields.push_back({"sensitive", "Sensitive: never shown again", "", "tick"});
  if (variable.sensitive) form.fields.push_back({.name = "sensitive", .value = "on", .kind = "hidden"});
  return show_form(call, std::move(form));
}

Result<Response> save_variable(Call& call) {
  const Variable old = TRY(variable_of_form(call));
  net::Form form = net::parse_form(call.request.body);
  if (old.id.empty() && !form.contains("key"))
    return fail(Code::kConflict, "someone has removed this variable", "To add it again, give its name and its kind.");
  const std::optional<std::string> seen =
      !old.id.empty() && form.contains("revision") ? std::optional(form["revision"]) : std::nullopt;
  std::erase(form["value"], '\r');  // A browser sends each line break as CRLF.
  Message attributes = {{"description", form["description"]},
                        {"hcl", form.contains("hcl")},
                        {"sensitive", old.sensitive || form.contains("sensitive")}};
  if (old.id.empty()) attributes.update({{"key", trim(form["key"])}, {"category", form["category"]}});
  if (!form["value"].empty() || form["withheld"].empty()) attributes["value"] = form["value"];
  TRY(call.services.variables.set(TRY(owner_of_form(call)), old.id, attributes, seen));
  return report(call, "saved", variables_path(call));
}

Result<Response> ask_to_remove_variable(Call& call) {
  return ask(call, {.title = std::format("Remove the variable {}?", TRY(named_variable(call)).key),
                    .lines = {"Its value cannot be recovered, and later runs go without it."},
                    .button = "Remove",
                    .back = variables_path(call)});
}

Result<Response> remove_variable(Call& call) {
  TRY(call.services.variables.remove(TRY(owner_of_form(call)), "var-" + call.part("variable")));
  return report(call, "removed", variables_path(call));
}

}  // namespace

Result<SharedMasker> masker_of(const Call& call) { return call.services.variables.masker(call.access.workspace); }

std::vector<Route> variable_pages() {
  constexpr AccessRule kWrite = with_role(Role::kWrite);
  constexpr RouteOptions kLarge{.max_body = std::size_t{1} << 20};
  return joined(
      {{{"GET", "/app/{org}/{name}/variables", with_role(Role::kRead), list_variables}},
       form_routes("/app/{org}/{name}/variables/new", kWrite, edit_variable, save_variable, kLarge),
       form_routes("/app/{org}/{name}/variables/var-{variable}", kWrite, edit_variable, save_variable, kLarge),
       form_routes("/app/{org}/{name}/variables/var-{variable}/remove", kWrite, ask_to_remove_variable,
                   remove_variable),
       form_routes("/admin/{org}/variable-sets/varset-{item}/new", kMember, edit_variable, save_variable, kLarge),
       form_routes("/admin/{org}/variable-sets/varset-{item}/var-{variable}", kMember, edit_variable, save_variable,
                   kLarge),
       form_routes("/admin/{org}/variable-sets/varset-{item}/var-{variable}/remove", kMember, ask_to_remove_variable,
                   remove_variable)});
}

}  // namespace tfkeep::server::console
