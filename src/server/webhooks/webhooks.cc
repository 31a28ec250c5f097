// Webhooks: adding and removing them. Their deliveries are in deliveries.cc.

#include "server/webhooks/webhooks.h"

#include <algorithm>
#include <format>

#include "base/input.h"
#include "base/text.h"
#include "crypto/digest.h"
#include "server/webhooks/messages.h"

namespace tfkeep::server {

namespace {

constexpr std::size_t kMaxWebhooks = 20;
// Those of the first release lack it, and go on reaching any address. That release keeps no member that it does not
// know when it edits the list, so the mark is in the secret.
constexpr std::string_view kSecretPrefix = "tfw_";

std::string new_secret() { return std::string(kSecretPrefix) + crypto::random_hex(32); }

std::unexpected<Error> fail_no_notification(const Workspace& workspace) {
  return fail(Code::kNotFound, "there is no such notification",
              "See: tfkeep admin notification list " + workspace.name);
}

// For any format but our own.
Result<> check_format(const Webhook& webhook) {
  if (webhook.format != "generic" && webhook.format != "slack" && webhook.format != "microsoft-teams") {
    return fail_input("format", std::format("the destination type \"{:.40}\" is not supported", webhook.format),
                      "Use slack, microsoft-teams or generic.");
  }
  if (!webhook.token.empty() && webhook.format != "generic")
    return fail_input("token", "only a generic message is signed with a token");
  for (const std::string& occasion : webhook.occasions) {
    if (std::ranges::contains(kOccasions, occasion)) continue;
    return fail_input(
        "on", std::format("the trigger {:.60} is not supported", occasion),
        std::format("Use {}.", join(std::vector<std::string>(kOccasions.begin(), kOccasions.end()), ", ")));
  }
  return {};
}

// The server's own network is not for an organization to probe.
Result<> check_url(const std::string& url, const Identity& author) {
  const std::string host = net::host_and_port(url).host;
  const bool is_plain = url.starts_with("http://");
  if ((!is_plain && !url.starts_with("https://")) || host.empty() || url.size() > 2048 || printable(url) != url) {
    return fail(Code::kInvalid, "a webhook needs an https:// URL");
  }
  if (author.is_operator() || (!is_plain && !net::is_loopback(host))) return {};
  return fail(Code::kDenied, "only an operator may send a webhook without TLS, or to the server's own host",
              "Use an https:// URL of another host, or ask an operator.");
}

}  // namespace

Result<std::vector<Webhook>> Webhooks::list(const std::string& organization) {
  return lists_.get_as<Webhook>(list_of(organization));
}

// A name can be pointed elsewhere at any time, so each delivery asks again, and connects to what it was told.
Result<std::vector<std::string>> Webhooks::addresses_of(const Webhook& webhook) const {
  const std::string host = net::host_and_port(webhook.url).host;
  const bool allows_all = std::ranges::contains(options_.allowed, 0U, &net::IpRange::bits);
  const bool is_operators = net::is_loopback(host);
  if (allows_all || is_operators || !webhook.secret.starts_with(kSecretPrefix)) return std::vector<std::string>(1);
  std::vector<std::string> addresses;
  for (const net::IpAddress& address : TRY(net::resolve_host(host))) {
    const auto has_it = [&](const net::IpRange& range) { return range.contains(address); };
    if (address.is_public() || std::ranges::any_of(options_.allowed, has_it)) addresses.push_back(address.to_string());
  }
  if (!addresses.empty()) return addresses;
  return fail(Code::kDenied, std::format("{} has a private or link-local address, which a webhook may not reach", host),
              "The server's operator can allow its range: tfkeep server --webhook-allow CIDR");
}

Result<> Webhooks::check_destination(const Webhook& webhook, const Identity& author) const {
  TRY(of_input("url", check_url(webhook.url, author)));
  const Result<std::vector<std::string>> addresses = addresses_of(webhook);
  if (failed_with(addresses, Code::kUnavailable)) return fail_input("url", addresses.error().message, "Check the URL.");
  TRY(of_input("url", addresses));
  return {};
}

Result<Webhook> Webhooks::add(const Caller& caller, const std::string& organization, Webhook webhook) {
  TRY(of_input("name", check_name("a webhook", webhook.name, 40)));
  TRY(of_input("workspaces", check_workspace_pattern(webhook.workspaces)));
  webhook.secret = new_secret();
  TRY(check_destination(webhook, caller.identity));
  if (webhook.format != Webhook::kOwnFormat) {
    webhook.id = webhook.name;
    webhook.occasions = {"run:needs_attention", "run:completed", "run:errored", "assessment:drifted",
                         "assessment:failed"};
    if (webhook.format == "generic") webhook.token = webhook.secret;
    TRY(check_format(webhook));
    TRY(organizations_.leave_first_format(organization));
  }
  TRY(lists_.update_as<Webhook>(list_of(organization), [&](std::vector<Webhook>& all) -> Result<> {
    std::erase_if(all, [&](const Webhook& other) { return other.name == webhook.name; });
    all.push_back(webhook);
    return all.size() <= kMaxWebhooks
               ? Result<>{}
               : fail(Code::kInvalid, "an organization has at most 20 webhooks", "Remove one first.");
  }));
  audit_.record(
      caller,
      {"webhook.add", organization, "", {{"name", webhook.name}, {"host", net::host_and_port(webhook.url).host}}});
  return webhook;
}

Result<> Webhooks::remove(const Caller& caller, const std::string& organization, const std::string& name) {
  TRY(lists_.update_as<Webhook>(list_of(organization), [&](std::vector<Webhook>& all) -> Result<> {
    if (std::erase_if(all, [&](const Webhook& one) { return one.name == name; }) > 0) return {};
    return fail(Code::kNotFound, "there is no such webhook", "See: tfkeep admin webhook list");
  }));
  audit_.record(caller, {"webhook.remove", organization, "", {{"name", name}}});
  return {};
}

Result<std::vector<Webhook>> Webhooks::list(const Workspace& workspace) {
  return lists_.get_as<Webhook>(list_of_workspace(workspace.key));
}

Result<Webhook> Webhooks::get(const Workspace& workspace, const std::string& id) {
  for (Webhook& one : TRY(list(workspace))) {
    if (one.id == id) return std::move(one);
  }
  return fail_no_notification(workspace);
}

Result<Webhook> Webhooks::save(const WorkspaceAccess& access, const std::string& id,
                               const std::function<void(Webhook&)>& edit) {
  const Workspace& workspace = access.workspace;
  Webhook saved;
  TRY(lists_.update_as<Webhook>(list_of_workspace(workspace.key), [&](std::vector<Webhook>& all) -> Result<> {
    if (id.empty()) {
      all.push_back({.secret = new_secret(),
                     .format = "",
                     .id = std::format("nc-{}-{}", workspace.key, crypto::random_hex(6)),
                     .created = transport_.clock->now()});
    }
    const auto place = id.empty() ? all.end() - 1 : std::ranges::find(all, id, &Webhook::id);
    if (place == all.end()) return fail_no_notification(workspace);
    if (all.size() > kMaxWebhooks)
      return fail(Code::kInvalid, "a workspace has at most 20 notifications", "Remove one first.");
    saved = *place;
    edit(saved);
    if (saved.name.empty() || saved.name.size() > 128 || printable(saved.name) != saved.name ||
        saved.token.size() > 1024)
      return fail_input("name", "a notification's name is one line of at most 128 bytes, and its token at most 1,024");
    TRY(check_format(saved));
    if (saved.url != place->url || id.empty()) TRY(check_destination(saved, access.caller.identity));
    *place = saved;
    return organizations_.leave_first_format(workspace.organization);
  }));
  audit_.record(access.caller, access.event(id.empty() ? "notification.add" : "notification.change",
                                            {{"name", saved.name},
                                             {"format", saved.format},
                                             {"host", net::host_and_port(saved.url).host},
                                             {"enabled", saved.is_enabled},
                                             {"on", saved.occasions}}));
  return saved;
}

Result<> Webhooks::remove(const WorkspaceAccess& access, const std::string& id) {
  const std::string name = TRY(get(access.workspace, id)).name;
  TRY(lists_.update_as<Webhook>(list_of_workspace(access.workspace.key), [&](std::vector<Webhook>& all) -> Result<> {
    std::erase_if(all, [&](const Webhook& one) { return one.id == id; });
    return {};
  }));
  audit_.record(access.caller, access.event("notification.remove", {{"name", name}}));
  return {};
}

Result<> Webhooks::sweep(Catalog& catalog) {
  for (const std::string& key : TRY(documents_.names(list_of_workspace("")))) {
    if (!TRY(catalog.find_by_key(key))) TRY(documents_.remove(list_of_workspace(key)));
  }
  return {};
}

}  // namespace tfkeep::server
