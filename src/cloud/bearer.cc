#include "cloud/bearer.h"

#include <format>

namespace tfkeep::cloud {

Result<net::Response> send_with_retries(const net::Transport& transport, const net::Call& call) {
  return transport.retry(call.is_conditional_write, [&]() -> Result<net::Response> {
    net::Response response = TRY(transport.client->send(call));
    // Azure says that it is busy with a 503, and has then done nothing.
    const bool is_busy = net::header(response.headers, "x-ms-error-code") == "ServerBusy";
    const Code code =
        is_busy ? Code::kUnavailable : net::code_of_status(response.status == 408 ? 500 : response.status);
    if (code == Code::kFailed) return response;
    return fail(code, std::format("{} answers with status {}: {}", net::host_and_port(call.url).host, response.status,
                                  net::excerpt(response.body)));
  });
}

Result<> check_is_private(std::string_view url, std::string_view setting) {
  if (url.starts_with("https://") || (url.starts_with("http://") && net::is_loopback(net::host_and_port(url).host)))
    return {};
  return fail(Code::kInvalid, std::format("{} must be an https:// URL", setting));
}

Result<> Bearer::authorize(net::Call& call, bool is_refused) {
  const std::scoped_lock lock(mutex_);
  if (const Time now = transport_.clock->now(); is_refused || now >= renew_at_) {
    Result<AccessToken> fresh = fetch_();
    if (!fresh && (is_refused || now >= expires_)) return std::unexpected(fresh.error());
    if (fresh) {
      token_ = *std::move(fresh);
      expires_ = now + token_.lifetime;
    }
    // After a failure, the old one serves while it lasts.
    renew_at_ = expires_ - std::min<Duration>((expires_ - now) / 2, 5min);
  }
  for (const auto& [name, value] : token_.headers) call.headers[name] = value;
  call.headers["authorization"] = std::format("Bearer {}", token_.text.expose());
  return {};
}

Result<net::Response> Bearer::send(net::Call call) {
  TRY(authorize(call, /*is_refused=*/false));
  net::Response response = TRY(send_with_retries(transport_, call));
  if (response.status != 401) return response;
  TRY(authorize(call, /*is_refused=*/true));
  response = TRY(send_with_retries(transport_, call));
  if (response.status != 401) return response;
  return fail(Code::kFailed,
              std::format("{} does not accept your access token (status 401)", net::host_and_port(call.url).host),
              "Sign in again, and check the tenant. If you have set GOOGLE_OAUTH_ACCESS_TOKEN, it may have expired.");
}

}  // namespace tfkeep::cloud
