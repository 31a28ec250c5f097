#pragma once

#include <optional>
#include <string>

#include "base/result.h"
#include "base/secret.h"
#include "net/http.h"
#include "state/format/lock.h"

// The protocol of the engines' `http` backend.
namespace tfkeep::backend {

// One state, as the protocol sees it.
class Endpoint {
 public:
  virtual ~Endpoint() = default;

  // None only if the state has certainly never been written: the engine will plan to create everything.
  virtual Result<std::optional<std::string>> read() = 0;
  // `lock_id` is empty under -lock=false.
  virtual Result<> write(std::string bytes, const std::string& lock_id) = 0;
  // Gives the holder, which is `wanted` if it was granted.
  virtual Result<state::Lock> lock(const state::Lock& wanted) = 0;
  // No id means terraform's `force-unlock`, which sends none.
  virtual Result<> unlock(const std::optional<std::string>& lock_id) = 0;
};

// A failure is for the caller to report, because the engines show no response body, and then to answer with `refusal`.
Result<net::Response> serve(Endpoint& endpoint, net::Request request);

// Never a status that an engine takes for an empty state, or one that it retries.
net::Response refusal(const Error& error);

struct Credentials {
  std::string user;
  Secret password;
};
std::optional<Credentials> basic_credentials(const net::Request& request);

}  // namespace tfkeep::backend
