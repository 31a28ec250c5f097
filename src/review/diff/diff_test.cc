#include "review/diff/diff.h"

#include <format>
#include <map>
#include <random>

#include "base/base_testing.h"
#include "json/message.h"
#include "review/diff/align.h"
#include "review/plan/labels.h"
#include "review/plan/plan.h"
#include "review/review_testing.h"

namespace tfkeep::review {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::vector<std::string> changes(std::string_view before, std::string_view after, std::string_view more = {}) {
  return changes_in(report_on(update(before, after, more)));
}

TEST(Diff, ARemovedBlockDoesNotChangeItsNeighbours) {
  EXPECT_THAT(changes("{'m':[{'name':'a','to':1},{'name':'b','to':2},{'name':'c','to':3}]}",
                      "{'m':[{'name':'b','to':2},{'name':'c','to':3}]}"),
              ElementsAre("remove m[name=a]"));
}

TEST(Diff, ANeighbourThatAlsoChangesShows) {
  EXPECT_THAT(changes("{'m':[{'name':'a','to':1},{'name':'b','to':2},{'name':'c','to':3}]}",
                      "{'m':[{'name':'b','to':2},{'name':'c','to':4}]}"),
              ElementsAre("remove m[name=a]", "change m[name=c].to"));
}

TEST(Diff, AKeyMayBeACombination) {
  EXPECT_THAT(
      changes("{'p':[{'port':53,'protocol':'tcp'},{'port':53,'protocol':'udp','to':1},{'port':80,'protocol':'tcp'}]}",
              "{'p':[{'port':53,'protocol':'udp','to':2},{'port':80,'protocol':'tcp'}]}"),
      ElementsAre("remove p[port=53,protocol=tcp]", "change p[port=53,protocol=udp].to"));
}

TEST(Diff, RenamedElementsAreFollowedByTheirIds) {
  EXPECT_THAT(changes("{'u':[{'id':'1','name':'a'},{'id':'2','name':'b'}]}",
                      "{'u':[{'id':'1','name':'x'},{'id':'2','name':'y'}]}"),
              ElementsAre("change u[id=1].name", "change u[id=2].name"));
}

constexpr std::string_view kRules =
    "{'rule':[{'id':'r1','action':'allow','from':'10.0.0.0/8','via':'tcp'},"
    "{'id':'r2','action':'deny','from':'10.0.0.0/8','via':'tcp'}]}";

TEST(Diff, ARuleInsertedAmongUnknownIdsIsOneAddition) {
  EXPECT_THAT(changes(kRules,
                      "{'rule':[{'action':'allow','from':'192.168.0.0/16','via':'tcp'},"
                      "{'action':'allow','from':'10.0.0.0/8','via':'tcp'},"
                      "{'action':'deny','from':'10.0.0.0/8','via':'tcp'}]}",
                      "'after_unknown':{'rule':[{'id':true},{'id':true},{'id':true}]}"),
              ElementsAre("add rule[0]", "change rule[1].id", "change rule[2].id"));
}

TEST(Diff, AllowAndDenySwappedAmongUnknownIdsIsAMove) {
  const Report report = report_on(update(kRules,
                                         "{'rule':[{'action':'deny','from':'10.0.0.0/8','via':'tcp'},"
                                         "{'action':'allow','from':'10.0.0.0/8','via':'tcp'}]}",
                                         "'after_unknown':{'rule':[{'id':true},{'id':true}]}"));
  EXPECT_THAT(changes_in(report), ElementsAre("change rule[0].id", "change rule[1].id", "move rule[1]"));
  EXPECT_EQ(report.verdict, Verdict::kMajor);
}

std::string task_with(std::string_view order, std::string_view value_of_c = "c") {
  std::string variables;
  for (const char name : order) {
    variables += std::format("{}{{'name':'{}','value':'{}'}}", variables.empty() ? "" : ",", name,
                             name == 'C' ? std::string(value_of_c) : std::string{name});
  }
  return std::format("{{'task':{}}}", embedded(std::format("[{{'environment':[{}],'name':'web'}}]", variables)));
}

TEST(Diff, VariablesShuffledInsideJsonAreOneMove) {
  EXPECT_THAT(changes(task_with("ABCDEF"), task_with("FCEADB")), ElementsAre("move task[name=web].environment"));
}

TEST(Diff, AVariableEditedAmongShuffledOnesShows) {
  EXPECT_THAT(changes(task_with("ABCDEF"), task_with("FCEADB", "edited")),
              ElementsAre("change task[name=web].environment[name=C].value", "move task[name=web].environment"));
}

TEST(Diff, OneElementSentToTheEndIsTheOnlyOneThatMoves) {
  const Report report = report_on(update("{'args':['a','b','c','d']}", "{'args':['b','c','d','a']}"));
  ASSERT_THAT(changes_in(report), ElementsAre("move args[3]"));
  EXPECT_THAT(report.resources[0].changes[0].moves, ElementsAre(testing::FieldsAre("\"a\"", 0, 3)));
}

TEST(Diff, AValueEditedInPlaceIsAChange) {
  EXPECT_THAT(changes("{'args':['-n','3','-v']}", "{'args':['-n','4','-v']}"), ElementsAre("change args[1]"));
}

TEST(Diff, NullAgainstZeroIsSetAsideOnlyInABlockWithAnotherSlot) {
  const std::string shifted = update("{'t':[{'key':'a','wait':0}]}", "{'t':[{'key':'b'},{'key':'a','wait':null}]}");
  EXPECT_THAT(changes_in(report_on(shifted)), ElementsAre("add t[key=b]"));
  EXPECT_EQ(report_on(shifted).set_aside, 1);
  EXPECT_THAT(changes_in(report_on(shifted, true)), ElementsAre("add t[key=b]", "remove t[key=a].wait"));

  EXPECT_THAT(changes("{'t':[{'key':'a','wait':0}]}", "{'t':[{'key':'a','wait':null},{'key':'b'}]}"),
              ElementsAre("remove t[key=a].wait", "add t[key=b]"));
  EXPECT_THAT(changes("{'t':[{'key':'a','wait':5}]}", "{'t':[{'key':'b'},{'key':'a','wait':null}]}"),
              ElementsAre("add t[key=b]", "remove t[key=a].wait"));
}

TEST(Diff, NothingIsSetAsideInsideADocument) {
  EXPECT_THAT(changes(std::format("{{'d':{}}}", embedded("[{'name':'a','on':false}]")),
                      std::format("{{'d':{}}}", embedded("[{'name':'b'},{'name':'a','on':null}]"))),
              ElementsAre("add d[name=b]", "remove d[name=a].on"));
}

TEST(Diff, TheThirtiethDigitCounts) {
  const Report report =
      report_on(update("{'n':123456789012345678901234567890}", "{'n':123456789012345678901234567891}"));
  EXPECT_EQ(report.resources.at(0).changes.at(0).after->json, "123456789012345678901234567891");
}

TEST(Diff, ReformattedJsonIsSaidToBeThat) {
  const Report report = report_on(update(std::format("{{'policy':{}}}", embedded("{'a':1,'b':2}")),
                                         std::format("{{'policy':{}}}", embedded("{ 'b': 2, 'a': 1 }"))));
  EXPECT_TRUE(report.resources.at(0).changes.at(0).is_only_formatting);
  EXPECT_EQ(report.verdict, Verdict::kPatch);
}

TEST(Diff, JsonWithADuplicateKeyIsComparedAsText) {
  const Report report = report_on(update(std::format("{{'policy':{}}}", embedded("{'a':1,'a':2}")),
                                         std::format("{{'policy':{}}}", embedded("{'a':3,'a':2}"))));
  EXPECT_THAT(changes_in(report), ElementsAre("change policy"));
  EXPECT_EQ(report.verdict, Verdict::kMajor);
}

TEST(Diff, LongTextIsComparedByLine) {
  const Report report = report_on(update(R"({'s':'1\n2\n3\n4\n5\n6\n7\n'})", R"({'s':'1\n2\n3\n4\n5\nsix\n7\n'})"));
  EXPECT_THAT(report.resources.at(0).changes.at(0).lines,
              ElementsAre("@3 unchanged lines", " 4", " 5", "-6", "+six", " 7"));
}

TEST(Diff, ALostFinalLineBreakShows) {
  const Report report = report_on(update(R"({'s':'1\n2\n'})", R"({'s':'1\n2'})"));
  EXPECT_THAT(report.resources.at(0).changes.at(0).lines, ElementsAre(" 1", " 2", "-"));
}

TEST(Diff, TheCauseOfAReplacementIsMarked) {
  const Report report =
      report_on(plan_of({resource("thing.a", "'delete','create'", "{'disk':[{'size':1,'tier':'a'}]}",
                                  "{'disk':[{'size':2,'tier':'b'}]}", "'replace_paths':[['disk',0,'size']]")}));
  const Entry& entry = report.resources.at(0);
  EXPECT_THAT(entry.forced_by, ElementsAre("disk.size"));
  EXPECT_TRUE(entry.changes.at(0).forces_replacement);
  EXPECT_FALSE(entry.changes.at(1).forces_replacement);
}

TEST(Diff, InPlanTextAnElementThatPassesHiddenOnesHasMoved) {
  EXPECT_THAT(changes_in(report_on(R"(  # thing.a will be updated in-place
  ~ resource "thing" "a" {
      ~ args = [
          - "a",
            # (3 unchanged elements hidden)
          + "a",
        ]
    }
Plan: 0 to add, 1 to change, 0 to destroy.
)")),
              ElementsAre("move args[1]"));
}

TEST(Align, LongSequencesWithManyCopiesStillLineUp) {
  std::vector<std::uint64_t> before;
  for (std::uint64_t i = 0; i < 3000; ++i) before.append_range(std::array<std::uint64_t, 2>{i + 1, 0});
  std::vector<std::uint64_t> after(before.begin() + 3, before.end() - 3);
  after.insert(after.begin() + 1000, {0, 0, 9999});
  EXPECT_EQ(common_subsequence(before, after).size(), before.size() - 6);
}

// Random values from few enough words that keys clash, elements repeat, and much is blank.
class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  Message value(int depth) {
    switch (below(depth > 0 ? 9 : 4)) {
      case 0: return std::array<Message, 6>{nullptr, "", 0, false, true, 7}.at(below(6));
      case 1: return "line\n" + word();
      case 2:
      case 3: return word();
      case 4: return block(depth - 1);
      case 5: return nlohmann::json(block(depth - 1)).dump(below(4) == 0 ? 1 : -1);
      default: break;
    }
    Message list = Message::array();
    const bool of_blocks = below(3) > 0;
    for (std::size_t count = below(6); count > 0; --count)
      list.push_back(of_blocks ? block(depth - 1) : value(depth - 1));
    return list;
  }

  Message block(int depth) {
    Message map = Message::object();
    if (below(5) > 0) map["name"] = word();
    for (std::size_t count = below(4); count > 0; --count)
      map[std::array{"id", "port", "a", "b"}.at(below(4))] = value(depth);
    return map;
  }

  Message mutated(Message old) {
    if (below(12) == 0) return value(2);
    if (old.is_string() && old.get<std::string>().starts_with('{')) {
      return nlohmann::json(mutated(Message::parse(old.get<std::string>()))).dump();
    }
    if (!old.is_structured()) return old;
    for (Message& inner : old) inner = mutated(inner);
    if (!old.empty() && below(4) == 0) old.erase(std::next(old.begin(), static_cast<int>(below(old.size()))));
    if (old.is_array() && below(3) == 0) old.insert(old.begin() + static_cast<int>(below(old.size() + 1)), block(1));
    if (old.is_array() && below(3) == 0) std::ranges::shuffle(old.get_ref<Message::array_t&>(), random_);
    return old;
  }

 private:
  std::size_t below(std::size_t limit) { return random_() % limit; }
  std::string word() { return std::format("w{}", below(9)); }

  std::mt19937 random_;
};

using Sorted = nlohmann::json;

Sorted value_of(const Value& node) {
  if (node.is(Value::Kind::kString)) return node.text;
  if (node.is_scalar()) return Sorted::parse(node.text);
  Sorted value;
  if (node.is(Value::Kind::kMap)) value = Sorted::object();
  if (node.is(Value::Kind::kList)) value = Sorted::array();
  for (const Value& child : node.children) {
    (value.is_object() ? value[child.key] : value.emplace_back()) = value_of(child);
  }
  return value;
}

using Edits = std::vector<const Edit*>;
Sorted applied(Sorted value, const Edits& edits, std::size_t depth);

Sorted applied_to_list(const Sorted& list, const Edits& edits, std::size_t depth) {
  std::map<std::size_t, Edits> inside;
  std::map<std::size_t, std::size_t> destinations;
  std::map<std::size_t, Sorted> placed;
  for (const Edit* const edit : edits) {
    for (const Step& step : edit->trail.size() == depth ? edit->moved : Trail()) destinations[step.before] = step.after;
    if (edit->trail.size() == depth) continue;
    const Step& step = edit->trail[depth];
    if (step.before == kNowhere) {
      placed[step.after] = value_of(*edit->after);
    } else {
      inside[step.before].push_back(edit);
    }
  }
  std::vector<Sorted> staying;
  for (std::size_t i = 0; i < list.size(); ++i) {
    if (!inside[i].empty() && inside[i][0]->trail[depth].after == kNowhere) continue;
    (destinations.contains(i) ? placed[destinations[i]] : staying.emplace_back()) =
        applied(list[i], inside[i], depth + 1);
  }
  for (const auto& [index, element] : placed) staying.insert(staying.begin() + static_cast<int>(index), element);
  return staying;
}

// Uses only what an edit says: its trail, its later value and its moves.
Sorted applied(Sorted value, const Edits& edits, std::size_t depth) {
  if (edits.empty()) return value;
  if (edits[0]->trail.size() == depth && edits[0]->kind != ChangeKind::kMove) return value_of(*edits[0]->after);
  if (value.is_string()) return applied(Sorted::parse(value.get<std::string>()), edits, depth + 1).dump();
  if (value.is_array()) return applied_to_list(value, edits, depth);
  std::map<std::string, Edits> by_key;
  for (const Edit* const edit : edits) by_key[std::string(edit->trail[depth].node->key)].push_back(edit);
  for (const auto& [key, inner] : by_key) {
    if (inner[0]->trail.size() == depth + 1 && inner[0]->kind == ChangeKind::kRemove && inner[0]->after == nullptr) {
      value.erase(key);
    } else {
      value[key] = applied(value[key], inner, depth + 1);
    }
  }
  return value;
}

TEST(Diff, ApplyingTheExactEditsToBeforeGivesAfter) {
  std::map<ChangeKind, int> seen;
  for (unsigned seed = 0; seed < 1000; ++seed) {
    Generator generator(seed);
    const Message before = {{"x", generator.value(3)}, {"y", generator.value(3)}};
    const Message after = generator.mutated(before);
    const std::string text = update(before.dump(), after.dump());
    const json::Document document = must(parse_plan(text));
    Sensitivity sensitivity(kSensitiveText);
    find_secrets(std::array{document.root()}, sensitivity);
    const Plan plan = must(read_plan(document.root(), sensitivity));
    const Subject& subject = plan.resources.at(0);
    const Diff exact = diff(subject.before, subject.after, {.exact = true});

    Edits edits;
    for (const Edit& edit : exact.edits) ++seen[edits.emplace_back(&edit)->kind];
    ASSERT_EQ(applied(Sorted(before), edits, 0), Sorted(after)) << "seed " << seed;
    ASSERT_THAT(diff(subject.before, subject.before, {}).edits, IsEmpty());
  }
  EXPECT_THAT(seen, testing::AllOf(testing::SizeIs(4), testing::Each(testing::Pair(testing::_, testing::Gt(100)))));
}

}  // namespace
}  // namespace tfkeep::review
