// Changing a state's keys, and its store.
#include "state/format/encrypted_file.h"
#include "state/format/naming.h"
#include "state/relocate.h"
#include "state/state_testing.h"

namespace tfkeep::state {
namespace {

using crypto::Identity;
using testing::ElementsAre;

class Rekeying : public StateTest {
 protected:
  void SetUp() override {
    for (int serial = 1; serial <= 3; ++serial) commit(serial);
  }

  Result<State> open_with(const std::vector<const Identity*>& identities, const store::Store& through) {
    std::string file;
    for (const Identity* one : identities) file.append(one->to_secret().expose()) += '\n';
    return State::open({.store = through,
                        .keychain = &keychains.emplace_back(Environment{{"TFKEEP_AGE_KEY", file}}, console),
                        .clock = &clock,
                        .guard = RollbackGuard(machine.path())},
                       "app");
  }
  State with_both() { return must(open_with({&identity, &next}, store)); }

  Result<> rotate(State& one) {
    return one.rotate_keys({next_spec}, clock.now(), [](std::size_t, std::size_t) { return Result<>{}; });
  }

  static void expect_all_versions(State one) {
    for (int number = 1; number <= 3; ++number) EXPECT_EQ(must(one.read(number)).bytes, state_file(number));
  }

  TempDir machine;
  std::deque<keys::Keychain> keychains;
  Identity next = Identity::generate();
  std::string first_spec = identity.recipient().to_string();
  std::string next_spec = next.recipient().to_string();
};

TEST_F(Rekeying, SyncChangesWhoOpensTheStateAndNothingElse) {
  must(with_both().sync_keys({next_spec}));
  EXPECT_THAT(open_with({&identity}, store), FailsWith(Code::kWrongKey));
  State reopened = must(open_with({&next}, store));
  EXPECT_EQ(reopened.keyring().fingerprint(), state.keyring().fingerprint());
  EXPECT_THAT(reopened.keyring().keys().dropped, ElementsAre(first_spec));
  expect_all_versions(std::move(reopened));
}

TEST_F(Rekeying, NeitherCommandLocksItsUserOutOrDropsTheLastKey) {
  const EncryptedKeyring before = must(state.head()).keyring;
  EXPECT_THAT(state.sync_keys({next_spec}), FailsSaying("locked out"));
  EXPECT_THAT(rotate(state), FailsSaying("locked out"));
  EXPECT_THAT(state.sync_keys({}), FailsSaying("no key"));
  EXPECT_THAT(state.sync_keys({first_spec, "hashivault://transit/a"}), FailsSaying("VAULT_ADDR"));
  EXPECT_EQ(must(state.head()).keyring, before);
  EXPECT_FALSE(lock());
}

TEST_F(Rekeying, BothWaitForAnEnginesLock) {
  must(state.try_lock({.id = "apply"}));
  EXPECT_THAT(state.sync_keys({first_spec}), FailsWith(Code::kLocked));
  State both = with_both();
  EXPECT_THAT(rotate(both), FailsWith(Code::kLocked));
}

TEST_F(Rekeying, AfterARotationAKeptIdentityOpensNothingStoredButOldPlansStillOpen) {
  const std::string plan = encrypt_file(state.keyring(), {}, "a plan");
  must(store.blobs->put(naming::folder("app") + naming::new_body_name(4, 4, state.keyring().fingerprint()),
                        state.keyring().encrypt("unfinished")));
  State both = with_both();
  must(rotate(both));
  for (const std::string& key : must(store.blobs->list(naming::folder("app")))) {
    if (!key.ends_with(".age")) continue;
    EXPECT_THAT(state.keyring().decrypt(*must(store.blobs->get(key))), FailsWith(Code::kWrongKey)) << key;
  }
  EXPECT_THAT(both.keyring().keys().retired, ElementsAre(first_spec));
  EXPECT_THAT(decrypt_file(must(open_with({&next}, store)).keyring(), FileKind::kPlan, plan), Succeeds());
}

TEST_F(Rekeying, AWriterThatOpenedBeforeARotationEncryptsToTheNewIdentity) {
  State writer = with_both();
  State rotator = with_both();
  must(rotate(rotator));
  const Version version = must(writer.commit(state_file(4), {}));
  EXPECT_TRUE(rotator.keyring().is_for_current_identity(everything().at(naming::folder("app") + version.blob)));
}

TEST_F(Rekeying, ARotationKilledAtAnyCallLosesNothingAndIsCarriedOn) {
  int calls = 0;
  for (int at = 1; at == 1 || calls >= at - 1; ++at) {
    SCOPED_TRACE(at);
    must(with_both().sync_keys({first_spec}));
    calls = -1;  // Opening is one.
    State victim =
        must(open_with({&identity, &next}, intercepted(store, [&](std::string_view, const auto& proceed) -> Result<> {
                         if (++calls >= at) return fail(Code::kUnavailable, "killed");
                         proceed();
                         return {};
                       })));
    best_effort(rotate(victim));
    expect_all_versions(with_both());

    State resumer = with_both();
    const bool was_cut_short = resumer.keyring().keys().is_reencrypting;
    const std::vector<keys::Wrap> wraps = must(resumer.head()).keyring.wraps;
    must(rotate(resumer));
    EXPECT_EQ(must(resumer.head()).keyring.wraps == wraps, was_cut_short);
    EXPECT_FALSE(must(resumer.head()).lock);
    expect_all_versions(must(open_with({&next}, store)));
  }
  EXPECT_GT(calls, 15);
}

TEST_F(Rekeying, ASecondRotationDoesNotTakeTheLockOfALiveOne) {
  must(with_both().rotate_keys({next_spec}, clock.now(), [&](std::size_t, std::size_t) {
    State second = with_both();
    EXPECT_THAT(rotate(second), FailsWith(Code::kLocked));
    return Result<>{};
  }));
}

TEST_F(Rekeying, AHeadFromBeforeARotationOpensItsBodiesWithTheNewKeyAlone) {
  const std::string old_head = everything().at("heads/app");
  State both = with_both();
  must(rotate(both));
  overwrite("heads/app", old_head);
  State restored = must(open_with({&next}, store));
  must(restored.accept_restored_head());
  expect_all_versions(std::move(restored));
}

TEST_F(Rekeying, AHeadFromBeforeARotationThatStoredNoCopyOpensWhatWasWrittenSince) {
  const std::string old_head = everything().at("heads/app");
  const store::Store without_blobs = intercepted(store, [](std::string_view call, const auto& proceed) -> Result<> {
    if (call == "blobs.put") return fail(Code::kUnavailable, "down");
    proceed();
    return {};
  });
  State victim = must(open_with({&identity, &next}, without_blobs));
  ASSERT_THAT(rotate(victim), FailsSaying("down"));
  const Version written = must(with_both().commit(state_file(4), {}));

  overwrite("heads/app", old_head);
  State restored = with_both();
  must(restored.accept_restored_head());
  EXPECT_EQ(must(restored.read_orphan(written.blob)), state_file(4));
}

TEST_F(Rekeying, TheCopyOfTheKeyringLetsNoDroppedKeyIn) {
  State both = with_both();
  must(rotate(both));
  must(both.sync_keys({first_spec}));
  EXPECT_THAT(open_with({&next}, store), FailsWith(Code::kWrongKey));
}

using Relocating = Rekeying;

TEST_F(Relocating, TheHistoryArrivesWholeAndTheOldCopyTakesNoMoreWrites) {
  const store::Store target = store::memory_store();
  for (int round = 0; round < 2; ++round) EXPECT_EQ(must(relocate(store, target, "app", clock.now())), 3);
  EXPECT_THAT(state.commit(state_file(4), {}), FailsSaying("has moved to"));
  expect_all_versions(open(target));
  EXPECT_THAT(open(target).commit(state_file(4), {}), Succeeds());
}

TEST_F(Relocating, AKillAtAnyCallLeavesTheTargetWholeOrEmpty) {
  int calls = 0;
  for (int at = 1; at == 1 || calls >= at - 1; ++at) {
    calls = 0;
    const store::Store target = store::memory_store();
    const store::Interceptor kill = [&](std::string_view, const auto& proceed) -> Result<> {
      if (++calls >= at) return fail(Code::kUnavailable, "killed");
      proceed();
      return {};
    };
    const bool moved = relocate(intercepted(store, kill), intercepted(target, kill), "app", clock.now()).has_value();
    EXPECT_EQ(must(peek_head(target, "app")).has_value(), moved) << at;
    must(relocate(store, target, "app", clock.now()));
    expect_all_versions(open(target));
    must(change_lock(store, "app", [](std::optional<Lock>& held) { return std::exchange(held, {}).has_value(); }));
  }
}

TEST_F(Relocating, ALockedStateOrATakenNameStopsItWithNothingChanged) {
  const store::Store target = store::memory_store();
  must(state.try_lock({.id = "apply"}));
  EXPECT_THAT(relocate(store, target, "app", clock.now()), FailsWith(Code::kLocked));
  must(state.unlock("apply"));
  must(State::create(context(target), "app", tfstate::ViewMode::kNone, {first_spec}));
  EXPECT_THAT(relocate(store, target, "app", clock.now()), FailsSaying("already has"));
  EXPECT_FALSE(lock());
}

}  // namespace
}  // namespace tfkeep::state
