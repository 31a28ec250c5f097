#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "state/state.h"

// What a change of keys would do to a state, and the rules that keep a key from being let in by accident.
namespace tfkeep::state {

struct KeyChange {
  std::vector<std::string> from;
  std::vector<std::string> to;
  std::vector<std::string> added;  // A key that only changes its name is in neither of these.
  std::vector<std::string> dropped;

  static KeyChange of(const State& state, std::vector<std::string> to);
};

// Those of `specs`, which are from the state's keyring, that are names of `key`.
std::vector<std::string> names_of_key(const State& state, std::span<const std::string> specs, const std::string& key);

// For keys that come from a configuration, which may be an old branch's. kInvalid if `change` adds a key that has been
// dropped from the state, or removed from the whole store.
Result<> check_adds_no_former_key(const State& state, const KeyChange& change);

// The keys that cannot be retired: those that open a state, and those that a configuration is waiting to let in.
class NeededKeys {
 public:
  void add(const State& state, const std::vector<std::string>& configured);
  // `id` is from `Keychain::id_of`.
  bool may_include(const std::string& id) const;

 private:
  std::set<std::string> ids_;
};

bool have_same_keys(std::span<const State> states);

// For one configuration that is to hold for all of `states`: the keys that it would let into each, in words. None if
// the states all have the same keys now.
Result<std::vector<std::string>> widenings_of(std::span<const State> states, const std::vector<std::string>& to);

// A change that has reached only some states leaves their keys different. So it is first promised to each, and
// `widenings_of` passes over a state to which exactly this change was promised.
Result<> promise_keys(const State& state, const KeyChange& change);
Result<> forget_promised_keys(const State& state);

// The keys that have been removed from every state of a store. They are kept out of new states too. The store holds
// only digests, which are not authenticated: forging one can only get in the way.
struct RemovedKeys {
  const Context& context;
  std::string_view state_name;  // The state in whose name a key service is asked.

  // `id` is from `Keychain::id_of`.
  Result<> add(const std::string& id) const;
  Result<> forget(const std::string& spec) const;
  // kInvalid if any of `specs` is one.
  Result<> check_none_among(std::span<const std::string> specs) const;
};

}  // namespace tfkeep::state
