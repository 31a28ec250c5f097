// What collectors call, with the message in protocol/api/collectors.h, and what reads their findings.

#include "server/findings/finding_routes.h"

#include "server/findings/query.h"
#include "server/web/console/console.h"

namespace tfkeep::server {
namespace {

Result<Collector> named_collector(Findings& findings, const Call& call) {
  return findings.collectors_in(call.organization.name)
      .get(call.part("cluster"), call.request.query("node").value_or(""));
}

Result<Response> take_report(Findings& findings, Call& call) {
  const Message report = call.body();
  if (!report.contains("findings")) return fail(Code::kInvalid, "this is not a collector's report");
  return findings.collectors_in(call.organization.name).take(call.caller.identity.cluster(), report).transform(done);
}

template <auto kQuery>
Result<Response> answer_query(Findings& findings, Call& call) {
  return json_response(TRY((findings.*kQuery)(call.organization.name, call.rights, call.request.query())));
}

Result<Response> list_collectors(Findings& findings, Call& call) {
  return json_response(TRY(findings.query_collectors(call.organization.name, call.rights)));
}

Result<Response> create_collector_token(Findings& findings, Call& call) {
  const std::chrono::seconds lifetime(TRY(number_in(call.body(), "lifetime_seconds")).value_or(365 * 86'400));
  const Secret token = TRY(findings.collectors_in(call.organization.name)
                               .issue_token(call.services.tokens, call.caller, call.part("cluster"), lifetime));
  return json_response({{"token", token.expose()}}, 201);
}

Result<Response> accept_files(Findings& findings, Call& call) {
  return findings.collectors_in(call.organization.name)
      .accept_files(call.caller, TRY(named_collector(findings, call)))
      .transform(done);
}

Result<Response> forget_collector(Findings& findings, Call& call) {
  return findings.collectors_in(call.organization.name)
      .forget(call.caller, TRY(named_collector(findings, call)))
      .transform(done);
}

Result<Response> findings_page(Findings& findings, Call& call) {
  const Message all = TRY(findings.query_findings(call.organization.name, call.rights, call.request.query()));
  return console::show(call, "findings",
                       {{"list", console::paged(call, all)}, {"sees_all", call.rights.everywhere() >= Role::kRead}});
}

Result<Response> collectors_page(Findings& findings, Call& call) {
  const Message all = TRY(findings.query_collectors(call.organization.name, call.rights));
  return console::show(call, "collectors", {{"list", console::paged(call, all)}});
}

}  // namespace

void mount_findings(Mount& mount) {
  Services& services = mount.services;
  auto& findings = mount.own<Findings>(mount.storage, services.audit, services.catalog, services.variables,
                                       mount.own<ManagedObjects>(services.workspaces, services.indexing));
  mount.add_sweep("forgetting vanished collectors", [&]() -> Result<> {
    for (const Organization& one : TRY(services.organizations.list())) TRY(findings.collectors_in(one.name).sweep());
    return {};
  });

  const auto to = [&](auto serve) { return std::bind_front(serve, std::ref(findings)); };
  mount.add_pages({{"GET", "/fleet/{org}/findings", kMember, to(findings_page)},
                   {"GET", "/fleet/{org}/collectors", kMember, to(collectors_page)}});
  mount.add_routes({
      {"POST", api::kReportsPath, {AccessRule::Scope::kCollector}, to(take_report), {.max_body = api::kMaxReport}},
      {"GET", "/api/tfkeep/v1/organizations/{org}/findings", kMember, to(answer_query<&Findings::query_findings>)},
      {"GET", "/api/tfkeep/v1/organizations/{org}/inventory", kMember, to(answer_query<&Findings::query_inventory>)},
      {"GET", "/api/tfkeep/v1/organizations/{org}/collectors", kMember, to(list_collectors)},
      {"POST", "/api/tfkeep/v1/organizations/{org}/clusters/{cluster}/tokens", kOrganizationAdmin,
       to(create_collector_token)},
      {"POST", "/api/tfkeep/v1/organizations/{org}/clusters/{cluster}/baseline", kOrganizationAdmin, to(accept_files)},
      {"DELETE", "/api/tfkeep/v1/organizations/{org}/clusters/{cluster}/collector", kOrganizationAdmin,
       to(forget_collector)},
  });
}

}  // namespace tfkeep::server
