#include "index/index_testing.h"

namespace tfkeep::index {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class History : public EstateTest {
 protected:
  std::vector<std::string> blame(std::string address, std::string path = "") {
    return rows({.kind = "blame", .addresses = {std::move(address)}, .path = std::move(path)},
                {"version", "action", "address", "path", "before", "after"});
  }
};

TEST_F(History, BlameFollowsAMoveAndNotTheAddress) {
  write("app", {instance("a.old", "'id':'1','size':'s'"), instance("a.new", "'id':'2','size':'x'")});
  write("app", {instance("a.old", "'id':'1','size':'m'"), instance("a.new", "'id':'2','size':'y'")});
  write("app", {instance("a.new", "'id':'1','size':'l'")});
  write("app", {instance("a.new", "'id':'1','size':'l','tags':{'a':'b'}"), instance("a.other", "'id':'3'")});
  EXPECT_THAT(blame("a.new", "size"),
              ElementsAre("3 moved a.new (address) a.old a.new", "3 moved a.new size m l",
                          "3 removed a.new size y null", "2 changed a.old size s m", "1 added a.old size null s"));
  EXPECT_THAT(blame("a.new", "tags.a"), testing::Contains("4 changed a.new tags.a null b"));
  EXPECT_THAT(blame("a.old", "size"), testing::SizeIs(4)) << "by its old name";
  EXPECT_THAT(blame("a.other"), ElementsAre("4 added a.other  null null"));
}

TEST_F(History, BlameFollowsInstancesWhoseKeysShift) {
  write("app", {instance("a.b[0]", "'id':'x','n':1"), instance("a.b[1]", "'id':'y','n':2")});
  write("app", {instance("a.b[0]", "'id':'y','n':2"), instance("a.b[1]", "'id':'x','n':1")});
  EXPECT_THAT(blame("a.b[0]", "n"), ElementsAre("2 moved a.b[0] (address) a.b[1] a.b[0]", "1 added a.b[1] n null 2"));
}

TEST_F(History, BlameSaysThatASecretChangedAndSetsOrderAside) {
  const auto group = [](std::string_view password, std::string_view ids) {
    return instance("aws_instance.b", std::format("'password':'{}','vpc_security_group_ids':[{}]", password, ids));
  };
  write("app", {group("First-pa55word", "'sg-1','sg-2'")});
  write("app", {group("First-pa55word", "'sg-2','sg-1'")});
  write("app", {group("Other-pa55word", "'sg-2','sg-1'")});
  EXPECT_THAT(blame("aws_instance.b"),
              ElementsAre("3 changed aws_instance.b password (sealed) (sealed)", "1 added aws_instance.b  null null"));
}

TEST_F(History, ASecretThatIsMarkedLaterIsMaskedInsideEarlierValuesAndKeys) {
  write("app", {instance("a.b", "'run':'tool Zq8vLm2Xw9RtY4pK --now','data':'WnE4dkxtMlh3OVJ0WTRwSyE='"),
                instance("a.c['Zq8vLm2Xw9RtY4pK']", "'id':'1'"), instance("a.d", "'m':{'Zq8vLm2Xw9RtY4pK':1}")});
  write("app", {instance("a.b", "'run':'tool --later'"), instance("a.d", "'m':{'other':1}")});
  write("app", {instance("a.b", "'run':'tool --later'")}, "'key':{'value':'Zq8vLm2Xw9RtY4pK','sensitive':true}");
  write("app", {instance("a.b", "'run':'tool --later'")});
  const auto leaks = testing::Contains(testing::ContainsRegex("Zq8v|WnE4"));
  for (const char* address : {"a.b", "a.c", "a.d"}) EXPECT_THAT(blame(address), testing::Not(leaks)) << address;
  EXPECT_THAT(blame("a.b", "run"), testing::Contains("2 changed a.b run (sealed) tool --later"));
  EXPECT_THAT(rows({.kind = "changes"}), testing::Not(leaks));
  for (const char* guess : {"Zq8v", "WnE4"}) EXPECT_THAT(search(guess, true), IsEmpty());
}

TEST_F(History, BlameSaysWhatItWasNotAskedAbout) {
  write("app", {instance("a.old", "'id':'1','size':'s'")});
  write("app", {instance("a.new", "'id':'1','size':'s'")});
  write("app@staging", {instance("a.new", "'id':'2'")});
  EXPECT_THAT(must(try_to_ask({.kind = "blame", .addresses = {"a.new"}, .path = "sise", .state = "app"})).notes,
              ElementsAre(testing::HasSubstr("never had a value"), testing::HasSubstr("app@staging")));
  EXPECT_TRUE(must(try_to_ask({.kind = "blame", .addresses = {"a.nwe"}})).is_address_unknown);
}

TEST_F(History, AnAddressIsSoughtInTheNamedStateFirst) {
  write("app", {instance("a.both", "")});
  write("db", {instance("a.both", ""), instance("a.only", "")});
  const auto states = [&](std::string address, bool or_any) {
    return rows({.kind = "blame", .addresses = {std::move(address)}, .state = "app", .or_any_state = or_any},
                {"state"});
  };
  EXPECT_THAT(states("a.both", true), ElementsAre("app"));
  EXPECT_THAT(states("a.only", true), ElementsAre("db"));
  EXPECT_THAT(states("a.only", false), IsEmpty());
  write("hidden", {instance("a.both", "")});
  for (const char* name : {"hidden", "absent"})
    EXPECT_THAT(try_to_ask({.kind = "blame", .addresses = {"a.both"}, .state = name}), FailsWith(Code::kNotFound));
}

TEST_F(History, ChangesAreNewestFirstWithTheirAuthors) {
  write("app", {instance("a.b", "'n':1"), instance("a.c", "")});
  const Time since = write("db", {instance("a.d", "")}).created;
  const state::Version last = write("app", {instance("a.b", "'n':2")});
  must(opened("app").put_origin(last.id(), {.actor = "grace", .commit = "abc"}));
  EXPECT_THAT(
      rows({.kind = "changes", .since = since},
           {"state", "version", "action", "address", "paths", "who", "actor", "commit"}),
      ElementsAre("app 2 changed a.b n ada grace abc", "app 2 removed a.c  ada grace abc", "db 1 added a.d  ada"));
  EXPECT_THAT(rows({.kind = "changes", .since = clock.now() + 1s}), IsEmpty());
}

TEST_F(History, ASecretInsideATextIsSharedAndKeepsItsAge) {
  write("app", {instance("a.b", "'url':'postgres://app:Shared-pa55word@one/app'")});
  write("app", {instance("a.b", "'url':'postgres://app:Shared-pa55word@two/app'")});
  write("db", {instance("a.b", "'password':'Shared-pa55word'")});
  EXPECT_THAT(rows({.kind = "secrets"}, {"state", "since_version", "shared_with"}),
              ElementsAre("app 1 db", "db 1 app"));
}

TEST_F(History, SecretsAreOldestFirstAndSayWhoSharesThem) {
  write("app", {instance("a.old", "'password':'Shared-pa55word'"), instance("a.fresh", "'password':'First-pa55word'")});
  write("db", {},
        "'keys':{'value':{'user':'admin','pass':'Shared-pa55word'},'sensitive':true},'port':{'value':22,'sensitive':"
        "true}");
  write("app",
        {instance("a.moved", "'password':'Shared-pa55word'"), instance("a.fresh", "'password':'Other-pa55word'")},
        "'port':{'value':22,'sensitive':true}");
  write("hidden", {instance("a.b", "'password':'Other-pa55word'")});
  const std::vector<std::string> columns = {"state", "address", "since_version", "may_be_older", "shared_with"};
  EXPECT_THAT(rows({.kind = "secrets"}, columns),
              ElementsAre("app a.moved 1 false db", "db output.keys 1 false app", "db output.port 1 false",
                          "app a.fresh 2 false", "app output.port 2 false"));
  must(opened("app").prune({.newest = 1}));
  EXPECT_THAT(rows({.kind = "secrets"}, columns), testing::Contains("app a.moved 2 true db"));
}

}  // namespace
}  // namespace tfkeep::index
