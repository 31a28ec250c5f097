#include "wrapper/run/session.h"

#include <fstream>

#include "state/state_testing.h"
#include "wrapper/recovery/recover.h"

namespace tfkeep::wrapper {
namespace {

using state::state_file;

// A session whose store can be switched off.
class EngineRun : public state::StateTest {
 protected:
  Project make_project() {
    environment.set("XDG_STATE_HOME", folder / "home");
    return must(Project::locate({.environment = environment, .console = &console, .clock = &clock}, folder.path()));
  }

  Session& start(SessionOptions options = {}) {
    session.emplace(project, flaky, std::move(options));
    must(session->lock({.id = "run"}));
    must(session->read());
    return *session;
  }

  // Writes while the store is down, and waits in vain.
  Result<> fail_to_save(int serial) {
    start();
    down_until = clock.now() + 1h;
    must(session->write(state_file(serial), "run"));
    must(session->unlock("run"));
    Result<> finished = finish();
    session.reset();
    return finished;
  }

  Result<> finish() {
    return session->finish([] { return false; });
  }
  Result<> recover_with(Recovery recovery) { return recover(project, state, recovery, std::nullopt); }
  bool is_blocked() { return !check_nothing_unsaved(project, state); }

  TempDir folder;
  Project project = make_project();
  Time down_until;
  State flaky = open(intercepted(store, [this](std::string_view, const auto& proceed) -> Result<> {
    if (clock.now() < down_until) return fail(Code::kUnavailable, "the store is down");
    proceed();
    return {};
  }));
  std::optional<Session> session;
};

TEST_F(EngineRun, AWriteOutlivesAnOutageAndKeepsTheLockMeanwhile) {
  start();
  down_until = clock.now() + 30s;
  EXPECT_THAT(session->write(state_file(1), "run"), Succeeds());
  EXPECT_EQ(must(session->read()), state_file(1));
  must(session->unlock("run"));
  EXPECT_TRUE(lock());
  EXPECT_THAT(recover_with(Recovery::kSaveIfNewer), FailsSaying("still trying"));

  EXPECT_THAT(finish(), Succeeds());
  EXPECT_EQ(current(), state_file(1));
  EXPECT_FALSE(lock());
  EXPECT_FALSE(is_blocked());
}

TEST_F(EngineRun, AFailedReadIsNeverAnEmptyState) {
  commit(1);
  start();
  down_until = clock.now() + 1h;
  EXPECT_FALSE(session->read());
}

TEST_F(EngineRun, AStateKnownToBeEmptyStaysSoOnlyWhileTheLockIsHeld) {
  start();
  down_until = clock.now() + 1s;
  EXPECT_EQ(must(session->read()), std::nullopt);
  clock.sleep(1s);
  must(session->unlock("run"));
  commit(1);
  EXPECT_EQ(must(session->read()), state_file(1));
}

TEST_F(EngineRun, WhatAnEngineDumpsAfterAFailedReadIsSavedAndNeverReachesTheDisk) {
  session.emplace(project, flaky, SessionOptions{});
  down_until = clock.now() + 10s;
  EXPECT_FALSE(session->read());
  std::ofstream(folder / "errored.tfstate") << state_file(1);
  must(finish());
  EXPECT_EQ(current(), state_file(1));
  EXPECT_FALSE(path_exists(folder / "errored.tfstate"));
}

TEST_F(EngineRun, WhatCannotBeSavedIsRecoveredAndTheLockReleased) {
  commit(1);
  EXPECT_THAT(fail_to_save(2), FailsSaying("tfkeep recover"));
  EXPECT_TRUE(is_file(folder / kRescueFile));
  EXPECT_TRUE(is_blocked());

  must(recover_with(Recovery::kSaveIfNewer));
  EXPECT_EQ(current(), state_file(2));
  EXPECT_EQ(must(state.head()).version(), 2);
  EXPECT_FALSE(lock());
  EXPECT_FALSE(is_blocked());
}

TEST_F(EngineRun, WithNoDiskAtAllTheStateGoesToTheLog) {
  must(write_file(folder / "home", "not a folder"));
  must(make_directories(folder / kRescueFile));
  EXPECT_THAT(fail_to_save(1), FailsSaying("armoured text above is the ONLY copy. Save it now"));
  must(write_file(folder / "log", console.text()));
  must(recover(project, state, Recovery::kSaveIfNewer, folder / "log"));
  EXPECT_EQ(current(), state_file(1));
}

TEST_F(EngineRun, RecoveryNeverBuriesANewerVersionUnasked) {
  EXPECT_FALSE(fail_to_save(9));
  must(state.unlock("run"));
  commit(1);
  EXPECT_THAT(recover_with(Recovery::kSaveIfNewer), FailsSaying("may be newer"));
  EXPECT_EQ(current(), state_file(1));
  must(recover_with(Recovery::kSaveAnyway));
  EXPECT_EQ(current(), state_file(9));
}

TEST_F(EngineRun, ADiscardedStateCanStillBeHad) {
  EXPECT_FALSE(fail_to_save(1));
  must(recover_with(Recovery::kDiscard));
  EXPECT_FALSE(is_blocked());
  const Path kept =
      must(list_directory(folder / "home/tfkeep/journal" / state.keyring().fingerprint() / "discarded")).at(0);
  must(recover(project, state, Recovery::kSaveAnyway, kept));
  EXPECT_EQ(current(), state_file(1));
}

TEST_F(EngineRun, ALostLockRefusesTheWriteButKeepsItAndTheEnginesPlaintextOffTheDisk) {
  start();
  must(state.unlock("run"));
  must(state.try_lock({.id = "thief"}));
  EXPECT_THAT(session->write(state_file(1), "run"), FailsWith(Code::kLocked));
  EXPECT_TRUE(os::MemoryFile::is_link(folder / "errored.tfstate"));
  EXPECT_THAT(finish(), FailsSaying("NOT saved"));
  session.reset();
  EXPECT_FALSE(os::MemoryFile::is_link(folder / "errored.tfstate"));
  EXPECT_EQ(lock()->id, "thief");

  must(state.unlock("thief"));
  must(recover_with(Recovery::kSaveIfNewer));
  EXPECT_EQ(current(), state_file(1));
}

TEST_F(EngineRun, APlanIsCheckedUnderTheLock) {
  session.emplace(project, flaky, SessionOptions{.planned_against = commit(1).id()});
  must(session->read());
  commit(2);
  EXPECT_THAT(session->lock({.id = "run"}), FailsSaying("stale"));
  must(finish());
  EXPECT_FALSE(lock());
}

TEST_F(EngineRun, AnUnlockWithoutAnIdNeedsForceUnlock) {
  must(state.try_lock({.id = "dead"}));
  EXPECT_FALSE(Session(project, state, {}).unlock(std::nullopt));
  EXPECT_THAT(Session(project, state, {.lock_to_break = "typo"}).unlock(std::nullopt), FailsWith(Code::kLocked));
  EXPECT_TRUE(lock());
  must(Session(project, state, {.lock_to_break = "dead"}).unlock(std::nullopt));
  EXPECT_FALSE(lock());
}

}  // namespace
}  // namespace tfkeep::wrapper
