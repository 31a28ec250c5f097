#include "cluster/registry.h"

#include <format>

#include "json/fields.h"
#include "os/environment.h"

namespace tfkeep::cluster {

TFKEEP_FIELDS(ClusterRecord, epoch, opened, founder, token, to_fence, snapshot, origin, seeks_snapshot, turn)

namespace {

using state::State;

// The first release would drop a rotation's second pair, so it must not read the record during one.
constexpr int kPlainFormat = 1;
constexpr int kRotatingFormat = 2;

Message encode(const AuthorityPair& pair) {
  const auto one = [](const crypto::Certified& authority) {
    return Message{{"certificate", authority.certificate}, {"key", authority.key.expose()}};
  };
  return {{"clients", one(pair.clients)}, {"members", one(pair.members)}};
}

AuthorityPair pair_in(const Message& stored) {
  const auto one = [](const Message& authority) {
    return crypto::Certified{authority.at("certificate"), Secret(authority.at("key").get<std::string>())};
  };
  return {.clients = one(stored.at("clients")), .members = one(stored.at("members"))};
}

Authorities authorities_in(const Message& stored) {
  if (stored.at("tfkeep_cluster") == kPlainFormat) return {.issuing = pair_in(stored)};
  const Message& rotation = stored.at("rotation");
  const RotationStep step = rotation.at("is_switched").get<bool>() ? RotationStep::kSwitch : RotationStep::kStart;
  const Time since = rotation.at("since");
  return {pair_in(stored), pair_in(rotation), step, since};
}

std::unexpected<Error> fail_no_cluster(const store::Store& store) {
  return fail(Code::kNotFound, std::format("{} knows no cluster", store.location),
              "Check `store`, and that `tfkeep cluster run` has started on a host.");
}

}  // namespace

Result<Registry> Registry::open(const state::Context& context) {
  Result<State> state = State::open(context, std::string(kName));
  if (failed_with(state, Code::kNotFound)) return fail_no_cluster(context.store);
  Registry registry(TRY(std::move(state)));
  TRY(registry.refresh());
  if (registry.version() == 0) return fail_no_cluster(context.store);
  return registry;
}

Result<Registry> Registry::open_or_create(const state::Context& context, const std::vector<std::string>& key_specs) {
  Result<State> state = State::open(context, std::string(kName));
  if (failed_with(state, Code::kNotFound)) {
    state = State::create(context, std::string(kName), tfstate::ViewMode::kNone, key_specs);
  }
  if (failed_with(state, Code::kConflict)) state = State::open(context, std::string(kName));
  Registry registry(TRY(std::move(state)));
  TRY(registry.refresh());
  if (registry.version() != 0) return registry;

  registry.authorities_ = {.issuing = AuthorityPair::make(context.clock->now())};
  // If another host was first, its authorities serve.
  if (const Result<> made = registry.amend({}, "first start"); !failed_with(made, Code::kConflict)) TRY(made);
  TRY(registry.refresh());
  return registry;
}

Result<state::Keyring> Registry::current_keyring() const {
  return TRY(State::open(state_.context(), std::string(kName))).keyring().clone();
}

Result<> Registry::refresh() {
  const state::Head head = TRY(state_.head());
  if (version_.is(head.version_id())) return {};
  const auto rolled_back = [] {
    return fail(Code::kCorrupt, "the cluster record has been rolled back in the store",
                "Put the store's latest objects back. Running members go on serving meanwhile.");
  };
  if (head.version() <= version_.number) return rolled_back();
  const Secret contents(TRY(state_.read_body(*head.current)).bytes);
  return json::decode(contents.expose(), "the cluster record", [&](const Message& stored) -> Result<> {
    if (stored.at("tfkeep_cluster") != kPlainFormat && stored.at("tfkeep_cluster") != kRotatingFormat) {
      return fail(Code::kInvalid, "the cluster was set up by a newer release", "Upgrade tfkeep.");
    }
    ClusterRecord next = stored.at("charter");
    if (next.epoch < record_.epoch || next.opened < record_.opened) return rolled_back();
    authorities_ = authorities_in(stored);
    changed_ = head.current->created;
    record_ = std::move(next);
    version_ = head.version_id();
    return {};
  });
}

Result<> Registry::write(const ClusterRecord& record, const Authorities& authorities, std::string operation) {
  Message stored = {{"tfkeep_cluster", authorities.also_trusted ? kRotatingFormat : kPlainFormat}, {"charter", record}};
  stored.update(encode(authorities.issuing));
  if (authorities.also_trusted) {
    stored["rotation"] = {{"is_switched", authorities.step == RotationStep::kSwitch}, {"since", authorities.since}};
    stored["rotation"].update(encode(*authorities.also_trusted));
  }
  const Secret contents(json::to_text(stored));
  const state::Version written = TRY(
      state_.commit(contents.expose(), {.operation = std::move(operation), .who = user_at_host(), .base = version_}));
  version_ = written.id();
  changed_ = written.created;
  return {};
}

Result<> Registry::amend(const ClusterRecord& next, std::string operation) {
  TRY(write(next, authorities_, std::move(operation)));
  record_ = next;
  return {};
}

Result<> Registry::rotate_authorities() {
  Authorities next = authorities_.after_next_step(state_.context().clock->now());
  TRY(write(record_, next, "rotate-ca"));
  authorities_ = std::move(next);
  return {};
}

}  // namespace tfkeep::cluster
