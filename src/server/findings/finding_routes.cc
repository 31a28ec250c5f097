// What collectors call, with the message in protocol/api/collectors.h, and what reads their findings.

#include "server/findings/collectors.h"
#include "server/findings/query.h"
#include "server/web/route.h"

namespace tfkeep::server {
namespace {

using net::Response;

Collectors collectors_of(const Call& call) { return {call.services, call.organization.name}; }

Result<Collector> named_collector(const Call& call) {
  return collectors_of(call).get(call.part("cluster"), call.request.query("node").value_or(""));
}

Result<Response> take_report(Call& call) {
  const json::Message report = call.body();
  if (!report.contains("findings")) return fail(Code::kInvalid, "this is not a collector's report");
  return collectors_of(call).take(call.caller.identity.cluster, report).transform(done);
}

template <auto kQuery>
Result<Response> answer_query(Call& call) {
  return json_response(TRY(kQuery(call.services, call.organization.name, call.rights, call.request.query())));
}

Result<Response> list_collectors(Call& call) {
  return json_response(TRY(query_collectors(call.services, call.organization.name, call.rights)));
}

Result<Response> create_collector_token(Call& call) {
  const std::chrono::seconds lifetime(TRY(number_in(call.body(), "lifetime_seconds")).value_or(365 * 86'400));
  const Secret token = TRY(collectors_of(call).issue_token(call.caller, call.part("cluster"), lifetime));
  return json_response({{"token", token.expose()}}, 201);
}

Result<Response> accept_files(Call& call) {
  return collectors_of(call).accept_files(call.caller, TRY(named_collector(call))).transform(done);
}

Result<Response> forget_collector(Call& call) {
  return collectors_of(call).forget(call.caller, TRY(named_collector(call))).transform(done);
}

}  // namespace

std::vector<Route> finding_routes() {
  return {
      {"POST", api::kReportsPath, {AccessRule::Scope::kCollector}, take_report, api::kMaxReport},
      {"GET", "/api/tfkeep/v1/organizations/{org}/findings", kMember, answer_query<query_findings>},
      {"GET", "/api/tfkeep/v1/organizations/{org}/inventory", kMember, answer_query<query_inventory>},
      {"GET", "/api/tfkeep/v1/organizations/{org}/collectors", kMember, list_collectors},
      {"POST", "/api/tfkeep/v1/organizations/{org}/clusters/{cluster}/tokens", kOrganizationAdmin,
       create_collector_token},
      {"POST", "/api/tfkeep/v1/organizations/{org}/clusters/{cluster}/baseline", kOrganizationAdmin, accept_files},
      {"DELETE", "/api/tfkeep/v1/organizations/{org}/clusters/{cluster}/collector", kOrganizationAdmin,
       forget_collector},
  };
}

}  // namespace tfkeep::server
