// A workspace's variables.
#include <algorithm>
#include <format>

#include "base/text.h"
#include "server/web/console/console.h"
#include "server/web/html/templates.h"

namespace tfkeep::server::console {
namespace {

std::string variables_path(const Call& call) { return path_of(call.access.workspace) + "/variables"; }

// One that a page would not show exactly is withheld from the form, so that saving it cannot change it.
Message describe_variable(const Variable& variable, const secrets::Masker& masker) {
  Message shown = variable;
  shown["value"] = variable.sensitive ? "" : masker.mask(variable.value);
  shown["is_withheld"] = variable.sensitive || visible(masker.mask(variable.value)) != variable.value;
  return shown;
}

Result<Variable> named_variable(const Call& call) {
  return call.services.variables.get(call.access.workspace, "var-" + call.part("variable"));
}

Result<Response> list_variables(Call& call) {
  const auto masker = TRY(masker_of(call));
  std::vector<Variable> all = TRY(call.services.variables.list(call.access.workspace));
  std::ranges::sort(all, {}, &Variable::key);
  const auto variable = [&](std::size_t at) { return describe_variable(all[at], *masker); };
  auto list = TRY(paged(call, all.size(), variable));
  return show_in_workspace(call, "variables", {{"list", std::move(list)}});
}

Result<Response> edit_variable(Call& call) {
  const Variable variable = call.parts.contains("variable") ? TRY(named_variable(call)) : Variable();
  const auto masker = TRY(masker_of(call));
  return show_in_workspace(call, "variable", {{"variable", describe_variable(variable, *masker)}});
}

Result<Response> save_variable(Call& call) {
  const Variable old = call.parts.contains("variable") ? TRY(named_variable(call)) : Variable();
  net::Form form = net::parse_form(call.request.body);
  std::erase(form["value"], '\r');  // A browser sends each line break as CRLF.
  Message attributes = {{"description", form["description"]},
                        {"hcl", form.contains("hcl")},
                        {"sensitive", old.sensitive || form.contains("sensitive")}};
  if (old.id.empty()) attributes.update({{"key", trim(form["key"])}, {"category", form["category"]}});
  if (!form["value"].empty() || !form.contains("withheld")) attributes["value"] = form["value"];
  TRY(call.services.variables.set(call.access, old.id, attributes));
  return report("saved", variables_path(call));
}

Result<Response> ask_to_remove_variable(Call& call) {
  return ask(call, {.title = std::format("Remove the variable {}?", TRY(named_variable(call)).key),
                    .lines = {"Its value cannot be recovered, and later runs go without it."},
                    .button = "Remove",
                    .back = variables_path(call)});
}

Result<Response> remove_variable(Call& call) {
  TRY(call.services.variables.remove(call.access, "var-" + call.part("variable")));
  return report("removed", variables_path(call));
}

}  // namespace

Result<SharedMasker> masker_of(const Call& call) { return call.services.variables.masker(call.access.workspace); }

std::vector<Route> variable_pages() {
  constexpr AccessRule kWrite = with_role(Role::kWrite);
  constexpr std::size_t kMaxForm = std::size_t{1} << 20;
  return {
      {"GET", "/app/{org}/{name}/variables", with_role(Role::kRead), list_variables},
      {"GET", "/app/{org}/{name}/variables/new", kWrite, edit_variable},
      {"POST", "/app/{org}/{name}/variables/new", kWrite, save_variable, {.max_body = kMaxForm}},
      {"GET", "/app/{org}/{name}/variables/var-{variable}", kWrite, edit_variable},
      {"POST", "/app/{org}/{name}/variables/var-{variable}", kWrite, save_variable, {.max_body = kMaxForm}},
      {"GET", "/app/{org}/{name}/variables/var-{variable}/remove", kWrite, ask_to_remove_variable},
      {"POST", "/app/{org}/{name}/variables/var-{variable}/remove", kWrite, remove_variable},
  };
}

}  // namespace tfkeep::server::console
