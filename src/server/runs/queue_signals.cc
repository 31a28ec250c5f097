#include "server/runs/queue_signals.h"

#include <algorithm>

#include "crypto/digest.h"

namespace tfkeep::server {
namespace {

// The latest announcements, each a workspace's key, a space and a nonce.
constexpr std::string_view kRecord = "signals/queues";
constexpr std::size_t kKept = 32;

}  // namespace

void QueueSignals::note(const std::string& workspace_key) {
  const std::scoped_lock lock(mutex_);
  noted_.insert(workspace_key);
  noted_one_.notify_one();
}

void QueueSignals::announce(const std::string& workspace_key) {
  const std::scoped_lock lock(mutex_);
  to_announce_.insert(workspace_key);
  noted_.insert(workspace_key);
  noted_one_.notify_one();
}

std::set<std::string> QueueSignals::wait(Duration patience) {
  std::unique_lock lock(mutex_);
  noted_one_.wait_for(lock, patience, [&] { return !noted_.empty(); });
  return std::exchange(noted_, {});
}

Result<> QueueSignals::exchange(bool listen) {
  std::vector<std::string> ours;
  for (const std::scoped_lock lock(mutex_); const std::string& key : std::exchange(to_announce_, {})) {
    ours.push_back(key + ' ' + crypto::random_hex(4));
  }
  if (ours.empty() && !listen) return {};
  const Message latest = TRY(documents_.update(kRecord, [&](Message& stored) -> Result<> {
    for (const std::string& one : ours) stored.push_back(one);
    while (stored.size() > kKept) stored.erase(0);
    return {};
  }));
  known_.append_range(ours);
  for (const std::string one : latest) {
    if (!std::ranges::contains(known_, one)) note(one.substr(0, one.find(' ')));
  }
  known_.assign(latest.begin(), latest.end());
  return {};
}

}  // namespace tfkeep::server
