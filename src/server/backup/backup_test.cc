#include "server/backup/backup.h"

#include "server/backup/backup_place.h"
#include "server/backup/restore.h"
#include "server/storage/artifacts.h"
#include "state/state_testing.h"

namespace tfkeep::server {
namespace {

class BackingUp : public state::StateTest {
 protected:
  struct Opened {
    Opened(std::unique_ptr<Root> opened, Clock& clock)
        : root(std::move(opened)), documents(root->context().store, root->keyring(), clock) {}
    std::unique_ptr<Root> root;
    Documents documents;
    Artifacts artifacts{*root, documents};
  };

  Opened server_on(const store::Store& place) {
    const auto keys = [&] { return std::vector{identity.recipient().to_string()}; };
    return {must(Root::open(context(place), std::nullopt, keys)), clock};
  }
};

TEST_F(BackingUp, ADocumentThatIsWrittenMeanwhileNeverArrivesWithoutItsArtifact) {
  std::set<bool> arrivals;
  for (int at = 1, calls = 1; calls >= at; ++at) {
    SCOPED_TRACE(at);
    const store::Store from = store::memory_store();
    const store::Store to = store::memory_store();
    Opened live = server_on(from);
    must(live.documents.set("runs/first", 1));
    calls = 0;
    const auto overtake = [&](std::string_view, const std::function<void()>& proceed) {
      if (++calls == at) {
        must(live.artifacts.add_folder("second"));
        must(live.artifacts.put("second", "plan", "its plan"));
        must(live.documents.set("runs/second", 2));
      }
      proceed();
      return Result<>{};
    };
    must(back_up(store::intercepted(from, overtake), to, clock.now()));

    Opened kept = server_on(must(open_backup(to)).contents);
    const bool has_arrived = !must(kept.documents.get("runs/second")).is_null();
    arrivals.insert(has_arrived);
    if (has_arrived) {
      EXPECT_EQ(must(kept.artifacts.find("second", "plan")), "its plan");
    }
  }
  EXPECT_EQ(arrivals.size(), 2);
}

TEST_F(BackingUp, ACallThatIsHeldUpUntilLaterBackupsHaveFinishedSpoilsNone) {
  for (int at = 1, calls = 0; calls >= at - 1; ++at) {  // Until a backup ends before its call is held up.
    SCOPED_TRACE(at);
    const store::Store from = store::memory_store();
    const store::Store to = store::memory_store();
    const Opened live = server_on(from);
    calls = 0;
    const auto overtake = [&](std::string_view, const std::function<void()>& proceed) {
      for (int round = ++calls == at ? 2 : 0; round > 0; --round) {
        state::State root = must(state::State::open(context(from), std::string(Root::kName)));
        must(root.rotate_keys(root.keyring().keys().present, clock.now(), [](auto, auto) { return Result<>{}; }));
        must(back_up(from, to, clock.now()));
      }
      proceed();
      return Result<>{};
    };
    best_effort(back_up(from, store::intercepted(to, overtake), clock.now()));  // It fails if it was taken over.
    EXPECT_THAT(restore(to, context(store::memory_store()), /*force=*/false), Succeeds());

    clock.sleep(std::chrono::days(2));
    must(back_up(from, to, clock.now()));
    EXPECT_EQ(must(to.blobs->list("backup/staged/")).size(), 1) << "only the manifest stays staged";
  }
}

}  // namespace
}  // namespace tfkeep::server
