#include "server/web/pollers.h"

#include "crypto/digest.h"
#include "server/web/authorize.h"

namespace tfkeep::server {

Result<> Pollers::admit(const Route& route, Call& call) {
  constexpr Duration kRemembered = std::chrono::seconds(2);
  const std::string key = crypto::sha256(net::header(call.request.headers, "authorization"));
  const SteadyTime now = call.services.clock.steady_now();
  std::unique_lock lock(mutex_);
  if (const auto known = admitted_.find(key); known != admitted_.end() && now < known->second.until) {
    call.caller.identity = known->second.identity;
    call.caller.token_id = known->second.token_id;
    call.principal = known->second.principal;
    return {};
  }
  lock.unlock();

  TRY(authorize(route, call));
  lock.lock();
  std::erase_if(admitted_, [&](const auto& one) { return one.second.until <= now; });
  admitted_[key] = {call.caller.identity, call.caller.token_id, call.principal, now + kRemembered};
  return {};
}

}  // namespace tfkeep::server
