#include "agent/vault_session.h"

#include <format>

#include "base/text.h"

namespace tfkeep::agent {

// NOLINTNEXTLINE(bugprone-exception-escape): only a lack of memory throws here.
VaultSession::~VaultSession() {
  if (!token_.empty()) best_effort(post("token/revoke-self", "{}"));  // It expires anyway.
}

Result<net::Response> VaultSession::post(const std::string& path, std::string_view body) const {
  net::Call call{.method = "POST",
                 .url = std::format("{}/v1/auth/{}", identity_.settings.at("ADDR"), path),
                 .headers = {{"content-type", "application/json"}},
                 .body = body,
                 .tls = {.ca_file = ca_file_},
                 .max_response_size = 1 << 20};
  if (!token_.empty()) call.headers["x-vault-token"] = token_.expose();
  if (const std::string& space = identity_.settings.at("NAMESPACE"); !space.empty())
    call.headers["x-vault-namespace"] = space;
  net::Response answer = TRY(transport_.client->send(call));
  if (answer.status < 300) return answer;
  return fail(net::code_of_status(answer.status),
              std::format("Vault answers with status {}: {}", answer.status, net::excerpt(answer.body)));
}

Result<> VaultSession::take_lease(const net::Response& answer) {
  return json::decode(answer.body, "Vault's answer", [&](const Message& body) -> Result<> {
    const Message& auth = body.at("auth");
    token_ = Secret(auth.at("client_token").get<std::string>());
    const std::chrono::seconds lease(auth.at("lease_duration").get<std::int32_t>());
    const bool can_renew = auth.value("renewable", false) && lease > 1s;
    renew_at_ = can_renew ? transport_.clock->steady_now() + Duration(lease) / 2 : SteadyTime::max();
    return {};
  });
}

Result<> VaultSession::log_in(std::string_view jwt) {
  const Secret body(json::to_text({{"role", identity_.role}, {"jwt", jwt}}));
  std::string_view mount = identity_.settings.at("AUTH_PATH");
  while (mount.ends_with('/')) mount.remove_suffix(1);
  const std::string path = percent_encode(mount, "/") + "/login";
  const Result<net::Response> answer = transport_.retry(false, [&] { return post(path, body.expose()); });
  if (answer) return take_lease(*answer);
  return fail(Code::kFailed, std::format("cannot log in to Vault as {}: {}", identity_.role, answer.error().message),
              "Check TFC_VAULT_ADDR, that Vault has JWT logins enabled, and the role's bound_audiences and "
              "bound_claims. The audit log has the token's subject, under identity.issue.");
}

Result<> VaultSession::keep_fresh() {
  if (transport_.clock->steady_now() < renew_at_) return {};
  const Result<net::Response> answer = post("token/renew-self", "{}");
  if (answer) return take_lease(*answer);
  renew_at_ = transport_.clock->steady_now() + 30s;
  return fail("renewing the Vault token", answer.error());
}

}  // namespace tfkeep::agent
