#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "base/clock.h"
#include "cluster/rules/observation.h"

// Every decision that a supervisor makes. Nothing here touches the world.
namespace tfkeep::cluster {

struct Policy {
  std::size_t size = 3;  // The voters that a new cluster needs before it opens.
  Duration grace = std::chrono::minutes(2);
};

// Since when each worrying thing has been seen, without a break. An observation that cannot tell is a break.
struct Suspicions {
  std::map<std::string, SteadyTime> gone;       // By host: not listed, and silent.
  std::map<std::string, SteadyTime> silent;     // By member id.
  std::map<std::uint64_t, SteadyTime> stalled;  // By epoch: still forming, and without a quorum that we can see.
  std::optional<SteadyTime> failing;            // Our etcd has data, yet is silent while the cluster is well.

  Suspicions after(const Observation& seen) const;
};

struct Action {
  enum class Kind : std::uint8_t {
    kRest,     // All is well.
    kWait,     // It is not, and there is nothing to do about it.
    kStart,    // Run etcd on the data that we have.
    kLeave,    // Stop etcd, and set its data aside.
    kSalvage,  // Store the data as a snapshot, and then set it aside.
    kFenced,   // Record that `host` serves no earlier epoch.
    kFound,    // Claim the next epoch, and only then start a cluster of one.
    kJoin,     // Become a learner.
    kPromote,
    kRemove,
    kOpen,      // Record that clients may come.
    kTakeTurn,  // Record that only we may pause our etcd.
    kRestart,
    kDefragment,
    kEndTurn,
  };

  Kind kind = Kind::kRest;
  std::string reason;
  std::string host;
  std::string member;
};

// `suspicions` already take `seen` into account.
Action decide(const Observation& seen, const Suspicions& suspicions, const Policy& policy);

}  // namespace tfkeep::cluster
