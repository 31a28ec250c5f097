// What `tfkeep admin` needs beyond the TFE API: history, states that are set aside, and the audit log. Plain JSON.
#include <algorithm>

#include "base/text.h"
#include "server/web/descriptions.h"
#include "server/web/route.h"

namespace tfkeep::server {
namespace {

Result<Response> history(Call& call) {
  return json_response(TRY(describe_versions(call.services, TRY(TRY(call.state()).history()))));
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
  Message answer = server::describe(outcome.version);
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
  const std::string id = TRY(TRY(call.state()).find_set_aside(call.part("state"))).id;
  // The server knows which version a run began from.
  if (id.starts_with("run-"))
    return json_response(server::describe(TRY(call.services.jobs.recover_state(call.access, id, force))));
  return json_response(server::describe(TRY(TRY(call.state()).recover(id, force))));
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
    const bool is_anothers = call.parts.contains("org") && entry.at("organization") != call.organization.name;
    return !Audit::is_damage(entry) && (entry.at("time") < since || is_anothers);
  });
  return json_response({{"entries", entries}, {"next", hour + 1 == hours.end() ? Message() : Message(hour[1])}});
}

Result<Response> verify_audit(Call& call) { return json_response(TRY(call.services.audit.verify())); }

}  // namespace

std::vector<Route> admin_routes() {
  using enum Role;
  constexpr std::string_view kSetAside = "/api/tfkeep/v1/organizations/{org}/workspaces/{name}/set-aside/{state}";
  return {
      {"GET", "/api/tfkeep/v1/audit", kOperator, audit_entries},
      {"GET", "/api/tfkeep/v1/audit/chains", kOperator, verify_audit},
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
