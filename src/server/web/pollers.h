#pragma once

#include <map>
#include <mutex>
#include <string>

#include "server/web/route.h"

namespace tfkeep::server {

// Authorizes agents' polls, and remembers a yes for a moment, so that a thousand idle agents with one token cost the
// store no more than one does. A poll gets only a run's id, and outlives its check anyway; a claim is always checked
// afresh. Safe to call from any thread.
class Pollers {
 public:
  Result<> admit(const Route& route, Call& call);

 private:
  struct Admitted {
    Identity identity;
    std::string token_id;
    Principal principal;
    SteadyTime until;
  };

  std::mutex mutex_;
  std::map<std::string, Admitted> admitted_;  // By the hash of the credential. Guarded by mutex_.
};

}  // namespace tfkeep::server
