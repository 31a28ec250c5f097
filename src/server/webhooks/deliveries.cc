// Webhooks: storing what each is to be told, and sending it.

#include <algorithm>
#include <format>

#include "base/text.h"
#include "crypto/digest.h"
#include "crypto/encoding.h"
#include "server/webhooks/messages.h"
#include "server/webhooks/webhooks.h"

namespace tfkeep::server {
struct Webhooks::Delivery {
  std::string id;
  std::string organization;
  std::string webhook;  // Its name. For one of a workspace, its id.
  std::string body;
  int attempts = 0;
  Time due;
  std::string workspace;  // Its key, if the webhook is a workspace's.
  NLOHMANN_DEFINE_TYPE_INTRUSIVE_WITH_DEFAULT(Delivery, id, organization, webhook, body, attempts, due, workspace)
};

namespace {

constexpr std::string_view kDeliveries = "deliveries/";
constexpr int kMaxAttempts = 12;  // Over about an hour.

net::Headers headers_for(const Webhook& webhook, const std::string& body, Time now) {
  net::Headers headers = {{"content-type", "application/json"}};
  if (webhook.format == Webhook::kOwnFormat) {
    const auto seconds = now.time_since_epoch() / 1s;
    const std::string signature =
        crypto::hmac_sha256(Secret::copy_of(webhook.secret), std::format("{}.{}", seconds, body));
    headers["tfkeep-signature"] = std::format("t={},v1={}", seconds, crypto::to_hex(signature));
  }
  if (!webhook.token.empty())
    headers["x-tfe-notification-signature"] = crypto::to_hex(crypto::hmac_sha512(Secret::copy_of(webhook.token), body));
  return headers;
}

}  // namespace

// One that was told of a workspace goes on being told after a rename.
Result<std::vector<Webhook>> Webhooks::matching(const Workspace& workspace) {
  std::vector<Webhook> all = TRY(list(workspace.organization));
  std::erase_if(all, [&](const Webhook& one) {
    return !matches(one.workspaces, workspace.name) && !std::ranges::contains(workspace.former_names, one.workspaces);
  });
  return all;
}

std::string Webhooks::page_of_run(const Webhook& webhook, const Workspace& workspace, const Run& run) const {
  const std::string& origin = options_.url.empty() ? webhook.origin : options_.url;
  return std::format("{}/app/{}/runs/{}", origin, workspace.full_name(), run.id);
}

Result<bool> Webhooks::report(const Workspace& workspace, const Run& run) {
  if (event_of(run).empty()) return false;
  for (const Webhook& webhook : TRY(matching(workspace))) {
    if (webhook.format != Webhook::kOwnFormat) continue;
    const std::string id = std::format("{}-{}-{}", run.id, Message(run.status).get<std::string>(), webhook.name);
    const Message body = own_message(workspace, run, id, page_of_run(webhook, workspace, run));
    TRY(documents_.set(std::string(kDeliveries) + id,
                       Delivery{id, workspace.organization, webhook.name, json::to_text(body)}));
  }
  return true;
}

Result<bool> Webhooks::notify(const Workspace& workspace, const Run& run, std::optional<Status> earlier) {
  const std::vector<std::string_view> occasions = occasions_of(run, earlier);
  if (occasions.empty()) return false;
  std::vector<Webhook> all = TRY(matching(workspace));
  const std::size_t of_organization = all.size();
  all.append_range(TRY(list(workspace)));
  bool has_listener = false;
  for (std::size_t at = 0; const Webhook& webhook : all) {
    const std::string key = at++ < of_organization ? "" : workspace.key;
    if (webhook.format == Webhook::kOwnFormat || !webhook.is_enabled) continue;
    has_listener = true;
    for (const std::string_view occasion : occasions) {
      if (!webhook.occasions.contains(std::string(occasion))) continue;
      // Deliveries are tried in the order of their ids.
      const std::string id =
          std::format("{}-{}-{}", run.id, std::ranges::find(kOccasions, occasion) - kOccasions.begin(), webhook.id);
      const Message body =
          message_for(webhook.format, {occasion, workspace, &run, page_of_run(webhook, workspace, run), webhook.id});
      TRY(documents_.set(std::string(kDeliveries) + id, Delivery{.id = id,
                                                                 .organization = workspace.organization,
                                                                 .webhook = webhook.id,
                                                                 .body = json::to_text(body),
                                                                 .workspace = key}));
    }
  }
  return has_listener;
}

Result<> Webhooks::verify(const WorkspaceAccess& access, const Webhook& webhook) {
  TRY(audit_.require(access.caller, access.event("notification.test", {{"name", webhook.name}})));
  const Message body =
      message_for(webhook.format, {.occasion = kVerification, .workspace = access.workspace, .webhook_id = webhook.id});
  const Result<> sent = post(webhook, json::to_text(body));
  if (sent) return {};
  // Other reasons may quote the URL, or tell of the server's own network.
  const bool has_answered = sent.error().message.starts_with("it answers");
  return fail(Code::kInvalid,
              std::format("the test message did not reach {}{}", net::host_and_port(webhook.url).host,
                          has_answered ? ": " + sent.error().message : ""),
              "Check the notification's URL.");
}

Result<> Webhooks::send(const Delivery& delivery) {
  const bool is_of_workspace = !delivery.workspace.empty();
  const std::vector<Webhook> all = TRY(
      lists_.get_as<Webhook>(is_of_workspace ? list_of_workspace(delivery.workspace) : list_of(delivery.organization)));
  const auto webhook = std::ranges::find(all, delivery.webhook, is_of_workspace ? &Webhook::id : &Webhook::name);
  return webhook == all.end() || !webhook->is_enabled ? Result<>{} : post(*webhook, delivery.body);
}

Result<> Webhooks::post(const Webhook& webhook, const std::string& body) {
  const SteadyTime deadline = transport_.clock->steady_now() + 10s;
  net::Call call{.method = "POST",
                 .url = webhook.url,
                 .headers = headers_for(webhook, body, transport_.clock->now()),
                 .body = body,
                 .max_response_size = 1 << 20,
                 .gives_up = [&] { return transport_.clock->steady_now() > deadline; }};
  Result<net::Response> answer;
  for (std::string& address : TRY(addresses_of(webhook))) {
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
