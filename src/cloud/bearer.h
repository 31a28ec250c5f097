#pragma once

#include <functional>
#include <mutex>
#include <string>

#include "net/client.h"

namespace tfkeep::cloud {

struct AccessToken {
  Secret text;
  Duration lifetime{};
  net::Headers headers;  // That go with it.
};

// Sends requests with an OAuth access token, which it fetches on first use and renews. Safe to call from any thread.
class Bearer {
 public:
  Bearer(net::Transport transport, std::function<Result<AccessToken>()> fetch)
      : transport_(std::move(transport)), fetch_(std::move(fetch)) {}

  // As `send_with_retries`.
  Result<net::Response> send(net::Call call);

 private:
  Result<> authorize(net::Call& call, bool is_refused);

  net::Transport transport_;
  std::function<Result<AccessToken>()> fetch_;
  std::mutex mutex_;  // Guards all below.
  AccessToken token_;
  Time expires_;  // By the wall clock, which goes on while a laptop sleeps.
  Time renew_at_;
};

// Gives any answer but one that asks for another attempt, or that leaves a conditional write in doubt.
Result<net::Response> send_with_retries(const net::Transport& transport, const net::Call& call);

// kInvalid unless a credential may be sent there: with TLS, or to this machine.
Result<> check_is_private(std::string_view url, std::string_view setting);

}  // namespace tfkeep::cloud
