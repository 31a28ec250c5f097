#include "cluster/registry.h"

#include <format>

#include "json/fields.h"
#include "os/environment.h"

namespace tfkeep::cluster {

TFKEEP_FIELDS(ClusterRecord, epoch, opened, founder, token, to_fence, snapshot, origin, seeks_snapshot)

namespace {

using state::State;

Message encode(const crypto::Certified& authority) {
  return {{"certificate", authority.certificate}, {"key", authority.key.expose()}};
}

crypto::Certified decode(const Message& authority) {
  return {authority.at("certificate"), Secret(authority.at("key").get<std::string>())};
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

  const auto authority = [&, now = context.clock->now()](std::string_view role) {
    return crypto::make_authority(std::format("tfkeep etcd {} {}", role, registry.keyring().fingerprint().substr(0, 8)),
                                  now);
  };
  registry.authorities_ = {.clients = authority("clients"), .members = authority("members")};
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
    if (stored.at("tfkeep_cluster") != 1) {
      return fail(Code::kInvalid, "the cluster was set up by a newer release", "Upgrade tfkeep.");
    }
    ClusterRecord next = stored.at("charter");
    if (next.epoch < record_.epoch || next.opened < record_.opened) return rolled_back();
    authorities_ = {.clients = decode(stored.at("clients")), .members = decode(stored.at("members"))};
    record_ = std::move(next);
    version_ = head.version_id();
    return {};
  });
}

Result<> Registry::amend(const ClusterRecord& next, std::string operation) {
  const Secret contents(json::to_text({{"tfkeep_cluster", 1},
                                       {"charter", next},
                                       {"clients", encode(authorities_.clients)},
                                       {"members", encode(authorities_.members)}}));
  const state::Write write{.operation = std::move(operation), .who = user_at_host(), .base = version_};
  version_ = TRY(state_.commit(contents.expose(), write)).id();
  record_ = next;
  return {};
}

}  // namespace tfkeep::cluster
