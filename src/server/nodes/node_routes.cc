// What nodes call, with the messages in protocol/api/nodes.h, and what their admins do.
#include "server/nodes/node_routes.h"

#include "base/text.h"
#include "server/nodes/check_in.h"
#include "server/nodes/joining.h"
#include "server/nodes/outputs.h"
#include "server/nodes/status.h"

namespace tfkeep::server {
namespace {

Result<Response> challenge(const Fleet& fleet, Call& /*call*/) { return json_response(new_challenge(fleet)); }

Result<Response> take_join(const Fleet& fleet, Call& call) {
  const auto certificate = TRY(let_join(fleet, call.body(), call.caller.address));
  return json_response({{"certificate", certificate}});
}

Result<Response> take_check_in(const Fleet& fleet, const Node& node, Call& call) {
  return json_response(TRY(check_in(fleet, node, call.body())));
}

Result<NodeRole> own_role(const Fleet& fleet, const Node& node) {
  return Roles(fleet, node.organization).get(node.role);
}

Result<Response> send_bundle(const Fleet& fleet, const Node& node, Call& call) {
  const NodeRole role = TRY(own_role(fleet, node));
  const Bundle bundle = TRY(role.bundle(parse_unsigned(call.part("version")).value_or(0)));
  Budget::Share share = call.services.reading.take(bundle.size, std::chrono::seconds(5));
  if (!share) return fail(Code::kUnavailable, "too much is being read at once", "Try again in a moment.");
  return Response{.body = TRY(fleet.storage.artifacts.get(role.id, bundle.file)), .kept_until_sent = std::move(share)};
}

Result<Response> send_outputs(const Fleet& fleet, const Node& node, Call& call) {
  return Response{.body = TRY(read_outputs(fleet, call.caller, TRY(own_role(fleet, node))))};
}

Roles roles_of(const Fleet& fleet, const Call& call) { return {fleet, call.organization.name}; }

Result<Response> described(const Fleet& fleet, const Result<NodeRole>& found) {
  const NodeRole role = TRY(found);
  return json_response(TRY(FleetStatus::of(fleet, role.organization)).describe(role));
}

Result<Response> list_roles(const Fleet& fleet, Call& call) {
  const FleetStatus status = TRY(FleetStatus::of(fleet, call.organization.name));
  Message all = Message::array();
  for (const NodeRole& role : status.roles()) all.push_back(status.describe(role));
  return json_response(all);
}

Result<Response> show_role(const Fleet& fleet, Call& call) {
  return described(fleet, roles_of(fleet, call).get(call.part("role")));
}
Result<Response> resume(const Fleet& fleet, Call& call) {
  return described(fleet, roles_of(fleet, call).resume(call.caller, call.part("role")));
}
Result<Response> remove_role(const Fleet& fleet, Call& call) {
  return roles_of(fleet, call).remove(call.caller, call.part("role")).transform(done);
}

Result<Response> set_role(const Fleet& fleet, Call& call) {
  return described(fleet, roles_of(fleet, call).configure(call.caller, call.part("role"), call.body()));
}

Result<Response> push(const Fleet& fleet, Call& call) {
  const std::uint64_t timeout = parse_unsigned(call.request.query("timeout").value_or("600")).value_or(0);
  const Bundle bundle{.entry = call.request.query("entry").value_or("run"),
                      .timeout_seconds = static_cast<std::int64_t>(timeout)};
  return described(fleet, roles_of(fleet, call).push(call.caller, call.part("role"), bundle, call.request.body));
}

Result<Response> roll_back_role(const Fleet& fleet, Call& call) {
  const std::optional<std::uint64_t> version = TRY(number_in(call.body(), "version"));
  return described(fleet, roles_of(fleet, call).roll_back(call.caller, call.part("role"), version));
}

Result<Response> issue_token(const Fleet& fleet, Call& call) {
  const std::chrono::seconds lifetime(TRY(number_in(call.body(), "lifetime_seconds")).value_or(3600));
  const Secret token =
      TRY(issue_join_token(fleet, call.caller, TRY(roles_of(fleet, call).get(call.part("role"))), lifetime));
  return json_response({{"token", token.expose()}}, 201);
}

Result<Response> list_nodes(const Fleet& fleet, Call& call) {
  const FleetStatus status = TRY(FleetStatus::of(fleet, call.organization.name));
  Message all = Message::array();
  for (const Node& node : status.nodes()) all.push_back(status.describe(node));
  return json_response(all);
}

Result<Node> named_node(const Fleet& fleet, const Call& call) {
  return Nodes(fleet).named(call.organization.name, call.part("node"));
}

Result<Response> show_log(const Fleet& fleet, Call& call) {
  const auto log = TRY(Nodes(fleet).log_of(TRY(named_node(fleet, call))));
  return json_response({{"log", log}});
}
Result<Response> revoke(const Fleet& fleet, Call& call) {
  return Nodes(fleet).revoke(call.caller, TRY(named_node(fleet, call))).transform(done);
}
Result<Response> forget(const Fleet& fleet, Call& call) {
  return Nodes(fleet).forget(call.caller, TRY(named_node(fleet, call))).transform(done);
}

}  // namespace

void mount_nodes(Mount& mount) {
  Services& services = mount.services;
  const auto& fleet =
      mount.own<Fleet>(Fleet{mount.storage, services.clock, services.audit, services.catalog, services.workspaces,
                             services.tokens, services.signed_tokens, services.options.sts, mount.transport});
  mount.add_sweep("forgetting vanished nodes", [&] { return Nodes(fleet).sweep(); });
  mount.add_sweep("forgetting expired join tokens", [&] { return sweep_join_tokens(fleet); });

  constexpr AccessRule kNode{AccessRule::Scope::kNode};
  const auto to = [&](auto serve) { return std::bind_front(serve, std::cref(fleet)); };
  const auto as_node = [&](auto serve) {
    return [&fleet, serve](Call& call) -> Result<Response> {
      Node node = TRY(identify_node(fleet, std::get<crypto::Holder>(call.principal)));
      node.address = call.caller.address;
      call.caller = node.as_caller();
      return serve(fleet, node, call);
    };
  };
  mount.add_pages(node_pages(fleet));
  mount.add_routes({
      {"POST", "/api/tfkeep/v1/node/challenges", kAnyone, to(challenge)},
      {"POST", "/api/tfkeep/v1/node/joins", kAnyone, to(take_join), {.is_sign_in = true}},
      {"POST",
       "/api/tfkeep/v1/node/check-ins",
       kNode,
       as_node(take_check_in),
       {.max_body = 8 * api::kMaxNodeLog, .is_routine = true}},
      {"GET", "/api/tfkeep/v1/node/bundles/{version}", kNode, as_node(send_bundle)},
      {"GET", "/api/tfkeep/v1/node/outputs", kNode, as_node(send_outputs)},
      {"GET", "/api/tfkeep/v1/organizations/{org}/roles", kOrganizationAdmin, to(list_roles)},
      {"GET", "/api/tfkeep/v1/organizations/{org}/roles/{role}", kOrganizationAdmin, to(show_role)},
      {"PUT", "/api/tfkeep/v1/organizations/{org}/roles/{role}", kOrganizationAdmin, to(set_role)},
      {"DELETE", "/api/tfkeep/v1/organizations/{org}/roles/{role}", kOrganizationAdmin, to(remove_role)},
      {"POST",
       "/api/tfkeep/v1/organizations/{org}/roles/{role}/bundles",
       kOrganizationAdmin,
       to(push),
       {.max_body = api::kMaxBundle}},
      {"POST", "/api/tfkeep/v1/organizations/{org}/roles/{role}/rollback", kOrganizationAdmin, to(roll_back_role)},
      {"POST", "/api/tfkeep/v1/organizations/{org}/roles/{role}/resume", kOrganizationAdmin, to(resume)},
      {"POST", "/api/tfkeep/v1/organizations/{org}/roles/{role}/tokens", kOrganizationAdmin, to(issue_token)},
      {"GET", "/api/tfkeep/v1/organizations/{org}/nodes", kOrganizationAdmin, to(list_nodes)},
      {"GET", "/api/tfkeep/v1/organizations/{org}/nodes/{node}/log", kOrganizationAdmin, to(show_log)},
      {"POST", "/api/tfkeep/v1/organizations/{org}/nodes/{node}/revoke", kOrganizationAdmin, to(revoke)},
      {"DELETE", "/api/tfkeep/v1/organizations/{org}/nodes/{node}", kOrganizationAdmin, to(forget)},
  });
}

}  // namespace tfkeep::server
