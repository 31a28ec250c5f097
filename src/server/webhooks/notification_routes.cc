// The TFE API: a workspace's notification configurations. They are for its admins, because a URL is often a secret.

#include <functional>

#include "server/web/tfe/answers.h"
#include "server/web/tfe/requests.h"
#include "server/webhooks/webhook_routes.h"

namespace tfkeep::server {
namespace {

namespace tfe = backend::tfe;

Message describe_notification(const Call& call, const Webhook& webhook) {
  return tfe::resource("notification-configurations", webhook.id,
                       {{"name", webhook.name},
                        {"destination-type", webhook.format},
                        {"url", webhook.url},
                        {"token", nullptr},
                        {"enabled", webhook.is_enabled},
                        {"triggers", webhook.occasions},
                        {"created-at", webhook.created}},
                       {{"subscribable", tfe::link("workspaces", call.access.workspace.id())}});
}

Result<Webhook> named_notification(Webhooks& webhooks, const Call& call) {
  return webhooks.get(call.access.workspace, "nc-" + call.part("id"));
}

Result<Response> list_notifications(Webhooks& webhooks, Call& call) {
  const std::vector<Webhook> all = TRY(webhooks.list(call.access.workspace));
  return page_of(call.request, all.size(), [&](std::size_t at) { return describe_notification(call, all[at]); });
}

Result<Response> show_notification(Webhooks& webhooks, Call& call) {
  return tfe::document(describe_notification(call, TRY(named_notification(webhooks, call))));
}

Result<Response> save_notification(Webhooks& webhooks, Call& call) {
  const Message data = TRY(accepted_data(call, {"name,destination-type,url,token,enabled,triggers", "subscribable"}));
  const bool is_new = call.request.method == "POST";
  const Webhook saved = TRY(webhooks.save(call.access, is_new ? "" : "nc-" + call.part("id"), [&](Webhook& webhook) {
    if (is_new) webhook.is_enabled = false;
    webhook.origin = call.origin;
    take_attribute(data, "name", webhook.name);
    take_attribute(data, "destination-type", webhook.format);
    take_attribute(data, "url", webhook.url);
    take_attribute(data, "token", webhook.token);
    take_attribute(data, "enabled", webhook.is_enabled);
    take_attribute(data, "triggers", webhook.occasions);
  }));
  return tfe::document(describe_notification(call, saved), status_after_saving(call));
}

Result<Response> verify_notification(Webhooks& webhooks, Call& call) {
  TRY(webhooks.verify(call.access, TRY(named_notification(webhooks, call))));
  return show_notification(webhooks, call);
}

Result<Response> remove_notification(Webhooks& webhooks, Call& call) {
  return webhooks.remove(call.access, "nc-" + call.part("id")).transform(done);
}

}  // namespace

std::vector<Route> notification_routes(Webhooks& webhooks) {
  const auto to = [&](auto serve) { return std::bind_front(serve, std::ref(webhooks)); };
  constexpr std::string_view kAll = "/api/v2/workspaces/ws-{id}/notification-configurations";
  constexpr std::string_view kOne = "/api/v2/notification-configurations/nc-{id}";
  constexpr AccessRule kAdmin = with_role(Role::kAdmin);
  return refusing_other_queries({
      {"GET", kAll, kAdmin, to(list_notifications)},
      {"POST", kAll, kAdmin, to(save_notification)},
      {"GET", kOne, kAdmin, to(show_notification)},
      {"PATCH", kOne, kAdmin, to(save_notification)},
      {"DELETE", kOne, kAdmin, to(remove_notification)},
      {"POST", "/api/v2/notification-configurations/nc-{id}/actions/verify", kAdmin, to(verify_notification)},
  });
}

}  // namespace tfkeep::server
