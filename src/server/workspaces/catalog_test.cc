// Renames, with a rival or a death at each write.
#include "server/workspaces/catalog.h"

#include "state/state_testing.h"

namespace tfkeep::server {
namespace {

class Renames : public state::StateTest {
 protected:
  Workspace add(const std::string& name) { return must(other.add({.organization = "org", .name = name})); }

  std::string key_behind(const std::string& name) { return must(other.follow("org", name)).value_or(Workspace()).key; }

  // Each is found by the name that it has, and so no two have the same.
  void expect_order() {
    for (const Catalog::Listing all = must(Catalog(plain, clock).list("org")); const auto& one : *all)
      EXPECT_EQ(must(other.find("org", one->name)).value_or(Workspace()).key, one->key);
  }

  int writes_until = -1;  // The event comes before that write. If it fails, so does every later write.
  std::function<Result<>()> event;
  Result<> fate;
  Documents plain{store, state.keyring(), clock};
  Documents documents{store::intercepted(store,
                                         [this](std::string_view call, const std::function<void()>& proceed) {
                                           if (call == "records.put" && writes_until-- == 0) fate = event();
                                           if (fate) proceed();
                                           return fate;
                                         }),
                      state.keyring(), clock};
  Catalog catalog{documents, clock};
  Catalog other{plain, clock};
};

TEST_F(Renames, OfTwoThatWantOneNameExactlyOneGetsIt) {
  for (int step = 0; writes_until < 0; ++step) {
    const std::string wanted = std::format("wanted-{}", step);
    const Workspace first = add(wanted + "-a");
    const Workspace second = add(wanted + "-b");
    bool has_rival_won = false;
    writes_until = step;
    event = [&] {
      has_rival_won = other.rename(second, wanted).has_value();
      return Result<>{};
    };
    const bool has_won = catalog.rename(first, wanted).has_value();
    EXPECT_NE(has_won, has_rival_won) << step;
    expect_order();
  }
}

TEST_F(Renames, ADeathLeavesOneNameOrTheOtherAndKeepsEveryFormerNameFromSeemingFree) {
  for (int step = 0; writes_until < 0; ++step) {
    const std::string wanted = std::format("wanted-{}", step);
    const Workspace earlier = must(other.rename(must(other.rename(add(wanted + "-a"), wanted)), wanted + "-b"));
    const Workspace dying = add(wanted + "-c");
    writes_until = step;
    fate = {};
    event = []() -> Result<> { return fail(Code::kFailed, "dead"); };
    best_effort(catalog.rename(dying, wanted));

    const Workspace now = must(other.find_by_key(dying.key)).value();
    EXPECT_EQ(key_behind(wanted), now.name == wanted ? dying.key : earlier.key) << step;
    EXPECT_EQ(key_behind(dying.name), dying.key);
    expect_order();
    if (now.name != wanted) must(other.rename(now, wanted));
    must(other.remove(now));
    EXPECT_EQ(key_behind(wanted), earlier.key);
    EXPECT_THAT(other.add({.organization = "org", .name = wanted}), FailsWith(Code::kConflict));
  }
}

}  // namespace
}  // namespace tfkeep::server
