// The TFE API: workspace variables.

#include "protocol/backend/tfe.h"
#include "server/web/route.h"

namespace tfkeep::server {
namespace {

namespace tfe = backend::tfe;

Message describe(const Call& call, const Variable& variable) {
  Message attributes = variable;
  attributes.erase("id");
  if (variable.sensitive) attributes["value"] = nullptr;
  return tfe::resource("vars", variable.id, std::move(attributes),
                       {{"configurable", tfe::link("workspaces", call.access.workspace.id())}});
}

Result<Response> list_variables(Call& call) {
  Message all = Message::array();
  for (const Variable& one : TRY(call.services.variables.list(call.access.workspace)))
    all.push_back(describe(call, one));
  return tfe::document(std::move(all));
}

Result<Response> show_variable(Call& call) {
  const Variable variable = TRY(call.services.variables.get(call.access.workspace, "var-" + call.part("variable")));
  return tfe::document(describe(call, variable));
}

Result<Response> set(Call& call) {
  const std::string id = call.parts.contains("variable") ? "var-" + call.part("variable") : "";
  const Message attributes = TRY(tfe::data_of(call.request.body)).at("attributes");
  return tfe::document(describe(call, TRY(call.services.variables.set(call.access, id, attributes))),
                       id.empty() ? 201 : 200);
}

Result<Response> remove_variable(Call& call) {
  TRY(call.services.variables.remove(call.access, "var-" + call.part("variable")));
  return Response{.status = 204};
}

}  // namespace

std::vector<Route> variable_routes() {
  using enum Role;
  constexpr std::size_t kMaxBody = std::size_t{1} << 20;
  constexpr std::string_view kAll = "/api/v2/workspaces/ws-{id}/vars";
  constexpr std::string_view kOne = "/api/v2/workspaces/ws-{id}/vars/var-{variable}";
  return {
      {"GET", kAll, with_role(kRead), list_variables},
      {"GET", "/api/v2/workspaces/ws-{id}/all-vars", with_role(kRead), list_variables},
      {"POST", kAll, with_role(kWrite), set, {.max_body = kMaxBody}},
      {"GET", kOne, with_role(kRead), show_variable},
      {"PATCH", kOne, with_role(kWrite), set, {.max_body = kMaxBody}},
      {"DELETE", kOne, with_role(kWrite), remove_variable},
  };
}

}  // namespace tfkeep::server
