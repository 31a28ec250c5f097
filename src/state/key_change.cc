#include "state/key_change.h"

#include <algorithm>
#include <format>
#include <set>

#include "base/text.h"
#include "crypto/digest.h"
#include "state/format/naming.h"
#include "state/format/trouble.h"

namespace tfkeep::state {
namespace {

std::string id_in_keyring(const State& state, const std::string& spec) {
  return state.keyring().id_of(spec, *state.context().keychain, state.name());
}

std::string id_now(const State& state, const std::string& spec) {
  const std::string id = state.context().keychain->id_of(spec, state.name());
  return id.contains(":key/") ? id : id_in_keyring(state, spec);  // KMS tells only those who may encrypt or describe.
}

std::set<std::string> present_ids(const State& state) {
  std::set<std::string> ids;
  for (const std::string& spec : state.keyring().keys().present) ids.insert(id_in_keyring(state, spec));
  return ids;
}

// It covers the whole keyring, so it is good for one change only.
std::string promise_of(const State& state, const KeyChange& change) {
  const KeyHistory& keys = state.keyring().keys();
  return state.keyring().mac("promised keys", std::vector{join(change.from, "\n"), join(change.to, "\n"),
                                                          join(keys.dropped, "\n"), join(keys.retired, "\n")});
}

std::string record_of_removed(std::string_view id) {
  return std::format("{}{}", naming::kRemovedKeys, crypto::sha256_hex(id));
}

std::unexpected<Error> fail_former(const std::string& spec, std::string_view place) {
  return fail_with(Trouble::Kind::kFormerKey, Code::kInvalid,
                   std::format("the configuration names the key {}, which was removed from {}", spec, place), spec);
}

}  // namespace

KeyChange KeyChange::of(const State& state, std::vector<std::string> to) {
  KeyChange change{.from = state.keyring().keys().present, .to = std::move(to)};
  const std::set<std::string> before = present_ids(state);
  std::set<std::string> after;
  for (const std::string& spec : change.to) {
    const std::string id = id_now(state, spec);
    if (after.insert(id).second && !before.contains(id)) change.added.push_back(spec);
  }
  for (const std::string& spec : change.from) {
    const std::string id = id_in_keyring(state, spec);
    if (!after.contains(id)) change.dropped.push_back(std::ranges::contains(change.to, spec) ? id : spec);
  }
  return change;
}

void NeededKeys::add(const State& state, const std::vector<std::string>& configured) {
  ids_.insert_range(present_ids(state));
  for (const std::string& spec : configured) ids_.insert(id_now(state, spec));
}

bool NeededKeys::may_include(const std::string& id) const {
  return std::ranges::any_of(ids_, [&](const std::string& one) { return keys::may_be_same_key(one, id); });
}

std::vector<std::string> names_of_key(const State& state, std::span<const std::string> specs, const std::string& key) {
  const std::string id = id_now(state, key);
  std::vector<std::string> names;
  for (const std::string& spec : specs) {
    // An alias that has been deleted is known only by its text.
    const bool is_unknown_alias = spec == key && !id.contains(":key/");
    if (is_unknown_alias || id_in_keyring(state, spec) == id) names.push_back(spec);
  }
  return names;
}

Result<> check_adds_no_former_key(const State& state, const KeyChange& change) {
  const KeyHistory& keys = state.keyring().keys();
  for (const std::string& spec : change.added) {
    if (names_of_key(state, keys.dropped, spec).empty() && names_of_key(state, keys.retired, spec).empty()) continue;
    return fail_former(spec, std::format("state \"{}\"", state.name()));
  }
  return RemovedKeys{state.context(), state.name()}.check_none_among(change.added);
}

bool have_same_keys(std::span<const State> states) {
  return std::ranges::adjacent_find(states, std::not_equal_to(), present_ids) == states.end();
}

Result<std::vector<std::string>> widenings_of(std::span<const State> states, const std::vector<std::string>& to) {
  if (have_same_keys(states)) return {};
  std::vector<std::string> widenings;
  for (const State& state : states) {
    const KeyChange change = KeyChange::of(state, to);
    if (change.added.empty()) continue;
    if (TRY(state.context().store.blobs->get(naming::promised_keys(state.name()))) == promise_of(state, change))
      continue;
    widenings.push_back(std::format("{} into \"{}\"", join(change.added, " and "), state.name()));
  }
  return widenings;
}

Result<> promise_keys(const State& state, const KeyChange& change) {
  return state.context().store.blobs->put(naming::promised_keys(state.name()), promise_of(state, change));
}

Result<> forget_promised_keys(const State& state) {
  return state.context().store.blobs->remove(naming::promised_keys(state.name()));
}

Result<> RemovedKeys::add(const std::string& id) const {
  return store::overwrite(*context.store.records, record_of_removed(id), "removed");
}

Result<> RemovedKeys::forget(const std::string& spec) const {
  return context.store.records->remove(record_of_removed(context.keychain->id_of(spec, state_name)));
}

Result<> RemovedKeys::check_none_among(std::span<const std::string> specs) const {
  if (specs.empty()) return {};
  const Result<std::vector<std::string>> removed = context.store.records->keys(naming::kRemovedKeys);
  // The store's own refusal, as under a policy that allows only the folders of states.
  if (failed_with(removed, Code::kFailed) || TRY(removed).empty()) return {};
  for (const std::string& spec : specs) {
    if (!std::ranges::contains(*removed, record_of_removed(context.keychain->id_of(spec, state_name)))) continue;
    return fail_former(spec, "every state in " + context.store.location);
  }
  return {};
}

}  // namespace tfkeep::state
