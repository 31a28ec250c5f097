// The console's pages of webhooks.
#include <algorithm>
#include <format>

#include "base/input.h"
#include "server/web/console/forms.h"
#include "server/webhooks/webhook_routes.h"

namespace tfkeep::server {
namespace {

std::string webhooks_path(const Call& call) { return std::format("/admin/{}/webhooks", call.organization.name); }

Result<Response> webhooks_page(Webhooks& webhooks, Call& call) {
  const Message all = TRY(describe_webhooks(webhooks, call.organization.name));
  const Message fields =
      console::describe_fields(call, {{.name = "name", .label = "Name", .is_required = true},
                                      {.name = "url", .label = "URL", .example = "https://", .is_required = true},
                                      {.name = "workspaces", .label = "Workspaces", .value = "*", .is_required = true},
                                      {"format",
                                       "Format",
                                       "tfkeep",
                                       "choice",
                                       {{"tfkeep", "tfkeep's own"},
                                        {"slack", "Slack"},
                                        {"microsoft-teams", "Microsoft Teams"},
                                        {"generic", "HCP Terraform's generic"}}}});
  return console::show(call, "webhooks", {{"list", console::paged(call, all)}, {"fields", fields}});
}

Result<Response> save_webhook(Webhooks& webhooks, Call& call) {
  net::Form form = console::posted(call);
  // Adding it again would replace its secret, as a reload must not.
  if (std::ranges::contains(TRY(webhooks.list(call.organization.name)), form["name"], &Webhook::name))
    return fail_input("name", "there is a webhook of that name already", "Remove it first, or choose another name.");
  form.try_emplace("format", Webhook::kOwnFormat);
  const Webhook added = TRY(webhooks.add(call.caller, call.organization.name,
                                         {.name = form["name"],
                                          .url = form["url"],
                                          .workspaces = form["workspaces"],
                                          .format = form["format"],
                                          .origin = call.origin}));
  if (added.format == "slack" || added.format == "microsoft-teams")
    return console::report(call, "saved", webhooks_path(call));
  return console::show_secret(call, "The secret that signs the messages of " + added.name, added.secret, "",
                              webhooks_path(call));
}

Result<Response> ask_to_drop_webhook(Call& call) {
  return console::ask(call, {.title = std::format("Remove the webhook {}?", call.part("webhook")),
                             .lines = {"It gets no more messages. Its URL and its secret cannot be recovered."},
                             .button = "Remove",
                             .back = webhooks_path(call)});
}

Result<Response> drop_webhook(Webhooks& webhooks, Call& call) {
  TRY(webhooks.remove(call.caller, call.organization.name, call.part("webhook")));
  return console::report(call, "removed", webhooks_path(call));
}

}  // namespace

std::vector<Route> webhook_pages(Webhooks& webhooks) {
  const auto to = [&](auto serve) { return std::bind_front(serve, std::ref(webhooks)); };
  return console::joined(
      {console::form_routes("/admin/{org}/webhooks", kOrganizationAdmin, to(webhooks_page), to(save_webhook)),
       console::form_routes("/admin/{org}/webhooks/{webhook}/remove", kOrganizationAdmin, ask_to_drop_webhook,
                            to(drop_webhook))});
}

}  // namespace tfkeep::server
