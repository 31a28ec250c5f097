// The TFE API: the variables of a workspace or of a set.

#include "server/web/organization_changes.h"
#include "server/web/tfe/answers.h"
#include "server/web/tfe/requests.h"

namespace tfkeep::server {
namespace {

namespace tfe = backend::tfe;

std::string variable_in_path(const Call& call) {
  return call.parts.contains("variable") ? "var-" + call.part("variable") : "";
}

Result<Response> list_variables(Call& call) {
  const VariableOwner owner = TRY(named_variables(call));
  Message all = Message::array();
  for (const Variable& one : TRY(call.services.variables.list(owner))) all.push_back(describe_variable_of(owner, one));
  return tfe::document(std::move(all));
}

// Those that a run would get.
Result<Response> list_given_variables(Call& call) {
  Message all = Message::array();
  for (const GivenVariable& one : TRY(call.services.variables.given_to(call.access.workspace))) {
    if (one.is_overridden) continue;
    all.push_back(describe_variable_of(one.set ? VariableOwner({}, *one.set) : call.access, one.variable));
    all.back()["attributes"]["source"] = one.source();
  }
  return tfe::document(std::move(all));
}

Result<Response> show_variable(Call& call) {
  const VariableOwner owner = TRY(named_variables(call));
  return tfe::document(describe_variable_of(owner, TRY(call.services.variables.get(owner, variable_in_path(call)))));
}

Result<Response> set(Call& call) {
  const VariableOwner owner = TRY(named_variables(call));
  const Message data = TRY(accepted_data(
      call, {"key,value,description,category,hcl,sensitive,value-missing,revision", "configurable,workspace,varset"}));
  const Variable saved = TRY(call.services.variables.set(owner, variable_in_path(call), data.at("attributes")));
  return tfe::document(describe_variable_of(owner, saved), status_after_saving(call));
}

Result<Response> remove_variable(Call& call) {
  return call.services.variables.remove(TRY(named_variables(call)), variable_in_path(call)).transform(done);
}

}  // namespace

Message describe_variable_of(const VariableOwner& owner, const Variable& variable) {
  Message attributes = variable;
  attributes.erase("id");
  attributes.erase("is_missing");
  if (variable.is_missing) attributes["value-missing"] = true;
  if (variable.sensitive) attributes["value"] = nullptr;
  return tfe::resource("vars", variable.id, std::move(attributes),
                       owner.set ? Message{{"varset", tfe::link("varsets", owner.set->id)}}
                                 : Message{{"configurable", tfe::link("workspaces", owner.workspace.id())}});
}

std::vector<Route> variable_routes() {
  std::vector<Route> routes = {
      {"GET", "/api/v2/workspaces/ws-{id}/all-vars", with_role(Role::kRead), list_given_variables}};
  const auto add = [&](std::string_view all, std::string_view one, AccessRule reader, AccessRule writer) {
    constexpr RouteOptions kLarge{.max_body = std::size_t{1} << 20};
    routes.append_range(std::vector<Route>{{"GET", all, reader, list_variables},
                                           {"POST", all, writer, set, kLarge},
                                           {"GET", one, reader, show_variable},
                                           {"PATCH", one, writer, set, kLarge},
                                           {"DELETE", one, writer, remove_variable}});
  };
  add("/api/v2/workspaces/ws-{id}/vars", "/api/v2/workspaces/ws-{id}/vars/var-{variable}", with_role(Role::kRead),
      with_role(Role::kWrite));
  add("/api/v2/varsets/varset-{item}/relationships/vars",
      "/api/v2/varsets/varset-{item}/relationships/vars/var-{variable}", kMember, kMember);
  return routes;
}

}  // namespace tfkeep::server
