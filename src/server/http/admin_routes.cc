// What `tfkeep admin` needs beyond the TFE API: tokens, grants, CI rules, history and the audit log. Plain JSON.
#include <algorithm>

#include "base/text.h"
#include "server/http/descriptions.h"
#include "server/http/router.h"
#include "server/http/token_access.h"
#include "server/runs/job_state.h"

namespace tfkeep::server {
namespace {

using json::Message;
using net::Response;

Result<Response> whoami(Call& call) {
  Message grants = Message::array();
  for (const Organization& organization : TRY(call.services.organizations.list())) {
    for (const Grant& grant : organization.grants) {
      if (!holds(call.caller.identity, organization, grant)) continue;
      grants.emplace_back(grant)["organization"] = organization.name;
    }
  }
  return json_response({{"name", call.caller.identity.name},
                        {"token", call.caller.token_id},
                        {"operator", call.caller.identity.is_operator},
                        {"grants", grants}});
}

Result<Response> routes(Call& /*call*/) {
  Message all = Message::array();
  for (const Route& route : all_routes()) all.push_back(std::format("{} {}", route.method, route.pattern));
  return json_response(all);
}

Result<Response> list_tokens(Call& call) {
  Message all = Message::array();
  for (const Token& token : TRY(governed_tokens(call))) all.push_back(describe(token, call.services.clock.now()));
  return json_response(all);
}

Result<Response> create_token(Call& call) {
  const Message body = call.body();
  const std::chrono::seconds lifetime(TRY(number_in(body, "lifetime_seconds")).value_or(90 * 86'400));
  const Tokens::Issued issued = TRY(issue_named_token(call, body.at("name"), body.value("description", ""), lifetime));
  Message answer = describe(issued.token, call.services.clock.now());
  answer["token"] = issued.text.expose();
  return json_response(answer, 201);
}

Result<Response> revoke_token(Call& call) {
  return call.services.tokens.revoke(call.caller, TRY(governed_token(call, call.part("token")))).transform(done);
}

Result<Response> list_grants(Call& call) { return json_response(call.organization.grants); }

Result<Response> add_grant(Call& call) {
  return call.services.organizations.grant(call.caller, call.organization.name, call.body()).transform(done);
}

Result<Response> remove_grant(Call& call) {
  return call.services.organizations.revoke(call.caller, call.organization.name, call.body()).transform(done);
}

Result<Response> list_rules(Call& call) { return json_response(call.organization.ci_rules); }

Result<Response> set_rule(Call& call) {
  const Message rule = call.body();
  TRY(number_in(rule, "lifetime_seconds"));
  return call.services.organizations.set_ci_rule(call.caller, call.organization.name, rule).transform(done);
}

Result<Response> remove_rule(Call& call) {
  return call.services.organizations.remove_ci_rule(call.caller, call.organization.name, call.part("rule"))
      .transform(done);
}

Result<Response> history(Call& call) {
  Message all = Message::array();
  for (const state::Version& version : TRY(TRY(call.state()).history())) all.push_back(describe(version));
  return json_response(all);
}

Result<Response> export_version(Call& call) {
  GuardedState state = TRY(call.state());
  const std::uint64_t number = parse_unsigned(call.part("version")).value_or(0);
  GuardedState::Contents contents = TRY(state.read(TRY(state.describe(number))));
  return Response{.body = std::move(contents.bytes), .kept_until_sent = std::move(contents.share)};
}

Result<Response> roll_back(Call& call) {
  const std::uint32_t number = TRY(number_in(call.body(), "version")).value_or(0);
  const GuardedState::Reinstated outcome = TRY(TRY(call.state()).roll_back(number));
  Message answer = describe(outcome.version);
  answer["written"] = outcome.is_written;
  return json_response(answer);
}

Result<Response> list_set_aside(Call& call) { return json_response(TRY(TRY(call.state()).list_set_aside())); }

Result<Response> export_set_aside(Call& call) {
  GuardedState::Contents contents = TRY(TRY(call.state()).read_set_aside(call.part("state")));
  return Response{.body = std::move(contents.bytes), .kept_until_sent = std::move(contents.share)};
}

Result<Response> recover_set_aside(Call& call) {
  const bool force = call.body().value("force", false);
  const std::string id = TRY(call.services.set_aside.find(call.visit.workspace, call.part("state"))).id;
  // The server knows which version a run began from.
  if (id.starts_with("run-"))
    return json_response(describe(TRY(recover_late_state(call.services, call.visit, id, force))));
  return json_response(describe(TRY(TRY(call.state()).recover(id, force))));
}

Result<Response> discard_set_aside(Call& call) { return TRY(call.state()).discard(call.part("state")).transform(done); }

Result<Response> prune(Call& call) {
  const Message body = call.body();
  state::Retention retention;
  retention.newest = TRY(number_in(body, "keep"));
  retention.drops_lost_writes = body.value("orphans", false);
  if (body.contains("older_than"))
    retention.younger_than = TRY(parse_duration(body.at("older_than").get<std::string>()));
  const state::Pruned pruned = TRY(TRY(call.state()).prune(retention));
  return json_response({{"versions", pruned.versions},
                        {"blobs", pruned.blobs},
                        {"orphans_kept", pruned.orphans_kept},
                        {"recorded", !pruned.unrecorded}});
}

// The first hour with entries at or after `since`, and where to go on. An organization's admin sees its entries alone.
Result<Response> audit_entries(Call& call) {
  const std::string since = call.request.query("since").value_or("");
  const std::vector<std::string> hours = TRY(call.services.audit.hours());
  const auto hour = std::ranges::lower_bound(hours, since.substr(0, 13));
  if (hour == hours.end()) return json_response({{"entries", Message::array()}, {"next", nullptr}});
  std::vector<Message> entries = TRY(call.services.audit.entries(*hour));
  std::erase_if(entries, [&](const Message& entry) {
    return entry.at("time") < since ||
           (call.parts.contains("org") && entry.at("organization") != call.organization.name);
  });
  return json_response({{"entries", entries}, {"next", hour + 1 == hours.end() ? Message() : Message(hour[1])}});
}

Result<Response> verify_audit(Call& call) { return json_response(TRY(call.services.audit.verify())); }

}  // namespace

std::vector<Route> admin_routes() {
  using enum Role;
  constexpr std::string_view kSetAside = "/api/tfkeep/v1/organizations/{org}/workspaces/{name}/set-aside/{state}";
  return {
      {"GET", "/api/tfkeep/v1/whoami", kSignedIn, whoami},
      {"GET", "/api/tfkeep/v1/routes", kSignedIn, routes},
      {"GET", "/api/tfkeep/v1/tokens", kSignedIn, list_tokens},
      {"POST", "/api/tfkeep/v1/tokens", kOperator, create_token},
      {"DELETE", "/api/tfkeep/v1/tokens/{token}", kSignedIn, revoke_token},
      {"GET", "/api/tfkeep/v1/audit", kOperator, audit_entries},
      {"GET", "/api/tfkeep/v1/audit/chains", kOperator, verify_audit},
      {"POST", "/api/tfkeep/v1/organizations/{org}/tokens", kOrganizationAdmin, create_token},
      {"GET", "/api/tfkeep/v1/organizations/{org}/grants", kOrganizationAdmin, list_grants},
      {"POST", "/api/tfkeep/v1/organizations/{org}/grants", kOrganizationAdmin, add_grant},
      {"DELETE", "/api/tfkeep/v1/organizations/{org}/grants", kOrganizationAdmin, remove_grant},
      {"GET", "/api/tfkeep/v1/organizations/{org}/ci-rules", kOrganizationAdmin, list_rules},
      {"POST", "/api/tfkeep/v1/organizations/{org}/ci-rules", kOrganizationAdmin, set_rule},
      {"DELETE", "/api/tfkeep/v1/organizations/{org}/ci-rules/{rule}", kOrganizationAdmin, remove_rule},
      {"GET", "/api/tfkeep/v1/organizations/{org}/audit", kOrganizationAdmin, audit_entries},
      {"GET", "/api/tfkeep/v1/organizations/{org}/workspaces/{name}/versions", with_role(kRead), history},
      {"GET", "/api/tfkeep/v1/organizations/{org}/workspaces/{name}/versions/{version}", with_role(kRead),
       export_version},
      {"POST", "/api/tfkeep/v1/organizations/{org}/workspaces/{name}/rollback", with_role(kWrite), roll_back},
      {"POST", "/api/tfkeep/v1/organizations/{org}/workspaces/{name}/prune", with_role(kAdmin), prune},
      {"GET", "/api/tfkeep/v1/organizations/{org}/workspaces/{name}/set-aside", with_role(kRead), list_set_aside},
      {"GET", kSetAside, with_role(kRead), export_set_aside},
      {"DELETE", kSetAside, with_role(kAdmin), discard_set_aside},
      {"POST", "/api/tfkeep/v1/organizations/{org}/workspaces/{name}/set-aside/{state}/recover", with_role(kAdmin),
       recover_set_aside},
  };
}

}  // namespace tfkeep::server
