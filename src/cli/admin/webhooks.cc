// The `admin` commands for what follows a run: an organization's webhooks, and a workspace's notifications and
// triggers.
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
  std::optional<std::string> format =
      text({"--format", "slack, microsoft-teams or generic (default: tfkeep's own)", "NAME"});
};

Result<int> add_webhook(const AddWebhook& admin) {
  const std::string format = to_lower(admin.format.value_or("tfkeep"));
  const Message wanted = {
      {"name", admin.name}, {"url", admin.url}, {"workspaces", admin.workspaces.value_or("*")}, {"format", format}};
  const Message added = TRY(admin.call("POST", admin.ours("webhooks"), wanted));
  if (format == "slack" || format == "microsoft-teams") return admin.report("added the webhook " + admin.name);
  TRY(admin.report("deliveries are signed with this secret, which is shown only this once"));
  return print(printable(added.value("secret", "")) + '\n');
}

Result<int> list_webhooks(const Listing<>& admin) {
  return admin.list(TRY(admin.call("GET", admin.ours("webhooks"))), {"name", "host", "workspaces", "format"});
}

Result<int> remove_webhook(const OfWebhook& admin) {
  TRY(admin.call("DELETE", admin.ours("webhooks/" + percent_encode(admin.name))));
  return admin.report("removed the webhook");
}

struct BelowWorkspace : Admin {
  std::string workspace = required({"WORKSPACE", "its name"});

  Result<std::string> path_of(std::string_view list) const {
    return std::format("/api/v2/workspaces/{}/{}", TRY(workspace_id(workspace)), list);
  }
};

struct OfNotification : BelowWorkspace {
  std::string name = required({"NAME", "the notification's name"});

  Result<std::string> path() const {
    for (const Message& one : flattened(TRY(all_pages(TRY(path_of("notification-configurations")))))) {
      if (one.at("name") == name) return "/api/v2/notification-configurations/" + percent_encode(one.value("id", ""));
    }
    return fail(Code::kNotFound, std::format("{} has no notification {}", workspace, name),
                "See: tfkeep admin notification list " + workspace);
  }
};

struct SetNotification : OfNotification {
  std::optional<std::string> url = text({"URL", "where to post; a new notification needs it"});
  std::optional<std::string> format =
      text({"--format", "slack, microsoft-teams or generic; a new notification needs it", "NAME"});
  std::vector<std::string> on =
      texts({"--on", "when to post (default: run:needs_attention, run:errored and assessment:drifted)", "TRIGGER"});
  std::optional<bool> enabled = yes_or_no({"--enabled", "whether it posts (default: yes)", "yes|no"});
  std::optional<Path> token_file =
      input_file({"--token-file", "has the token that signs generic messages; - for standard input", "FILE"});
};

Result<int> set_notification(const SetNotification& admin) {
  const Result<std::string> existing = admin.path();
  if (!failed_with(existing, Code::kNotFound)) TRY(existing);
  const std::string all = TRY(admin.path_of("notification-configurations"));
  if (!existing && (!admin.url || !admin.format))
    return fail(Code::kInvalid, "a new notification needs a URL and --format");
  Message attributes = {{"name", admin.name}};
  if (!existing)
    attributes.update({{"enabled", true}, {"triggers", {"run:needs_attention", "run:errored", "assessment:drifted"}}});
  if (admin.url) attributes["url"] = *admin.url;
  if (admin.format) attributes["destination-type"] = to_lower(*admin.format);
  if (!admin.on.empty()) attributes["triggers"] = comma_separated(join(admin.on, ","));
  if (admin.enabled) attributes["enabled"] = *admin.enabled;
  if (admin.token_file) {
    const std::string text = TRY(read_text_file(*admin.token_file));
    if (lines(text).size() != 1) return fail(Code::kInvalid, "--token-file must have the token, on one line");
    attributes["token"] = lines(text).front();
  }
  TRY(admin.call(existing ? "PATCH" : "POST", existing.value_or(all), request_with(attributes)));
  return admin.report(std::format("{} the notification {}", existing ? "changed" : "added", admin.name));
}

Result<int> list_notifications(const Listing<BelowWorkspace>& admin) {
  Message all = Message::array();
  for (Message& one : flattened(TRY(admin.all_pages(TRY(admin.path_of("notification-configurations")))))) {
    all.push_back({{"name", one["name"]},
                   {"format", one["destination-type"]},
                   {"host", net::host_and_port(one.value("url", "")).host},  // The rest is often a secret.
                   {"enabled", one["enabled"]},
                   {"on", one["triggers"]}});
  }
  return admin.list(all, {"name", "format", "host", "enabled", "on"});
}

Result<int> test_notification(const OfNotification& admin) {
  TRY(admin.call("POST", TRY(admin.path()) + "/actions/verify"));
  return admin.report("the test message was delivered");
}

Result<int> remove_notification(const OfNotification& admin) {
  TRY(admin.call("DELETE", TRY(admin.path())));
  return admin.report("removed the notification");
}

struct OfTrigger : BelowWorkspace {
  std::string source = required({"--after", "the workspace whose applies start a run", "SOURCE"});
};

Result<Message> triggers_of(const BelowWorkspace& admin, const char* type) {
  return flattened(
      TRY(admin.server->all_pages(TRY(admin.path_of("run-triggers")), {{"filter[run-trigger][type]", type}})));
}

Result<int> add_trigger(const OfTrigger& admin) {
  const std::string source = TRY(admin.workspace_id(admin.source));
  const Message request =
      request_with(Message::object(), {{"sourceable", {{"data", {{"type", "workspaces"}, {"id", source}}}}}});
  const Message added =
      TRY(admin.call("POST", TRY(admin.path_of("run-triggers")), request)).at("data").at("attributes");
  TRY(admin.report(std::format("an apply in {} now starts a run in {}", admin.source, admin.workspace)));
  if (const std::string obstacle = added.value("obstacle", ""); !obstacle.empty())
    admin.console().warning("no run can be triggered yet: " + obstacle);
  return 0;
}

Result<int> list_triggers(const Listing<BelowWorkspace>& admin) {
  Message all = Message::array();
  for (const char* type : {"inbound", "outbound"}) {
    const auto shown = [&](const Message& name) {
      return admin.as_json || !name.get<std::string>().empty() ? name : Message("(hidden)");
    };
    for (Message& one : TRY(triggers_of(admin, type)))
      all.push_back({{"after", shown(one["sourceable-name"])},
                     {"runs", shown(one["workspace-name"])},
                     {"obstacle", one["obstacle"]}});
  }
  return admin.list(all, {"after", "runs", "obstacle"});
}

Result<int> remove_trigger(const OfTrigger& admin) {
  for (const Message& one : TRY(triggers_of(admin, "inbound"))) {
    if (one.at("sourceable-name") != admin.source) continue;
    TRY(admin.call("DELETE", "/api/v2/run-triggers/" + percent_encode(one.value("id", ""))));
    return admin.report("removed the trigger");
  }
  return fail(Code::kNotFound, std::format("{} does not follow {}", admin.workspace, admin.source),
              "See: tfkeep admin trigger list " + admin.workspace);
}

}  // namespace

std::vector<Command> webhook_commands() {
  return {
      admin_command("webhook add", "Report runs and drift to a URL, and print the signing secret", add_webhook),
      admin_command("webhook list", "List the webhooks", list_webhooks),
      admin_command("webhook remove", "Remove a webhook", remove_webhook),
      admin_command("notification set", "Add or change a workspace's message to Slack, Teams or any URL",
                    set_notification),
      admin_command("notification list", "List a workspace's notifications", list_notifications),
      admin_command("notification test", "Send a test message", test_notification),
      admin_command("notification remove", "Remove a notification", remove_notification),
      admin_command("trigger add", "Start a run in a workspace after each apply in another", add_trigger),
      admin_command("trigger list", "List what a workspace follows, and what follows it", list_triggers),
      admin_command("trigger remove", "Remove a trigger", remove_trigger),
  };
}

}  // namespace tfkeep::cli
