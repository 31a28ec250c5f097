// An organization's webhooks. Plain JSON.
#include "server/web/route.h"

namespace tfkeep::server {
namespace {

using json::Message;
using net::Response;

Result<Response> list_webhooks(Call& call) {
  Message all = Message::array();
  for (const Webhook& one : TRY(call.services.webhooks.list(call.organization.name))) {
    all.push_back({{"name", one.name}, {"host", net::host_and_port(one.url).host}, {"workspaces", one.workspaces}});
  }
  return json_response(all);
}

Result<Response> add_webhook(Call& call) {
  const Webhook added = TRY(call.services.webhooks.add(call.caller, call.organization.name, call.body()));
  return json_response({{"name", added.name}, {"secret", added.secret}}, 201);
}

Result<Response> remove_webhook(Call& call) {
  return call.services.webhooks.remove(call.caller, call.organization.name, call.part("webhook")).transform(done);
}

}  // namespace

std::vector<Route> webhook_routes() {
  return {
      {"GET", "/api/tfkeep/v1/organizations/{org}/webhooks", kOrganizationAdmin, list_webhooks},
      {"POST", "/api/tfkeep/v1/organizations/{org}/webhooks", kOrganizationAdmin, add_webhook},
      {"DELETE", "/api/tfkeep/v1/organizations/{org}/webhooks/{webhook}", kOrganizationAdmin, remove_webhook},
  };
}

}  // namespace tfkeep::server
