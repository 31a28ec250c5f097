#include "server/web/services_testing.h"

namespace tfkeep::server {
namespace {

class ClaimingAnApply : public ServerTest {
 protected:
  void SetUp() override {
    pool = must(services.pools.save({}, {.organization = "org", .name = "pool", .is_default = true}));
    const Workspace wanted{
        .organization = "org", .name = "app", .settings = {{"execution-mode", "agent"}, {"agent-pool-id", pool.id}}};
    access = {.workspace = must(services.workspaces.create({}, wanted)), .role = Role::kAdmin};
    access.caller.identity.name = "user:a";
    const std::string configuration = must(services.runs.add_configuration(access, false)).id;
    must(services.runs.upload(access, configuration, "an archive"));
    run = must(services.runs.create(access, {.configuration = configuration, .auto_apply = true})).id;
    must(claim(api::kPlan, 'a'));
    must(services.jobs.finish(job(api::kPlan, 'a'), {api::Ending::kSucceeded, {.has_changes = true}}));
  }

  Result<api::Job> claim(std::string_view stage, char attempt) {
    return services.jobs.claim({.identity = {.kind = PoolAgent{pool.id}}},
                               {.offer = {run, std::string(stage)}, .attempt = std::string(32, attempt)});
  }
  JobAccess job(std::string_view stage, char attempt) {
    return must(services.jobs.access_for({run, std::string(stage), std::string(32, attempt)}, ""));
  }
  GuardedState state() { return must(services.workspaces.state_for(access)); }
  std::string holder() { return must(state().head()).lock.value_or(state::Lock()).id; }
  Status status() { return must(services.run_store.find(run)).status; }

  Pool pool;
  WorkspaceAccess access;
  std::string run;
};

TEST_F(ClaimingAnApply, TakesTheLockUntilTheJobFinishesAndMayBeRepeated) {
  for (int repeat = 0; repeat < 2; ++repeat) {
    must(claim(api::kApply, 'b'));
    EXPECT_EQ(holder(), run);
  }
  EXPECT_THAT(claim(api::kApply, 'c'), FailsWith(Code::kConflict));
  EXPECT_TRUE(must(services.jobs.write_state(job(api::kApply, 'b'), state::state_file(1))));
  must(services.jobs.finish(job(api::kApply, 'b'), {api::Ending::kSucceeded}));
  EXPECT_EQ(std::pair(status(), holder()), std::pair(Status::kApplied, std::string()));
}

TEST_F(ClaimingAnApply, PutsTheRunBackIfSomeoneElseHasTakenTheLock) {
  must(state().lock({.id = "theirs"}));
  EXPECT_THAT(claim(api::kApply, 'b'), FailsWith(Code::kConflict));
  EXPECT_EQ(std::pair(status(), holder()), std::pair(Status::kConfirmed, std::string("theirs")));
}

TEST_F(ClaimingAnApply, LeavesNoLockIfTheStateHasChanged) {
  must(state().write(state::state_file(1), {}));
  EXPECT_THAT(claim(api::kApply, 'b'), FailsWith(Code::kConflict));
  EXPECT_EQ(holder(), "");
}

TEST_F(ClaimingAnApply, AStateThatComesAfterItsLockWasBrokenIsSetAside) {
  must(claim(api::kApply, 'b'));
  must(state().unlock(must(state().head()).lock.value()));
  EXPECT_FALSE(must(services.jobs.write_state(job(api::kApply, 'b'), state::state_file(1))));
  must(services.jobs.finish(job(api::kApply, 'b'), {api::Ending::kSucceeded}));
  EXPECT_EQ(status(), Status::kErrored);
  EXPECT_EQ(must(services.jobs.recover_state(access, run, false)).number, 1);
}

}  // namespace
}  // namespace tfkeep::server
