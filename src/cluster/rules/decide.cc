#include "cluster/rules/decide.h"

#include <algorithm>

namespace tfkeep::cluster {
namespace {

using enum Action::Kind;

// A list that lacks the very host that asked for it is not to be believed.
bool knows_hosts(const Observation& seen) { return seen.hosts && seen.hosts->contains(seen.self); }

class Decision {
 public:
  Decision(const Observation& seen, const Suspicions& suspicions, const Policy& policy)
      : seen_(seen), record_(*seen.record), view_(seen.peers.view), suspicions_(suspicions), policy_(policy) {}

  Action make() const {
    if (seen_.data && *seen_.data < record_.epoch) {
      if (*seen_.data == record_.opened) return {kSalvage, "a restore was asked for"};
      return {kLeave, "our cluster has been replaced"};
    }
    if (!record_.to_fence.empty()) return fence();
    if (view_) return seen_.data ? as_member() : as_newcomer();
    if (!record_.is_open() && knows_hosts(seen_)) {
      if (record_.epoch == 0 && (seen_.peers.has_strangers || !seen_.peers.answering.empty() || seen_.data)) {
        return {kWait, "the store knows no cluster, yet a host runs one; check `store`"};
      }
      if (record_.founder.empty()) return {kFound, "the store names no founder"};
      if (has_lasted(suspicions_.stalled, record_.epoch, patience_with_founding())) {
        return {kFound, "the last founding stalled before it was opened to clients"};
      }
    }
    if (seen_.data && !seen_.is_running) return {kStart, "we have data"};
    if (record_.is_open()) return {kWait, "no quorum answers; if it is lost for good, see `tfkeep cluster restore`"};
    return {kWait, record_.founder.empty() ? "we are not among the hosts" : "waiting for the founder"};
  }

 private:
  template <typename Key>
  bool has_lasted(const std::map<Key, SteadyTime>& since, const Key& key, Duration length) const {
    return since.contains(key) && seen_.now - since.at(key) >= length;
  }

  // Long enough for etcd to start, however short the grace period is.
  Duration patience_with_start() const { return std::max<Duration>(policy_.grace, 15s); }

  // It doubles with each attempt, so that even a slow founder is left to finish in the end.
  Duration patience_with_founding() const {
    const std::uint64_t first = record_.opened == 0 ? 1 : record_.opened + 2;
    return patience_with_start() * (1 << std::min<std::uint64_t>(record_.epoch - first, 5));
  }

  bool answers(const Member& member) const { return seen_.peers.answering.contains(member.host); }

  Action fence() const {
    if (record_.to_fence.contains(seen_.self)) return {kFenced, "we serve no earlier cluster", seen_.self};
    for (const std::string& host : record_.to_fence) {
      if (has_lasted(suspicions_.gone, host, policy_.grace)) return {kFenced, "the host is gone", host};
    }
    return {kWait, "waiting for the other hosts to stop their etcd"};
  }

  Action as_newcomer() const {
    if (!knows_hosts(seen_)) return {kWait, "we are not among the hosts"};
    if (const Member* const former = view_->find(seen_.self)) {
      if (answers(*former)) return {kWait, "another etcd is a member at our address"};
      return {kRemove, "the member at our address has no data", former->host, former->id};
    }
    if (view_->voters() < view_->members.size()) return {kWait, "another host is joining"};
    const auto silent = std::ranges::find_if_not(view_->members, [&](const Member& member) { return answers(member); });
    if (silent != view_->members.end()) return {kWait, "etcd admits nobody while a member is silent", silent->host};
    return {kJoin, "we are not a member"};
  }

  Action as_member() const {
    const Member* const self = view_->find(seen_.self);
    if (self == nullptr) return {kLeave, "we were removed"};
    // The data is given up only after a quorum has agreed to do without it.
    if (!seen_.is_running && knows_hosts(seen_) && suspicions_.failing &&
        seen_.now - *suspicions_.failing >= patience_with_start()) {
      return {kRemove, "etcd keeps failing on our data", self->host, self->id};
    }
    if (!seen_.is_running) return {kStart, "we have data"};
    for (const Member& member : view_->members) {
      if (std::optional<Action> action = reconcile(member)) return *std::move(action);
    }
    const auto silent = std::ranges::find_if_not(view_->members, [&](const Member& member) { return answers(member); });
    if (silent != view_->members.end()) return {kWait, "a member is silent", silent->host};
    if (record_.is_open()) return upkeep();
    if (view_->voters() >= policy_.size) return {kOpen, "the cluster has formed"};
    return {kWait, "waiting for more hosts before opening to clients"};
  }

  // Every member is a voter that answers. So a turn also ends only once its holder is back.
  Action upkeep() const {
    const bool is_needed = (seen_.needs_restart || seen_.needs_defragmenting) && view_->voters() >= policy_.size;
    if (record_.turn.empty() && is_needed) return {kTakeTurn, "our etcd needs upkeep"};
    if (record_.turn == seen_.self) {
      if (!is_needed) return {kEndTurn, "our upkeep is over"};
      if (seen_.needs_restart) return {kRestart, "the certificate authorities have changed"};
      return {kDefragment, "much of our database is unused"};
    }
    if (!record_.turn.empty() && view_->find(record_.turn) == nullptr)
      return {kEndTurn, "its holder has left", record_.turn};
    return {kRest, "the cluster is well"};
  }

  std::optional<Action> reconcile(const Member& member) const {
    const auto act = [&](Action::Kind kind, const char* reason) {
      return Action{kind, reason, member.host, member.id};
    };
    if (member.is_learner && answers(member)) return act(kPromote, "the learner is running");
    if (member.is_learner && knows_hosts(seen_) && has_lasted(suspicions_.silent, member.id, patience_with_start())) {
      return act(kRemove, "the learner has not come");
    }
    if (has_lasted(suspicions_.gone, member.host, policy_.grace) && has_quorum_without(member)) {
      return act(kRemove, "its host is gone");
    }
    return std::nullopt;
  }

  bool has_quorum_without(const Member& leaving) const {
    std::size_t voters = 0;
    std::size_t answering = 0;
    for (const Member& member : view_->members) {
      if (member.is_learner || member.id == leaving.id) continue;
      ++voters;
      if (answers(member)) ++answering;
    }
    return answering > voters / 2;
  }

  const Observation& seen_;
  const ClusterRecord& record_;
  const std::optional<View>& view_;
  const Suspicions& suspicions_;
  const Policy& policy_;
};

}  // namespace

Suspicions Suspicions::after(const Observation& seen) const {
  Suspicions next;
  if (!seen.record) return next;
  const auto note = [&](auto which, const auto& key) {
    (next.*which)[key] = (this->*which).contains(key) ? (this->*which).at(key) : seen.now;
  };
  const auto is_silent = [&](const std::string& host) { return !seen.peers.answering.contains(host); };

  Hosts expected = seen.record->to_fence;
  if (const std::optional<View>& view = seen.peers.view) {
    for (const Member& member : view->members) {
      expected.insert(member.host);
      if (is_silent(member.host)) note(&Suspicions::silent, member.id);
    }
    if (seen.data && is_silent(seen.self)) next.failing = failing.value_or(seen.now);
  } else if (!seen.record->is_open()) {
    note(&Suspicions::stalled, seen.record->epoch);
  }
  for (const std::string& host : expected) {
    if (knows_hosts(seen) && !seen.hosts->contains(host) && is_silent(host)) note(&Suspicions::gone, host);
  }
  return next;
}

Action decide(const Observation& seen, const Suspicions& suspicions, const Policy& policy) {
  if (seen.record) return Decision(seen, suspicions, policy).make();
  // A cluster must come back from a power cut even while AWS is away.
  if (seen.data && !seen.is_running) return {kStart, "we have data"};
  return {kWait, "the store does not answer"};
}

}  // namespace tfkeep::cluster
