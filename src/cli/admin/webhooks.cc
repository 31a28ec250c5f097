// The `admin` commands for webhooks.
#include "base/text.h"
#include "cli/admin/admin.h"
#include "cli/output.h"

namespace tfkeep::cli {
namespace {

struct OfWebhook : Admin {
  std::string name = required({"NAME", "its name"});
};

struct AddWebhook : OfWebhook {
  std::string url = required({"URL", "where to post"});
  std::optional<std::string> workspaces = text({"--workspaces", "only of these; * stands for any text", "PATTERN"});
};

Result<int> add_webhook(const AddWebhook& admin) {
  const Message wanted = {{"name", admin.name}, {"url", admin.url}, {"workspaces", admin.workspaces.value_or("*")}};
  const Message added = TRY(admin.call("POST", admin.ours("webhooks"), wanted));
  TRY(admin.report("deliveries are signed with this secret, which is shown only this once"));
  return print(printable(added.value("secret", "")) + '\n');
}

Result<int> list_webhooks(const Listing<>& admin) {
  return admin.list(TRY(admin.call("GET", admin.ours("webhooks"))), {"name", "host", "workspaces"});
}

Result<int> remove_webhook(const OfWebhook& admin) {
  TRY(admin.call("DELETE", admin.ours("webhooks/" + percent_encode(admin.name))));
  return admin.report("removed the webhook");
}

}  // namespace

std::vector<Command> webhook_commands() {
  return {
      admin_command("webhook add", "Report runs and drift to a URL, and print the signing secret", add_webhook),
      admin_command("webhook list", "List the webhooks", list_webhooks),
      admin_command("webhook remove", "Remove a webhook", remove_webhook),
  };
}

}  // namespace tfkeep::cli
