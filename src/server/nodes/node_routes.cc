// What nodes call, with the messages in protocol/api/nodes.h, and what their admins do.
#include "base/text.h"
#include "server/nodes/check_in.h"
#include "server/nodes/joining.h"
#include "server/nodes/outputs.h"
#include "server/web/descriptions.h"
#include "server/web/route.h"

namespace tfkeep::server {
namespace {

using json::Message;
using net::Response;

Result<Response> challenge(Call& call) { return json_response(new_challenge(call.services)); }

Result<Response> take_join(Call& call) {
  const auto certificate = TRY(let_join(call.services, call.body(), call.caller.address));
  return json_response({{"certificate", certificate}});
}

Result<Response> take_check_in(Call& call) {
  return json_response(TRY(check_in(call.services, call.node, call.body())));
}

Result<NodeRole> own_role(const Call& call) { return Roles(call.services, call.node.organization).get(call.node.role); }

Result<Response> send_bundle(Call& call) {
  const NodeRole role = TRY(own_role(call));
  const Bundle bundle = TRY(role.bundle(parse_unsigned(call.part("version")).value_or(0)));
  Budget::Share share = call.services.reading.take(bundle.size, std::chrono::seconds(5));
  if (!share) return fail(Code::kUnavailable, "too much is being read at once");
  return Response{.body = TRY(call.services.artifacts.get(role.id, bundle.file)), .kept_until_sent = std::move(share)};
}

Result<Response> send_outputs(Call& call) {
  return Response{.body = TRY(read_outputs(call.services, call.caller, TRY(own_role(call))))};
}

Roles roles_of(const Call& call) { return {call.services, call.organization.name}; }

Result<Response> described(const Result<NodeRole>& role) { return json_response(describe(TRY(role))); }

Result<Response> list_roles(Call& call) {
  Message all = Message::array();
  for (const NodeRole& role : TRY(roles_of(call).list())) all.push_back(describe(role));
  return json_response(all);
}

Result<Response> show_role(Call& call) { return described(roles_of(call).get(call.part("role"))); }
Result<Response> resume(Call& call) { return described(roles_of(call).resume(call.caller, call.part("role"))); }
Result<Response> remove_role(Call& call) {
  return roles_of(call).remove(call.caller, call.part("role")).transform(done);
}

Result<Response> set_role(Call& call) {
  return described(roles_of(call).configure(call.caller, call.part("role"), call.body()));
}

Result<Response> push(Call& call) {
  const std::uint64_t timeout = parse_unsigned(call.request.query("timeout").value_or("600")).value_or(0);
  const Bundle bundle{.entry = call.request.query("entry").value_or("run"),
                      .timeout_seconds = static_cast<std::int64_t>(timeout)};
  return described(roles_of(call).push(call.caller, call.part("role"), bundle, call.request.body));
}

Result<Response> roll_back_role(Call& call) {
  const std::optional<std::uint64_t> version = TRY(number_in(call.body(), "version"));
  return described(roles_of(call).roll_back(call.caller, call.part("role"), version));
}

Result<Response> issue_token(Call& call) {
  const std::chrono::seconds lifetime(TRY(number_in(call.body(), "lifetime_seconds")).value_or(3600));
  const Secret token =
      TRY(issue_join_token(call.services, call.caller, TRY(roles_of(call).get(call.part("role"))), lifetime));
  return json_response({{"token", token.expose()}}, 201);
}

Result<Response> list_nodes(Call& call) {
  Message all = Message::array();
  for (const Node& node : TRY(Nodes(call.services).list(call.organization.name))) {
    all.push_back(describe(node, call.services.clock.now()));
  }
  return json_response(all);
}

Result<Node> named_node(const Call& call) {
  return Nodes(call.services).named(call.organization.name, call.part("node"));
}

Result<Response> show_log(Call& call) {
  const auto log = TRY(Nodes(call.services).log_of(TRY(named_node(call))));
  return json_response({{"log", log}});
}
Result<Response> revoke(Call& call) {
  return Nodes(call.services).revoke(call.caller, TRY(named_node(call))).transform(done);
}
Result<Response> forget(Call& call) {
  return Nodes(call.services).forget(call.caller, TRY(named_node(call))).transform(done);
}

}  // namespace

std::vector<Route> node_routes() {
  constexpr AccessRule kNode{AccessRule::Scope::kNode};
  return {
      {"POST", "/api/tfkeep/v1/node/challenges", kAnyone, challenge},
      {"POST", "/api/tfkeep/v1/node/joins", kAnyone, take_join},
      {"POST", "/api/tfkeep/v1/node/check-ins", kNode, take_check_in, 8 * api::kMaxNodeLog},
      {"GET", "/api/tfkeep/v1/node/bundles/{version}", kNode, send_bundle},
      {"GET", "/api/tfkeep/v1/node/outputs", kNode, send_outputs},
      {"GET", "/api/tfkeep/v1/organizations/{org}/roles", kOrganizationAdmin, list_roles},
      {"GET", "/api/tfkeep/v1/organizations/{org}/roles/{role}", kOrganizationAdmin, show_role},
      {"PUT", "/api/tfkeep/v1/organizations/{org}/roles/{role}", kOrganizationAdmin, set_role},
      {"DELETE", "/api/tfkeep/v1/organizations/{org}/roles/{role}", kOrganizationAdmin, remove_role},
      {"POST", "/api/tfkeep/v1/organizations/{org}/roles/{role}/bundles", kOrganizationAdmin, push, api::kMaxBundle},
      {"POST", "/api/tfkeep/v1/organizations/{org}/roles/{role}/rollback", kOrganizationAdmin, roll_back_role},
      {"POST", "/api/tfkeep/v1/organizations/{org}/roles/{role}/resume", kOrganizationAdmin, resume},
      {"POST", "/api/tfkeep/v1/organizations/{org}/roles/{role}/tokens", kOrganizationAdmin, issue_token},
      {"GET", "/api/tfkeep/v1/organizations/{org}/nodes", kOrganizationAdmin, list_nodes},
      {"GET", "/api/tfkeep/v1/organizations/{org}/nodes/{node}/log", kOrganizationAdmin, show_log},
      {"POST", "/api/tfkeep/v1/organizations/{org}/nodes/{node}/revoke", kOrganizationAdmin, revoke},
      {"DELETE", "/api/tfkeep/v1/organizations/{org}/nodes/{node}", kOrganizationAdmin, forget},
  };
}

}  // namespace tfkeep::server
