// An organization's webhooks. Plain JSON.

#include "server/webhooks/webhook_routes.h"

#include "server/webhooks/webhooks.h"

namespace tfkeep::server {
namespace {

Result<Response> list_webhooks(Webhooks& webhooks, Call& call) {
  return json_response(TRY(describe_webhooks(webhooks, call.organization.name)));
}

Result<Response> add_webhook(Webhooks& webhooks, Call& call) {
  const Message body = call.body();
  const Webhook added = TRY(webhooks.add(call.caller, call.organization.name,
                                         {.name = body.value("name", ""),
                                          .url = body.value("url", ""),
                                          .workspaces = body.value("workspaces", "*"),
                                          .format = body.value("format", std::string(Webhook::kOwnFormat)),
                                          .origin = call.origin}));
  return json_response({{"name", added.name}, {"secret", added.secret}}, 201);
}

Result<Response> remove_webhook(Webhooks& webhooks, Call& call) {
  return webhooks.remove(call.caller, call.organization.name, call.part("webhook")).transform(done);
}

}  // namespace

Result<Message> describe_webhooks(Webhooks& webhooks, const std::string& organization) {
  Message all = Message::array();
  for (const Webhook& one : TRY(webhooks.list(organization))) {
    all.push_back({{"name", one.name},
                   {"host", net::host_and_port(one.url).host},
                   {"workspaces", one.workspaces},
                   {"format", one.format}});
  }
  return all;
}

void mount_webhooks(Mount& mount) {
  Services& services = mount.services;
  auto& webhooks = mount.own<Webhooks>(
      mount.storage.documents, mount.storage.encrypted_lists, services.organizations, services.audit, mount.transport,
      Webhooks::Options{services.options.webhook_ranges, services.options.url}, services.log);
  services.feed.subscribe("webhooks", [&](const Event& event) -> Result<bool> {
    return event.kind == Event::Kind::kRun ? webhooks.report(event.workspace, *event.run) : false;
  });
  services.feed.subscribe("notifications", [&](const Event& event) -> Result<bool> {
    return event.kind == Event::Kind::kRun ? webhooks.notify(event.workspace, *event.run, event.earlier) : false;
  });
  mount.add_sweep("removing the notifications of deleted workspaces", [&] { return webhooks.sweep(services.catalog); });
  mount.chores.push_back({"delivering to webhooks", std::chrono::seconds(2), [&](const std::stop_token& stop) {
                            return webhooks.deliver([&] { return stop.stop_requested(); });
                          }});

  const auto to = [&](auto serve) { return std::bind_front(serve, std::ref(webhooks)); };
  mount.add_pages(webhook_pages(webhooks));
  mount.add_pages(notification_pages(webhooks));
  mount.add_routes(notification_routes(webhooks));
  mount.add_routes({
      {"GET", "/api/tfkeep/v1/organizations/{org}/webhooks", kOrganizationAdmin, to(list_webhooks)},
      {"POST", "/api/tfkeep/v1/organizations/{org}/webhooks", kOrganizationAdmin, to(add_webhook)},
      {"DELETE", "/api/tfkeep/v1/organizations/{org}/webhooks/{webhook}", kOrganizationAdmin, to(remove_webhook)},
  });
}

}  // namespace tfkeep::server
