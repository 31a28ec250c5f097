#pragma once

#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/result.h"

namespace tfkeep::state {

// The operations of the locks that stay on a state which now lives elsewhere: in another store, or in a plain file.
// Being locks, they also stop releases that know nothing of them.
inline constexpr std::string_view kMoved = "moved";
inline constexpr std::string_view kEjected = "ejected";

// Who holds a state, in the engines' own terms. A lock never expires: its holder may be in a long apply.
struct Lock {
  std::string id;
  std::string operation;
  std::string info;
  std::string who;
  std::string version;
  std::string created;
  // Set by a server, which lets only these release the lock. The engines ignore them.
  std::string owner;
  std::string token;  // The id of the token that took it, if the protocol has no lock ids.
  std::string job;    // If a CI job took it, which one. Several may have the same name.
  // On a `moved` lock, `token` names the latest attempt to move, and `owner` holds the `ejected` lock that it replaced.

  // For one of tfkeep's own commands.
  static Lock ours(std::string_view operation, Time now);

  // The JSON of the http backend protocol. Members may be missing.
  static Result<Lock> parse(std::string_view text);
  std::string to_json() const;

  // "apply" for "OperationTypeApply".
  std::string short_operation() const;
  // Whether the state has left. `info` then says where it went.
  bool is_departure() const { return operation == kMoved || operation == kEjected; }
};

// Names the holder and the way out. kGone for a departure, and otherwise kLocked.
std::unexpected<Error> fail_locked(std::string_view state_name, const Lock& holder);

}  // namespace tfkeep::state
