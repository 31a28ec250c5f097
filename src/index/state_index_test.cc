#include "crypto/age.h"
#include "index/index_testing.h"
#include "state/parts.h"

namespace tfkeep::index {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class StoredIndex : public EstateTest {
 protected:
  StoredIndex() {
    for (const char* value : {"first", "second", "third"}) {
      const state::Version version = write("app", {instance("a.b", std::format("'v':'{}-value'", value))});
      must(opened("app").put_origin(version.id(), {.actor = value}));
    }
  }

  std::vector<std::string> values() {
    return rows({.kind = "search", .text = "-value", .all_versions = true}, {"value"});
  }
  std::vector<std::string> actors() { return rows({.kind = "query", .text = "SELECT actor FROM versions"}); }
};

TEST_F(StoredIndex, IsEncryptedAndAnswersWithoutTheBodies) {
  const std::vector<std::string> first = values();
  EXPECT_THAT(index_keys(), SizeIs(4));
  for (const auto& [key, bytes] : everything()) {
    if (key.contains("/index-") || key.contains("/origin-")) {
      EXPECT_TRUE(crypto::is_age_file(bytes)) << key;
    }
    if (key.ends_with(".age")) must(store.blobs->remove(key));
  }
  EXPECT_EQ(values(), first);
}

TEST_F(StoredIndex, ANewVersionReadsOnlyItselfAndTheOneBefore) {
  values();
  for (const std::uint64_t number : {1, 2})
    must(store.blobs->remove("states/app/" + must(opened("app").describe(number)).blob));
  write("app", {instance("a.b", "'v':'fourth-value'")});
  EXPECT_THAT(values(), ElementsAre("fourth-value", "third-value", "second-value", "first-value"));
}

TEST_F(StoredIndex, IsRebuiltWhenDamagedOrSwapped) {
  const std::vector<std::string> first = values();
  const std::vector<std::string> keys = index_keys();
  const auto before = everything();
  for (std::size_t at = 0; at < keys.size(); ++at) {
    for (const std::string& bytes :
         {before.at(keys[(at + 1) % keys.size()]), before.at(keys[at]).substr(0, 300), std::string()}) {
      must(store.blobs->put(keys[at], bytes));
      EXPECT_EQ(values(), first) << keys[at];
    }
  }
}

TEST_F(StoredIndex, IsNotTakenForThatOfAVersionWhichARestoreHasLost) {
  const std::string head = everything().at("heads/app");
  write("app", {instance("a.b", "'v':'lost-value'")});
  EXPECT_THAT(values(), testing::Contains("lost-value"));
  overwrite("heads/app", head);
  write("app", {instance("a.b", "'v':'kept-value'")});
  EXPECT_THAT(values(), ElementsAre("kept-value", "third-value", "second-value", "first-value"));
}

TEST_F(StoredIndex, PruningLeavesNothingOfTheVersionsThatGo) {
  values();
  must(opened("app").prune({.newest = 2}));
  EXPECT_THAT(index_keys(), ElementsAre("states/app/index-1-after-2"));
  EXPECT_EQ(std::ranges::count_if(everything(), [](const auto& one) { return one.first.contains("/origin-"); }), 2);
  EXPECT_THAT(values(), ElementsAre("third-value", "second-value"));
  EXPECT_THAT(rows({.kind = "blame", .addresses = {"a.b"}}, {"action"}), ElementsAre("changed", "existed"));
}

TEST_F(StoredIndex, RotationLeavesNothingThatTheOldIdentityOpens) {
  values();
  state::State slow = opened("app");
  const state::Keyring old = slow.keyring().clone();
  must(opened("app").rotate_keys({identity.recipient().to_string()}, clock.now(),
                                 [](auto, auto) { return Result<>(); }));
  EXPECT_THAT(index_keys(), IsEmpty());
  // Someone who began before the rotation stores a part after it.
  must(slow.put_index({"late", must(opened("app").head()).version_id()}, "bytes"));
  EXPECT_THAT(actors(), ElementsAre("third", "second", "first"));
  EXPECT_THAT(values(), SizeIs(3));
  for (const auto& [key, bytes] : everything()) EXPECT_FALSE(old.decrypt(bytes)) << key;
}

TEST_F(StoredIndex, APartThatArrivesAfterAPruneIsTakenBack) {
  state::State slow = opened("app");
  const state::VersionId second = must(slow.describe(2)).id();
  must(opened("app").prune({.newest = 1}));
  must(slow.put_index({"after", second, 1}, "bytes"));
  EXPECT_THAT(index_keys(), IsEmpty());
}

TEST_F(StoredIndex, IsLeftOutOfMovesAndBackupsThoughOriginsAreNot) {
  values();
  EXPECT_THAT(must(state::parts_of(store, must(opened("app").head()))).extras,
              testing::AllOf(SizeIs(3), testing::Each(HasSubstr("/origin-"))));
}

TEST(Facts, NoDamageToThemLeadsOutsideTheirRows) {
  const Facts facts = must(Facts::of(
      state_with({instance("a.b", "'password':'Some-pa55word'", "'dependencies':['a.c']"), instance("a.c", "'n':1")})));
  const std::string whole = facts.encode();
  std::size_t refused = 0;
  for (std::size_t at = 0; at < whole.size(); ++at) {
    std::string damaged = whole;
    damaged[at] = static_cast<char>(damaged[at] + 3);
    const Result<Facts> decoded = Facts::decode(damaged);
    refused += decoded ? 0 : 1;
    if (decoded) {
      EXPECT_LE(decoded->without({}).objects().size(), 2 * facts.objects().size());
    }
  }
  EXPECT_GT(refused, whole.size() / 4);
}

}  // namespace
}  // namespace tfkeep::index
