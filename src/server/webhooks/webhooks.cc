#include "server/webhooks/webhooks.h"

#include <algorithm>
#include <format>

#include "base/input.h"
#include "base/text.h"
#include "crypto/digest.h"
#include "crypto/encoding.h"

namespace tfkeep::server {

struct Webhooks::Delivery {
  std::string id;
  std::string organization;
  std::string webhook;
  std::string body;
  int attempts = 0;
  Time due;

  NLOHMANN_DEFINE_TYPE_INTRUSIVE_WITH_DEFAULT(Delivery, id, organization, webhook, body, attempts, due)
};

namespace {

constexpr std::string_view kDeliveries = "deliveries/";
constexpr std::size_t kMaxWebhooks = 20;
constexpr int kMaxAttempts = 12;  // Over about an hour.

// Those of the first release lack it, and go on reaching any address. That release keeps no member that it does not
// know when it edits the list, so the mark is in the secret.
constexpr std::string_view kSecretPrefix = "tfw_";

std::string key_of(const std::string& organization) { return "webhooks/" + organization; }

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
  return lists_.get_as<Webhook>(key_of(organization));
}

// A name can be pointed elsewhere at any time, so each delivery asks again, and connects to what it was told.
Result<std::vector<std::string>> Webhooks::addresses_of(const Webhook& webhook) const {
  const std::string host = net::host_and_port(webhook.url).host;
  const bool allows_all = std::ranges::contains(allowed_, 0U, &net::IpRange::bits);
  const bool is_operators = net::is_loopback(host);
  if (allows_all || is_operators || !webhook.secret.starts_with(kSecretPrefix)) return std::vector<std::string>(1);
  std::vector<std::string> addresses;
  for (const net::IpAddress& address : TRY(net::resolve_host(host))) {
    const auto has_it = [&](const net::IpRange& range) { return range.contains(address); };
    if (address.is_public() || std::ranges::any_of(allowed_, has_it)) addresses.push_back(address.to_string());
  }
  if (!addresses.empty()) return addresses;
  return fail(Code::kDenied, std::format("{} has a private or link-local address, which a webhook may not reach", host),
              "The server's operator can allow its range: tfkeep server --webhook-allow CIDR");
}

Result<Webhook> Webhooks::add(const Caller& caller, const std::string& organization, Webhook webhook) {
  TRY(of_input("name", check_name("a webhook", webhook.name, 40)));
  TRY(of_input("url", check_url(webhook.url, caller.identity)));
  TRY(of_input("workspaces", check_workspace_pattern(webhook.workspaces)));
  webhook.secret = std::string(kSecretPrefix) + crypto::random_hex(32);
  const Result<std::vector<std::string>> addresses = addresses_of(webhook);
  if (failed_with(addresses, Code::kUnavailable)) return fail_input("url", addresses.error().message, "Check the URL.");
  TRY(of_input("url", addresses));
  TRY(lists_.update_as<Webhook>(key_of(organization), [&](std::vector<Webhook>& all) -> Result<> {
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
  TRY(lists_.update_as<Webhook>(key_of(organization), [&](std::vector<Webhook>& all) -> Result<> {
    if (std::erase_if(all, [&](const Webhook& one) { return one.name == name; }) > 0) return {};
    return fail(Code::kNotFound, "there is no such webhook", "See: tfkeep admin webhook list");
  }));
  audit_.record(caller, {"webhook.remove", organization, "", {{"name", name}}});
  return {};
}

std::string_view Webhooks::event_of(const Run& run) {
  if (run.awaits_confirmation() || run.awaits_approval()) return "run.waiting";
  if (!run.is_over()) return "";
  if (run.status == Status::kErrored) return "run.failed";
  if (run.kind != Run::Kind::kDriftCheck) return "run.finished";
  return run.planned.has_changes ? "drift.found" : "";
}

Result<> Webhooks::report(const Workspace& workspace, const Run& run) {
  for (const Webhook& webhook : TRY(list(workspace.organization))) {
    if (!matches(webhook.workspaces, workspace.name)) continue;
    const std::string id = std::format("{}-{}-{}", run.id, Message(run.status).get<std::string>(), webhook.name);
    const Message body = {
        {"format_version", 1},
        {"delivery", id},
        {"event", event_of(run)},
        {"time", run.changed},
        {"organization", workspace.organization},
        {"workspace", workspace.name},
        {"run", run.id},
        {"kind", run.kind},
        {"status", run.status},
        {"creator", run.creator},
        {"verdict", run.planned.verdict},
        {"needs_approval", run.awaits_approval()},
        {"summary", {{"add", run.planned.add}, {"change", run.planned.change}, {"destroy", run.planned.destroy}}}};
    TRY(documents_.set(std::string(kDeliveries) + id,
                       Delivery{id, workspace.organization, webhook.name, json::to_text(body)}));
  }
  return {};
}

Result<> Webhooks::send(const Delivery& delivery) {
  const std::vector<Webhook> all = TRY(list(delivery.organization));
  const auto webhook = std::ranges::find(all, delivery.webhook, &Webhook::name);
  if (webhook == all.end()) return {};
  const auto seconds = transport_.clock->now().time_since_epoch() / 1s;
  const std::string signature =
      crypto::hmac_sha256(Secret::copy_of(webhook->secret), std::format("{}.{}", seconds, delivery.body));
  const SteadyTime deadline = transport_.clock->steady_now() + 10s;
  net::Call call{.method = "POST",
                 .url = webhook->url,
                 .headers = {{"content-type", "application/json"},
                             {"tfkeep-signature", std::format("t={},v1={}", seconds, crypto::to_hex(signature))}},
                 .body = delivery.body,
                 .max_response_size = 1 << 20,
                 .gives_up = [&] { return transport_.clock->steady_now() > deadline; }};
  Result<net::Response> answer;
  for (std::string& address : TRY(addresses_of(*webhook))) {
    call.connect_to = std::move(address);
    answer = transport_.client->send(call);
    if (!failed_with(answer, Code::kUnavailable) || call.gives_up()) break;
  }
  const net::Response response = TRY(answer);
  if (response.status / 100 == 2) return {};
  return fail(Code::kUnavailable, std::format("it answers with status {}", response.status));
}

Result<> Webhooks::deliver(const std::function<bool()>& should_stop) {
  for (const Delivery& listed : TRY(documents_.list_as<Delivery>(kDeliveries))) {
    const Time now = transport_.clock->now();
    // A time that is further off than the pause was set by a clock that has since been put back.
    const bool is_early = listed.due > now && listed.due - now <= (2s * (1 << listed.attempts)) + 1min;
    if (is_early || should_stop()) continue;
    const std::string key = std::string(kDeliveries) + listed.id;
    // Setting the time of the next attempt keeps other servers off this one.
    const auto taken = documents_.update_as<Delivery>(key, [&](std::optional<Delivery>& delivery) -> Result<> {
      if (!delivery || delivery->attempts != listed.attempts) return fail(Code::kConflict, "another server has it");
      delivery->due = now + (2s * (1 << delivery->attempts++));
      return {};
    });
    if (failed_with(taken, Code::kConflict)) continue;
    const Delivery delivery = TRY(taken).value();
    const bool is_sent =
        log_.check(std::format("delivering {}, attempt {}", delivery.id, delivery.attempts), send(delivery));
    if (is_sent || delivery.attempts >= kMaxAttempts) TRY(documents_.remove(key));
  }
  return {};
}

}  // namespace tfkeep::server
