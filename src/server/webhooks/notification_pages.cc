// The console's pages of a workspace's notifications.

#include <array>
#include <format>
#include <ranges>

#include "base/text.h"
#include "server/web/console/listing.h"
#include "server/webhooks/messages.h"
#include "server/webhooks/webhook_routes.h"

namespace tfkeep::server {
namespace {

constexpr auto kOccasionsInWords = std::to_array<std::string_view>(
    {"A run is created", "A plan begins", "A run waits for a yes", "An apply begins", "A run succeeds",
     "A run fails or is stopped", "Drift is found", "A drift check fails"});
static_assert(kOccasionsInWords.size() == kOccasions.size());

std::string notifications_path(const Call& call) { return console::path_of(call.access.workspace) + "/notifications"; }

// A new one, if the path names none.
Result<Webhook> notification_of_form(Webhooks& webhooks, const Call& call) {
  if (call.parts.contains("notification"))
    return webhooks.get(call.access.workspace, "nc-" + call.part("notification"));
  return Webhook{.format = "slack", .occasions = {"run:needs_attention", "run:errored", "assessment:drifted"}};
}

Result<Response> notifications_page(Webhooks& webhooks, Call& call) {
  console::Section section{.title = "Notifications",
                           .lead = "Each message has the run's verdict, and a link to the run.",
                           .actions = {{"Add a notification", notifications_path(call) + "/new"}},
                           .columns = {"Name", "To", "When"},
                           .if_empty = "It has no notification."};
  for (const Webhook& one : TRY(webhooks.list(call.access.workspace))) {
    const std::string path = std::format("{}/{}", notifications_path(call), one.id);
    std::vector<std::string> occasions;
    for (std::size_t at = 0; at < kOccasions.size(); ++at) {
      if (one.occasions.contains(std::string(kOccasions[at]))) occasions.emplace_back(kOccasionsInWords[at]);
    }
    section.rows.push_back(
        {{{one.name},
          {.text = one.format, .note = net::host_and_port(one.url).host},
          one.is_enabled ? console::Cell{join(occasions, ". ")} : console::Cell{"switched off", "warning"}},
         {{"Edit", path}, {"Test", path + "/test"}, {"Remove", path + "/remove"}}});
  }
  return console::show_listing(call, "notifications", {section});
}

Result<Response> edit_notification(Webhooks& webhooks, Call& call) {
  const Webhook webhook = TRY(notification_of_form(webhooks, call));
  const bool is_new = webhook.id.empty();
  console::Form form{
      .title = is_new ? "Add a notification" : "Edit " + webhook.name,
      .fields = {{.name = "name", .label = "Name", .value = webhook.name, .is_required = true},
                 {"format",
                  "Format",
                  webhook.format,
                  "choice",
                  {{"slack", "Slack"}, {"microsoft-teams", "Microsoft Teams"}, {"generic", "HCP Terraform's generic"}}},
                 {.name = "url",
                  .label = is_new ? "URL" : "New URL, or nothing to keep the present one",
                  .example = "https://",
                  .is_required = is_new},
                 {"token", "A new token that signs generic messages, or nothing"},
                 {"enabled", "Send messages", webhook.is_enabled ? "on" : "", "tick"},
                 console::once_field()},
      .button = "Save",
      .back = notifications_path(call)};
  for (const auto [occasion, words] : std::views::zip(kOccasions, kOccasionsInWords))
    form.fields.push_back({std::string(occasion), std::string(words),
                           webhook.occasions.contains(std::string(occasion)) ? "on" : "", "tick"});
  return console::show_form(call, std::move(form));
}

Result<Response> save_notification_form(Webhooks& webhooks, Call& call) {
  net::Form form = console::posted(call);
  TRY(console::check_is_first_sending(call));
  TRY(webhooks.save(call.access, TRY(notification_of_form(webhooks, call)).id, [&](Webhook& webhook) {
    webhook.name = form["name"];
    webhook.format = form["format"];
    webhook.origin = call.origin;
    webhook.is_enabled = form.contains("enabled");
    if (!form["url"].empty()) webhook.url = form["url"];
    if (!form["token"].empty() || webhook.format != "generic") webhook.token = form["token"];
    webhook.occasions.clear();
    for (const std::string_view occasion : kOccasions) {
      if (form.contains(occasion)) webhook.occasions.emplace(occasion);
    }
  }));
  return console::report(call, "saved", notifications_path(call));
}

Result<Response> ask_to_test(Webhooks& webhooks, Call& call) {
  const Webhook webhook = TRY(notification_of_form(webhooks, call));
  return console::ask(call, {.title = std::format("Send a test message to {}?", webhook.name),
                             .button = "Send",
                             .back = notifications_path(call),
                             .is_dangerous = false});
}

Result<Response> send_test(Webhooks& webhooks, Call& call) {
  TRY(webhooks.verify(call.access, TRY(notification_of_form(webhooks, call))));
  return console::report(call, "sent", notifications_path(call));
}

Result<Response> ask_to_drop_notification(Webhooks& webhooks, Call& call) {
  const Webhook webhook = TRY(notification_of_form(webhooks, call));
  return console::ask(call, {.title = std::format("Remove the notification {}?", webhook.name),
                             .lines = {"It gets no more messages. Its URL and its token cannot be recovered."},
                             .button = "Remove",
                             .back = notifications_path(call)});
}

Result<Response> drop_notification(Webhooks& webhooks, Call& call) {
  TRY(webhooks.remove(call.access, "nc-" + call.part("notification")));
  return console::report(call, "removed", notifications_path(call));
}

}  // namespace

std::vector<Route> notification_pages(Webhooks& webhooks) {
  const auto to = [&](auto serve) { return std::bind_front(serve, std::ref(webhooks)); };
  constexpr AccessRule kAdmin = with_role(Role::kAdmin);
  return console::joined({{{"GET", "/app/{org}/{name}/notifications", kAdmin, to(notifications_page)}},
                          console::form_routes("/app/{org}/{name}/notifications/new", kAdmin, to(edit_notification),
                                               to(save_notification_form)),
                          console::form_routes("/app/{org}/{name}/notifications/nc-{notification}", kAdmin,
                                               to(edit_notification), to(save_notification_form)),
                          console::form_routes("/app/{org}/{name}/notifications/nc-{notification}/test", kAdmin,
                                               to(ask_to_test), to(send_test)),
                          console::form_routes("/app/{org}/{name}/notifications/nc-{notification}/remove", kAdmin,
                                               to(ask_to_drop_notification), to(drop_notification))});
}

}  // namespace tfkeep::server
