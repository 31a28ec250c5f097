// The model test of a state as the wrapper uses it: each client is a machine that opens the store itself.
#include <format>

#include "crypto/digest.h"
#include "state/format/naming.h"
#include "state/model_testing.h"
#include "state/relocate.h"

namespace tfkeep::state {
namespace {

constexpr const char* kApp = "app";

// What a file system's snapshot, or a database's, would keep.
store::Store snapshot_of(const store::Store& from) {
  store::Store copy = store::memory_store();
  for (const std::string& folder : {std::string(naming::kHeads), naming::versions(kApp)}) {
    for (const store::Record& one : must(from.records->list(folder))) must(copy.records->put(one.key, one.value, {}));
  }
  for (const std::string& key : must(from.blobs->list(naming::folder(kApp)))) must(copy_blob(from, copy, key));
  copy.location = from.location;
  copy.has_blobs_apart = from.has_blobs_apart;
  if (from.has_blobs_apart) copy.blobs = from.blobs;
  return copy;
}

class WrapperModel final : public Model {
 public:
  explicit WrapperModel(unsigned seed) : Model(seed) {
    must(State::create(context_for(live_), kApp, tfstate::ViewMode::kNone, some_keys()));
    for (Machine& machine : machines_) machine.store = live_;
    const auto step = [this](auto take) { return std::bind_front(take, this); };
    steps = {{"write", 10, 9, step(&WrapperModel::write)},     {"lock", 1, 5, step(&WrapperModel::lock)},
             {"break", 2, 3, step(&WrapperModel::break_lock)}, {"rollback", 2, 10, step(&WrapperModel::roll_back)},
             {"prune", 2, 16, step(&WrapperModel::prune)},     {"sync", 1, 14, step(&WrapperModel::sync)},
             {"rotate", 3, 34, step(&WrapperModel::rotate)},   {"backup", 2, 1, step(&WrapperModel::back_up)},
             {"restore", 2, 1, step(&WrapperModel::restore)},  {"move", 1, 26, step(&WrapperModel::move)},
             {"eject", 1, 5, step(&WrapperModel::eject)},      {"migrate", 2, 12, step(&WrapperModel::migrate)}};
  }

 private:
  struct Machine {
    TempDir guard;
    store::Store store;  // As it is configured there, which may be out of date.
    std::string lock_id;
    EngineState engine;
    std::optional<EngineState> ejected;
  };

  Machine& machine_of(int client) { return machines_.at(static_cast<std::size_t>(client)); }

  store::Store new_store() {
    store::Store store = store::configured_store(crypto::random_hex(8)).value_or(store::memory_store());
    store.location = std::format("store {}", ++stores_);
    store.has_blobs_apart = below(2) == 0;
    return store;
  }

  // Does as the error says if the state has moved or has been restored.
  Result<State> open(int client, bool sees_departed = false) {
    Machine& machine = machine_of(client);
    Context context = context_for(reached_by(client, machine.store));
    context.guard = RollbackGuard(machine.guard.path());
    context.sees_departed = sees_departed;
    Result<State> state = State::open(context, kApp);
    if (failed_with(state, Code::kGone)) machine.store = live();
    if (state && has_restored_) TRY(state->accept_restored_head());
    return state;
  }

  const store::Store& live() {
    if (target_ && must(peek_head(*target_, kApp))) {
      live_ = *std::exchange(target_, std::nullopt);
      backup_.reset();
    }
    return live_;
  }

  Result<> lock_in(State& state, Machine& machine) {
    const Lock wanted{.id = std::format("run {}", ++locks_)};
    if (const Lock held = TRY(state.try_lock(wanted)).lock.value(); held.id != wanted.id)
      return fail_locked(kApp, held);
    machine.engine = EngineState::parse(TRY(state.read_current()).value_or(Snapshot()).bytes);
    machine.lock_id = wanted.id;
    return {};
  }

  Result<> lock(int client) {
    State state = TRY(open(client));
    return lock_in(state, machine_of(client));
  }

  // An apply writes once or several times, and then unlocks.
  Result<> write(int client) {
    Machine& machine = machine_of(client);
    State state = TRY(open(client));
    if (machine.lock_id.empty()) TRY(lock_in(state, machine));
    add_resource(machine.engine);
    const std::string lock_id = below(4) == 0 ? machine.lock_id : std::exchange(machine.lock_id, "");
    acknowledge(TRY(state.commit(machine.engine.to_text(), {.lock_id = lock_id})).number, machine.engine.to_text());
    return machine.lock_id.empty() ? state.unlock(lock_id) : Result<>{};
  }

  Result<> break_lock(int client) {
    TRY(change_lock(reached_by(client, live()), kApp, [](std::optional<Lock>& lock) -> Result<bool> {
      return lock && lock->operation != kMoved && std::exchange(lock, std::nullopt);
    }));
    return {};
  }

  Result<> roll_back(int client) {
    State state = TRY(open(client));
    const Head head = TRY(state.head());
    const std::string bytes = TRY(state.read(head.version() - static_cast<unsigned>(below(3)))).bytes;
    acknowledge(TRY(state.commit(bytes, {.operation = "rollback", .base = head.version_id()})).number, bytes);
    return {};
  }

  Result<> prune(int client) {
    const std::uint64_t keep = static_cast<unsigned>(below(3)) + 1;
    const Result<Pruned> pruned = TRY(open(client)).prune({.newest = keep});
    note_pruned(live(), kApp, keep);
    TRY(pruned);
    return {};
  }

  Result<> sync(int client) { return TRY(open(client, /*sees_departed=*/true)).sync_keys(some_keys()); }

  Result<> rotate(int client) {
    return TRY(open(client, /*sees_departed=*/true)).rotate_keys(some_keys(), clock.now(), [](auto, auto) {
      return Result<>{};
    });
  }

  Result<> back_up(int /*client*/) {
    if (is_overtaking() || target_) return fail(Code::kFailed, "not now");
    backup_ = snapshot_of(live());
    promised_by_backup_ = promised;
    return {};
  }

  Result<> restore(int /*client*/) {
    live();
    if (is_overtaking() || target_ || !backup_) return fail(Code::kFailed, "not now");
    if (live_.has_blobs_apart) lost_writes_.insert_range(promised);
    promised = promised_by_backup_;
    live_ = snapshot_of(*backup_);
    has_restored_ = true;
    for (Machine& machine : machines_) {
      machine.store = live_;
      machine.ejected.reset();
    }
    check();
    return {};
  }

  Result<> move(int client) {
    const store::Store from = live();
    if (!target_) target_ = new_store();
    TRY(relocate(reached_by(client, from), reached_by(client, *target_), kApp, clock.now()));
    return {};
  }

  Result<> eject(int client) {
    Machine& machine = machine_of(client);
    if (machine.ejected) return fail(Code::kConflict, "the file already holds another state");
    const std::optional<Snapshot> last = TRY(TRY(open(client, /*sees_departed=*/true)).eject(std::to_string(client)));
    machine.ejected = EngineState::parse(last.value_or(Snapshot()).bytes);
    return {};
  }

  Result<> migrate(int client) {
    Machine& machine = machine_of(client);
    if (!machine.ejected) return fail(Code::kInvalid, "there is no file");
    add_resource(*machine.ejected);
    const std::string bytes = machine.ejected->to_text();
    State state = TRY(open(client, /*sees_departed=*/true));
    acknowledge(TRY(state.take_in({.bytes = bytes, .place = std::to_string(client)}, false)).number, bytes);
    machine.ejected.reset();
    return {};
  }

  void kill(int client) override { machine_of(client).lock_id.clear(); }

  Facts orphans() {
    Context context = context_for(live());
    context.sees_departed = true;
    State state = must(State::open(context, kApp));
    Facts found;
    for (const std::string& name : must(state.orphans()).names) {
      found.insert(std::format("{} {}", name.substr(0, name.find('-')), state.read_orphan(name).value_or("")));
    }
    return found;
  }

  void check() override {
    Facts found = versions_in(live(), kApp);
    if (const auto lost = first_lost(promised, found)) require(false, "the store has lost " + *lost);
    promised.insert_range(found);
    if (first_lost(lost_writes_, found)) found.insert_range(orphans());
    if (const auto lost = first_lost(lost_writes_, found)) require(false, "no orphan has " + *lost);
    if (!backup_ || !backup_->has_blobs_apart) return;  // Otherwise nothing can have touched it.
    if (const auto lost = first_lost(promised_by_backup_, versions_in(*backup_, kApp))) {
      require(false, "the backup has lost " + *lost);
    }
  }

  int stores_ = 0;
  int locks_ = 0;
  store::Store live_ = new_store();
  std::optional<store::Store> target_;  // Of a move that has not finished.
  std::optional<store::Store> backup_;
  Facts promised_by_backup_;
  Facts lost_writes_;  // Those that a restored head has forgotten, and whose bodies were not restored with it.
  bool has_restored_ = false;
  std::array<Machine, 2> machines_;
};

TEST(WrapperModel, NoAcknowledgedVersionIsLostOrBuried) {
  run_models(300, 12, [](unsigned seed) { return std::make_unique<WrapperModel>(seed); });
}

}  // namespace
}  // namespace tfkeep::state
