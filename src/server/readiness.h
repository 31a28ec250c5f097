#pragma once

#include <mutex>

#include "server/auth/audit.h"
#include "server/storage/root.h"

namespace tfkeep::server {

// Whether the server can read and write states. Safe to call from any thread.
class Readiness {
 public:
  Readiness(Root& root, Audit& audit, Clock& clock) : root_(root), audit_(audit), clock_(clock) {}

  // Strangers may ask, so a local disk is tried with a write at most once a second. A remote store is never written to
  // for this, because each write stays in its history. There, a full store shows once an audit entry is refused.
  Result<> check() {
    TRY(root_.current_keyring());
    TRY(audit_.flush());
    const store::Store& store = root_.context().store;
    if (store.is_remote) return {};
    const std::scoped_lock lock(mutex_);
    if (clock_.steady_now() >= try_again_at_) {
      last_write_ = store::check_takes_blobs(*store.blobs);
      try_again_at_ = clock_.steady_now() + std::chrono::seconds(1);
    }
    return last_write_;
  }

 private:
  Root& root_;
  Audit& audit_;
  Clock& clock_;
  std::mutex mutex_;  // Guards all below.
  SteadyTime try_again_at_;
  Result<> last_write_;
};

}  // namespace tfkeep::server
