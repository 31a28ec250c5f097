// A store that fails, lies or has been tampered with.
#include "json/message.h"
#include "state/format/naming.h"
#include "state/state_testing.h"

namespace tfkeep::state {
namespace {

using testing::AnyOf;

enum class Fault : std::uint8_t { kRefusedOnce, kReplyLostOnce, kKilledBefore, kKilledAfter };

class FailingCall : public StateTest, public testing::WithParamInterface<Fault> {
 protected:
  // Runs `operation` with a fault at its first storage call, then its second, and so on until it makes no more.
  // `prepare` comes before each run, and `check` after.
  void at_every_call(const std::function<void()>& prepare, const std::function<Result<>(State&)>& operation,
                     const std::function<void(const Result<>&)>& check) {
    const bool is_fatal = GetParam() == Fault::kKilledBefore || GetParam() == Fault::kKilledAfter;
    const bool takes_effect = GetParam() == Fault::kReplyLostOnce || GetParam() == Fault::kKilledAfter;
    for (int failing = 1;; ++failing) {
      SCOPED_TRACE(failing);
      prepare();
      int calls = -1;  // Opening is one.
      State victim = open(intercepted(store, [&](std::string_view, const auto& proceed) -> Result<> {
        ++calls;
        const bool fails = calls == failing || (is_fatal && calls > failing);
        if (!fails || (takes_effect && calls == failing)) proceed();
        if (fails) return fail(takes_effect ? Code::kOutcomeUnknown : Code::kUnavailable, "injected");
        return {};
      }));
      check(operation(victim));
      if (calls >= failing) continue;
      EXPECT_GT(failing, 3);
      return;
    }
  }

  void expect_whole_history() {
    for (const Version& version : must(state.history())) EXPECT_THAT(state.read(version.number), Succeeds());
  }
  void break_lock() { must(state.unlock(lock().value_or(Lock()).id)); }

  int serial = 0;
};

INSTANTIATE_TEST_SUITE_P(, FailingCall,
                         testing::Values(Fault::kRefusedOnce, Fault::kReplyLostOnce, Fault::kKilledBefore,
                                         Fault::kKilledAfter));

TEST_P(FailingCall, ALockedWriteLeavesTheOldStateOrTheNewAndCanBeRepeated) {
  const auto write = [&](State& writer) -> Result<> {
    TRY(writer.try_lock({.id = "a"}));
    const Version version = TRY(writer.commit(state_file(serial + 1), {.lock_id = "a"}));
    TRY(writer.publish_view(state_file(serial + 1), version.number));
    return writer.unlock("a");
  };
  at_every_call([&] { commit(serial += 2); }, write,
                [&](const Result<>& result) {
                  EXPECT_THAT(current(), AnyOf(state_file(result ? serial + 1 : serial), state_file(serial + 1)));
                  expect_whole_history();
                  must(write(state));
                  EXPECT_EQ(must(state.head()).version(), serial);
                  EXPECT_FALSE(lock());
                });
}

TEST_P(FailingCall, PruningKeepsWhatItWasToKeepAndIsFinishedByTheNext) {
  at_every_call(
      [&] {
        for (int count = 0; count < 4; ++count) commit(++serial);
      },
      [](State& pruner) { return pruner.prune({.newest = 2}).transform([](const Pruned&) {}); },
      [&](const Result<>&) {
        expect_whole_history();
        EXPECT_GE(must(state.history()).size(), 2);
        must(state.prune({.newest = 2}));
        EXPECT_EQ(everything().size(), 4);
      });
}

TEST_P(FailingCall, NarrowingTheViewNeverLeavesAWiderOneBehind) {
  commit(1);
  at_every_call([&] { must(state.set_view_mode(tfstate::ViewMode::kRedacted)); },
                [](State& setter) { return setter.set_view_mode(tfstate::ViewMode::kOutline); },
                [&](const Result<>&) {
                  if (const std::optional<std::string> view = must(read_view(store, "app"))) {
                    EXPECT_EQ(tfstate::read_view_heading(*view)->mode, must(state.head()).view);
                  }
                  break_lock();
                });
}

using LostReply = StateTest;

TEST_F(LostReply, AWriteThatLandedIsNotRepeatedOverALaterOne) {
  bool lost = false;
  State writer = open(intercepted(store, [&](std::string_view call, const auto& proceed) -> Result<> {
    proceed();
    if (call != "records.put" || std::exchange(lost, true)) return {};
    commit(2);
    return fail(Code::kOutcomeUnknown, "injected");
  }));
  EXPECT_EQ(must(writer.commit(state_file(1), {})).number, 1);
  EXPECT_EQ(current(), state_file(2));
}

TEST_F(LostReply, AStateThatWasCreatedIsOurs) {
  const store::Store lossy = intercepted(store, [&](std::string_view call, const auto& proceed) -> Result<> {
    proceed();
    return call == "records.put" ? fail(Code::kOutcomeUnknown, "injected") : Result<>{};
  });
  EXPECT_THAT(State::create(context(lossy), "new", tfstate::ViewMode::kNone, {identity.recipient().to_string()}),
              Succeeds());
}

class Tampering : public StateTest {
 protected:
  // Reading fails with `code`, and changes nothing.
  void expect_refused(Code code, Context with) {
    const auto before = everything();
    EXPECT_THAT(State::open(std::move(with), "app").and_then([](State opened) { return opened.read_current(); }),
                FailsWith(code));
    EXPECT_EQ(everything(), before);
  }
  void expect_refused() { expect_refused(Code::kCorrupt, context(store)); }

  Version first = commit(1);
  std::string old_head = everything().at("heads/app");
  Version second = commit(2);
  std::string body_key = naming::folder("app") + second.blob;
  std::string body = everything().at(body_key);
};

TEST_F(Tampering, AWrongKeyIsAnError) {
  keys::Keychain wrong({{"TFKEEP_AGE_KEY", std::string(crypto::Identity::generate().to_secret().expose())}}, console);
  expect_refused(Code::kWrongKey, {.store = store, .keychain = &wrong, .clock = &clock});
}

TEST_F(Tampering, AFlippedCutSwappedOrMissingBodyIsAnError) {
  std::string flipped = body;
  flipped[body.size() - 20] ^= 1;
  for (const std::string& damaged :
       {flipped, body.substr(0, body.size() - 1), std::string(), everything().at(naming::folder("app") + first.blob)}) {
    must(store.blobs->put(body_key, damaged));
    expect_refused();
  }
  must(store.blobs->remove(body_key));
  expect_refused();
  EXPECT_EQ(must(state.read(1)).bytes, state_file(1));
}

TEST_F(Tampering, WritingTheSameBytesAgainMendsADamagedBody) {
  must(store.blobs->remove(body_key));
  EXPECT_EQ(commit(2).number, 3);
  EXPECT_EQ(current(), state_file(2));
}

TEST_F(Tampering, NoMemberOfTheHeadCanBeChanged) {
  const Message head = json::parse_message(everything().at("heads/app"));
  const std::map<std::string, Message> edits = {{"/view", "redacted"},
                                                {"/generation", 9},
                                                {"/oldest", 2},
                                                {"/name", "other"},
                                                {"/current", nullptr},
                                                {"/current/number", 1},
                                                {"/current/blob", first.blob},
                                                {"/current/who", "another"},
                                                {"/current/size", "text"},
                                                {"/keyring/wraps/1", {{"key", "age"}, {"data", ""}}}};
  for (const auto& [member, value] : edits) {
    SCOPED_TRACE(member);
    Message edited = head;
    edited[Message::json_pointer(member)] = value;
    overwrite("heads/app", json::to_text(edited));
    expect_refused();
  }
}

TEST_F(Tampering, AMachineThatSawALaterHeadRefusesAnOldOneAndAFork) {
  const TempDir folder;
  Context remembering = context(store);
  remembering.guard = RollbackGuard(folder.path());
  must(must(State::open(remembering, "app")).head());

  overwrite("heads/app", old_head);
  expect_refused(Code::kCorrupt, remembering);
  EXPECT_THAT(must(State::open(remembering, "app")).commit(state_file(3), {}), FailsSaying("has been rolled back"));
  commit(3);  // By a machine with no memory.
  expect_refused(Code::kCorrupt, remembering);

  must(remembering.guard.forget(state.keyring().fingerprint()));
  EXPECT_EQ(must(must(State::open(remembering, "app")).history()).size(), 2);
}

TEST_F(Tampering, ARecordMissingFromTheHistoryOrPutInAnothersPlaceIsAnError) {
  commit(3);
  overwrite(naming::version("app", 2), encode(first));
  EXPECT_THAT(state.read(2), FailsWith(Code::kCorrupt));
  EXPECT_THAT(state.history(), FailsWith(Code::kCorrupt));
  must(store.records->remove(naming::version("app", 2)));
  EXPECT_THAT(state.prune({}), FailsWith(Code::kCorrupt));
  EXPECT_EQ(must(store.blobs->get(body_key)), body);
  must(state.prune({.newest = 1}));
  EXPECT_THAT(state.history(), Succeeds());
}

}  // namespace
}  // namespace tfkeep::state
