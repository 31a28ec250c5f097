#include "review/text/plan_text.h"

#include <algorithm>
#include <filesystem>
#include <format>
#include <functional>
#include <map>

#include "base/base_testing.h"
#include "base/text.h"
#include "json/reader.h"

namespace tfkeep::review {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr std::string_view kPlan = R"(Terraform will perform the following actions:

  # a_b.c will be updated in-place
  ~ resource "a_b" "c" {
      ~ size  = 1 -> -2
      ~ ports = [
          - 80,
          + 443,
        ]
      ~ text  = <<-EOT
            same
          - old
          + new
        EOT
    }

Plan: 0 to add, 1 to change, 0 to destroy.
)";

Result<TextPlan> read_plan_text(std::string_view text) { return TRY(read_units(text)).at(0).plan; }

std::string json_of(std::string_view text) { return must(read_plan_text(text)).json; }

// The JSON at a path such as "resource_changes/0/address", with ' for the double quotes that are not escaped.
std::string at(std::string_view text, std::string_view path) {
  const std::string json = json_of(text);
  const auto document = must(json::Document::parse(json));
  std::optional<json::Value> value = document.root();
  for (const std::string_view step : split(path, '/')) {
    const auto index = parse_unsigned(step);
    value = index ? *std::next(value->begin(), static_cast<std::ptrdiff_t>(*index)) : value->find(step);
    if (!value) return "absent";
  }
  std::string out;
  for (const char c : value->raw()) out += c == '"' && !out.ends_with('\\') ? '\'' : c;
  return out;
}

std::string replacing(std::string_view body) {
  return std::format("  # a_b.c must be replaced\n-/+ resource \"a_b\" \"c\" {{\n{}\n    }}\n", body);
}

std::string change(std::string_view body, std::string_view path) {
  return at(replacing(body), std::format("resource_changes/0/change/{}", path));
}

std::string resource(std::string_view heading, std::string_view sign) {
  return std::format("  # {}\n{} resource \"a_b\" \"c\" {{\n        id = \"1\"\n    }}\n", heading, sign);
}

std::string each_line(std::string_view text, const std::function<std::string(std::string_view)>& rewrite) {
  std::string out;
  for (const std::string_view line : split(text, '\n')) out += rewrite(line) + "\n";
  return out;
}

std::string prefixed(std::string_view prefix, std::string_view text) {
  return each_line(text, [&](std::string_view line) { return std::format("{}{}", prefix, line); });
}

std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
  std::string out(text);
  for (auto found = out.find(from); found != std::string::npos; found = out.find(from, found + to.size())) {
    out.replace(found, from.size(), to);
  }
  return out;
}

std::string repeated(std::string_view text, std::size_t times) {
  std::string out;
  while (times-- > 0) out += text;
  return out;
}

TEST(PlanText, AnUpdateHasBothSidesAndNeedsNoNote) {
  EXPECT_EQ(at(kPlan, "resource_changes/0"),
            R"({'address':'a_b.c','mode':'managed','type':'a_b','name':'c','change':{'actions':['update'],)"
            R"('before':{'size':1,'ports':[80],'text':'same\nold'},)"
            R"('after':{'size':-2,'ports':[443],'text':'same\nnew'},'after_unknown':{'ports':[false]},)"
            R"('before_sensitive':{'ports':[false]},'after_sensitive':{'ports':[false]}}})");
  EXPECT_THAT(must(read_plan_text(kPlan)).notes, IsEmpty());
}

TEST(PlanText, HeadingsGiveActionsAndReasons) {
  struct Case {
    std::string_view heading, sign, actions, reason = "absent";
  };
  for (const auto& [heading, sign, actions, reason] : std::initializer_list<Case>{
           {"will be created", "+", "['create']"},
           {"must be replaced", "+/-", "['create','delete']", "'replace_because_cannot_update'"},
           {"must be replaced", "!", "['delete','create']", "'replace_because_cannot_update'"},
           {"is tainted, so must be replaced", "-/+", "['delete','create']", "'replace_because_tainted'"},
           {"is tainted, so it must be replaced", "-/+", "['delete','create']", "'replace_because_tainted'"},
           {"will be replaced, as requested", "-/+", "['delete','create']", "'replace_by_request'"},
           {"will be replaced due to changes in replace_triggered_by", "-/+", "['delete','create']",
            "'replace_by_triggers'"},
           {"will be read during apply\n# (config refers to values not yet known)", "<=", "['read']",
            "'read_because_config_unknown'"},
           {"will be destroyed\n# (because a_b.c is not in configuration)", "-", "['delete']",
            "'delete_because_no_resource_config'"},
           {"will be destroyed\n# (because module.m is not in configuration)", "-", "['delete']",
            "'delete_because_no_module'"},
           {"will be destroyed\n# (because key [\"imported\"] is not in for_each map)", "-", "['delete']",
            "'delete_because_each_key'"},
           {"will be destroyed\n# (because a_b.x was moved to a_b.c, which is not in configuration)", "-", "['delete']",
            "'delete_because_no_move_target'"},
           {"will no longer be managed by Terraform, but will not be destroyed", ".", "['forget']"},
           {"will be removed from the OpenTofu state but will not be destroyed", ".", "['forget']"},
           {"will meet a fate that has no words yet", "-", "['delete']"},
       }) {
    const std::string text = resource(std::format("a_b.c {}", heading), sign);
    EXPECT_EQ(at(text, "resource_changes/0/change/actions"), actions) << heading;
    EXPECT_EQ(at(text, "resource_changes/0/action_reason"), reason) << heading;
  }
}

TEST(PlanText, MovesImportsAndDeposedObjectsKeepTheirDetails) {
  EXPECT_THAT(at(resource(R"(a_b.x["a b"] has moved to a_b.c)", ""), "resource_changes/0"),
              HasSubstr(R"({'address':'a_b.c','previous_address':'a_b.x[\"a b\"]')"));
  EXPECT_THAT(at(resource("a_b.c will be updated in-place\n# (moved from a_b.x)\n# (imported from \"i-1\")", "~"),
                 "resource_changes/0"),
              AllOf(HasSubstr("'previous_address':'a_b.x'"), HasSubstr("'importing':{'id':'i-1'}")));
  EXPECT_EQ(at(resource("a_b.c will be imported", "") + "Plan: 1 to import, 0 to add, 0 to change, 0 to destroy.",
               "resource_changes/0/change/importing"),
            "{}");
  EXPECT_EQ(at(resource("a_b.c (deposed object 1f) will be destroyed", "-"), "resource_changes/0/deposed"), "'1f'");
}

TEST(PlanText, DriftIsKeptApartAndNotCounted) {
  const std::string text = "Note: Objects have changed outside of Terraform\n" +
                           resource("a_b.c has been deleted", "-") + resource("a_b.x has moved to a_b.c", "") +
                           std::string(kPlan);
  EXPECT_EQ(at(text, "resource_drift/0/change/after"), "null");
  EXPECT_EQ(at(text, "resource_drift/1/previous_address"), "'a_b.x'");
  EXPECT_EQ(at(text, "resource_changes"), at(kPlan, "resource_changes"));
}

TEST(PlanText, OutputsOfTheSameNameInSeveralPlansAllSurvive) {
  constexpr std::string_view kText =
      "Changes to Outputs:\n  ~ url = \"a\" -> (known after apply)\nChanges to Outputs:\n  - url = 1 -> null\n+ make";
  EXPECT_EQ(at(kText, "output_changes/url/after_unknown"), "true");
  EXPECT_EQ(at(kText, "output_changes/url (2)/actions"), "['delete']");
}

TEST(PlanText, NoChangesIsAnEmptyPlanButProseIsNone) {
  EXPECT_EQ(json_of("No changes. Your infrastructure matches the configuration."),
            R"({"format_version":"1.2","resource_changes":[],"resource_drift":[],"output_changes":{}})");
  EXPECT_THAT(read_plan_text("# main.tf\nresource \"a\" \"b\" {\n}\n"), FailsSaying("no plan"));
  EXPECT_THAT(read_plan_text("Plan: 3 to go\nNo changes. Only a question."), FailsSaying("no plan"));
  EXPECT_THAT(read_plan_text(""), FailsWith(Code::kInvalid));
}

TEST(PlanText, AFailedPlanIsErrored) {
  EXPECT_EQ(at("Planning failed. OpenTofu encountered an error while generating this plan.", "errored"), "true");
  EXPECT_EQ(at(replaced(kPlan, "will perform the following actions",
                        "planned the following actions, but then encountered a problem"),
               "errored"),
            "true");
}

TEST(PlanText, TheFlatFormatOfOldEnginesIsRead) {
  constexpr std::string_view kText = R"x(Terraform will perform the following actions:
-/+ module.m.a_b.c[0] (new resource required)
      id:     "1" => <computed>
      tags.%: "1" => "2" (forces new resource)
  - a_b.d
Plan: 1 to add, 0 to change, 2 to destroy.)x";
  EXPECT_EQ(at(kText, "resource_changes/0/type"), "'a_b'");
  EXPECT_EQ(at(kText, "resource_changes/0/change/after"), "{'tags.%':'2'}");
  EXPECT_EQ(at(kText, "resource_changes/0/change/replace_paths"), "[['tags.%']]");
}

TEST(PlanTextValues, BlocksAreListsInPrintedOrder) {
  constexpr std::string_view kBody =
      "- a {\n- n = 1 -> null\n}\n~ a {\n~ n = 2 -> 3\n}\n+ b {}\n+ c \"key\" {\n+ n = 4\n}\n+ d (known after apply)";
  EXPECT_EQ(change(kBody, "before"), "{'a':[{'n':1},{'n':2}],'b':[],'c':{},'d':[]}");
  EXPECT_EQ(change(kBody, "after"), "{'a':[{'n':3}],'b':[{}],'c':{'key':{'n':4}}}");
  EXPECT_EQ(change(kBody, "after_unknown/d"), "true");
}

TEST(PlanTextValues, AMemberOnOneSideIsNullOnTheOther) {
  constexpr std::string_view kBody = "~ m = {\n+ \"a b\" = 1.50\n- c = true -> null\n}\n+ w = (write-only attribute)";
  EXPECT_EQ(change(kBody, "before"), "{'m':{'a b':null,'c':true},'w':null}");
  EXPECT_EQ(change(kBody, "after"), "{'m':{'a b':1.50,'c':null},'w':null}");
}

TEST(PlanTextValues, AValueMayChangeItsType) {
  constexpr std::string_view kBody = "~ v = [\n- 1,\n] -> {\n+ a = [\n+ (known after apply),\n]\n}";
  EXPECT_EQ(change(kBody, "before/v"), "[1]");
  EXPECT_EQ(change(kBody, "after/v"), "{'a':[null]}");
  EXPECT_EQ(change(kBody, "after_unknown/v"), "{'a':[true]}");
}

TEST(PlanTextValues, WhatIsHiddenIsMarkedOnlyWhereItSurvives) {
  constexpr std::string_view kBody = R"(~ l = [
      # (2 unchanged elements hidden)
    + 1,
      # (1 unchanged element hidden)
    ]
    - b {
      # (1 unchanged attribute hidden)
    }
    # (3 unchanged attributes hidden)
    # (1 unchanged block hidden))";
  EXPECT_EQ(change(kBody, "before"), R"({'l':['\u0000hidden1','\u0000hidden2'],'b':[{}],'\u0000hidden':true})");
  EXPECT_EQ(change(kBody, "after"), R"({'l':['\u0000hidden1',1,'\u0000hidden2'],'b':[],'\u0000hidden':true})");
}

TEST(PlanTextValues, SensitiveFillersDifferOnlyIfTheValueChanged) {
  constexpr std::string_view kBody = R"(~ changed = (sensitive value)
      same = (sensitive)
      # Warning: this attribute value will be marked as sensitive and will not
      # display in UI output after applying this change. The value is unchanged.
    ~ marked = (sensitive value)
    ~ b {
      # At least one attribute in this block is (or was) sensitive,
      # so its contents will not be displayed.
    })";
  EXPECT_THAT(change(kBody, "after/changed"), testing::StartsWith(R"('\u0000)"));
  EXPECT_NE(change(kBody, "before/changed"), change(kBody, "after/changed"));
  EXPECT_NE(change(kBody, "before/b"), change(kBody, "after/b"));
  EXPECT_EQ(change(kBody, "before/same"), change(kBody, "after/same"));
  EXPECT_EQ(change(kBody, "before/marked"), change(kBody, "after/marked"));
  EXPECT_EQ(change(kBody, "before_sensitive"), "{'changed':true,'same':true,'b':[true]}");
  EXPECT_EQ(change(kBody, "after_sensitive"), "{'changed':true,'same':true,'marked':true,'b':[true]}");
}

TEST(PlanTextValues, JsonencodeIsAStringOnEachSide) {
  constexpr std::string_view kBody =
      "~ p = jsonencode(\n~ {\n~ aws:Some Key = 1 -> 2\n+ b = []\n} # forces replacement\n)\n+ e = jsonencode({})";
  EXPECT_EQ(change(kBody, "before/p"), R"('{\"aws:Some Key\":1,\"b\":null}')");
  EXPECT_EQ(change(kBody, "after"), R"({'p':'{\"aws:Some Key\":2,\"b\":[]}','e':'{}'})");
  EXPECT_EQ(change(kBody, "replace_paths"), "[['p']]");
}

TEST(PlanTextValues, AChangeOfWhitespaceAloneStillShows) {
  for (const std::string_view body :
       {"~ v = jsonencode( # whitespace changes\n{\na = 1\n}\n)", "~ v = <<-EOT\n      a\n      b\n  EOT"}) {
    EXPECT_NE(change(body, "before/v"), change(body, "after/v")) << body;
  }
}

TEST(PlanTextValues, AHeredocMayHoldWhatLooksLikeAPlan) {
  constexpr std::string_view kBody = R"(      ~ v = <<-EOT
            - item

            EOT
          +   # a_b.d will be destroyed
        EOT)";
  EXPECT_EQ(change(kBody, "before/v"), R"('- item\n\nEOT')");
  EXPECT_EQ(change(kBody, "after/v"), R"('- item\n\nEOT\n  # a_b.d will be destroyed')");
}

TEST(PlanTextValues, ADashThatABotMovedGoesBackIntoItsString) {
  EXPECT_EQ(change("+       v = <<-EOT\n            list:\n-               item\n        EOT", "after/v"),
            R"('list:\n  - item')");
}

TEST(PlanTextValues, ReplacePathsIndexTheSideThatHasTheValue) {
  EXPECT_EQ(change("- d {}\n- d { # forces replacement\n}\n~ d {\n~ n = 1 -> 2 # forces replacement\n}\n"
                   "~ l = [\n+ 1 # forces replacement,\n]",
                   "replace_paths"),
            "[['d',0,'n'],['l',0],['d',1]]");
}

TEST(PlanTextValues, EscapesAreDecodedAndInvalidBytesReplaced) {
  EXPECT_EQ(change("+ v = \"\\u00e9\\U0001F600\\x41\\t -> \\xff\xc0\x80\\ud800\"", "after/v"),
            "'é😀A\\t -> \ufffd\ufffd\ufffd\ufffd'");
  EXPECT_EQ(change("+ v = \"caf\xe9 noir\"", "after/v"), "'caf\ufffd noir'");
}

TEST(PlanTextValues, AValueMaskedByCiIsAString) {
  EXPECT_EQ(change("+ a = ***\n+ b = [MASKED]", "after"), "{'a':'***','b':'[MASKED]'}");
}

TEST(PlanTextLogs, PrefixesMakeNoDifference) {
  for (const std::string_view prefix :
       {"> ", "> > ", "2026-01-02T03:04:05.1234567Z ", "plan (prod)\tRun plan\t2026-01-02T03:04:05.1234567Z ",
        "2026-01-02T03:04:05.123456Z 01O ", "[2026-01-02T03:04:05.123Z] ", "03:04:05  ", "[live/app] ",
        "03:04:05.678 STDOUT terraform: ", "2026-01-02T03:04:05.1Z 03:04:05.678 STDOUT [app] tofu: "}) {
    EXPECT_EQ(json_of(prefixed(prefix, kPlan)), json_of(kPlan)) << prefix;
  }
}

TEST(PlanTextLogs, ColourMakesNoDifferenceHoweverItIsSpelled) {
  const std::string coloured = replaced(replaced(kPlan, "  # a_b.c", "@[1m  # a_b.c@[0m"), "~ ", "@[33m~@[0m@[0m ");
  for (const std::string_view escape : {"\x1b", "^[", "\\e", "\\033", "\u241b", ""}) {
    EXPECT_EQ(json_of(replaced(coloured, "@", escape)), json_of(kPlan)) << escape;
  }
  EXPECT_EQ(change(R"(+ v = "^[[1m [0m")", "after/v"), "'^[[1m [0m'");
}

TEST(PlanTextLogs, TheWayItWasSavedMakesNoDifference) {
  std::string utf16 = "\xff\xfe";
  for (const char c : kPlan) utf16 += {c, '\0'};
  for (const std::string& text : {
           "\ufeff" + replaced(kPlan, "\n", "\r\n"),
           replaced(kPlan, "\n", "\r"),
           utf16,
           replaced(kPlan, " ", "\u00a0"),
           replaced(kPlan, "      ~ ports", "##[debug]noise\n      ~ ports"),
           replaced(prefixed("03:04:05Z 01O ", kPlan), "-> -2", "\n03:04:05Z 01O+-> -2"),
           std::format("Have a look:\n- at a_b.c\n```hcl\n{}```\nThanks", kPlan),
       }) {
    EXPECT_EQ(json_of(text), json_of(kPlan)) << text;
  }
}

TEST(PlanTextLogs, SignsMayStandInTheFirstColumn) {
  const std::string moved = each_line(kPlan, [](std::string_view printed) {
    std::string line(printed);
    const auto first = line.find_first_not_of(' ');
    if (first != std::string::npos && std::string_view("+-~").contains(line[first])) std::swap(line[0], line[first]);
    return replaced(line, "~", "!");
  });
  EXPECT_EQ(json_of(moved), json_of(kPlan));
}

TEST(PlanTextLogs, LostIndentationCostsOnlyANoteAboutHeredocs) {
  const auto plan =
      must(read_plan_text(each_line(kPlan, [](std::string_view line) { return std::string(trim(line)); })));
  EXPECT_EQ(plan.json, json_of(kPlan));
  EXPECT_THAT(plan.notes, ElementsAre(HasSubstr("line 10 has lost its indentation")));
}

TEST(PlanTextLogs, InterleavedUnitsAreReadApart) {
  const auto units = must(read_units(each_line(kPlan, [](std::string_view line) {
    return std::format(
        "12:00:00.000 STDOUT [a] tofu: {}\n12:00:00.000 INFO   [a] Waiting\n12:00:00.000 STDOUT [b] tofu: {}", line,
        replaced(line, "443", "8443"));
  })));
  ASSERT_EQ(units.size(), 2);
  EXPECT_EQ(units[1].name, "b");
  EXPECT_EQ(must(units[0].plan).json, json_of(kPlan));
  EXPECT_EQ(must(units[1].plan).json, json_of(replaced(kPlan, "443", "8443")));
  EXPECT_THAT(must(read_plan_text(std::format("{0}{0}", kPlan))).notes, ElementsAre(HasSubstr("2 plans")));
}

TEST(PlanTextChecks, CountsThatDifferAreRefused) {
  EXPECT_THAT(read_plan_text(replaced(kPlan, "0 to destroy", "1 to destroy")),
              AllOf(FailsWith(Code::kInvalid), FailsSaying("line 17: the plan counts"), FailsSaying("show -json")));
  EXPECT_THAT(read_plan_text(replaced(kPlan, "destroy.", "destroy, 1 to forget.")), FailsSaying("1 to forget"));
  EXPECT_THAT(read_plan_text("Plan: 1 to add, 0 to change, 0 to destroy."), FailsSaying("no such plan"));
}

TEST(PlanTextChecks, ABotMayRepeatTheSummary) {
  constexpr std::string_view kSummary = "Plan: 0 to add, 1 to change, 0 to destroy.\n";
  EXPECT_EQ(json_of(std::format("{0}{1}{0}", kSummary, kPlan)), json_of(kPlan));
}

TEST(PlanTextChecks, TextCutOffAnywhereIsRefusedOrNoted) {
  for (std::size_t size = 0; size < kPlan.find("Plan:"); ++size) {
    const auto plan = read_plan_text(kPlan.substr(0, size));
    if (size <= kPlan.rfind('}')) {
      EXPECT_THAT(plan, FailsWith(Code::kInvalid)) << size;
    } else {
      EXPECT_THAT(must(plan).notes, ElementsAre(HasSubstr("No \"Plan:\" line"))) << size;
    }
  }
}

TEST(PlanTextChecks, AChangeWithoutItsBeginningIsRefused) {
  EXPECT_THAT(read_plan_text(kPlan.substr(kPlan.find("  ~ resource"))), FailsSaying("line 1: this is part of"));
  EXPECT_THAT(read_plan_text("Changes to Outputs:\n  + a = 1\nnoise\n  + b = 2\n"), FailsSaying("line 4"));
}

TEST(PlanTextChecks, AStrangeLineIsRefusedWithoutBeingQuoted) {
  for (const std::string_view body : {"+ v = hunter2", "+ v = \"hunter2", "hunter2", "+ v = 1 hunter2", "# hunter2"}) {
    EXPECT_THAT(read_plan_text(replacing(body)), AllOf(FailsSaying("line 3"), Not(FailsSaying("hunter2")))) << body;
  }
  EXPECT_THAT(read_plan_text("Changes to Outputs:\n  + a = 1\n  + b = hunter2\n"), FailsSaying("line 3"));
}

TEST(PlanTextChecks, AListInProseIsNotAChange) {
  EXPECT_EQ(json_of(replaced(kPlan, "Plan: 0 to add", "It also affects:\n- a_b.d\n\nand")), json_of(kPlan));
}

TEST(PlanTextChecks, AnErrorElsewhereInTheLogIsNoted) {
  EXPECT_THAT(must(read_plan_text(std::format("│ Error: Unsupported argument\n{}", kPlan))).notes,
              ElementsAre("Line 1 reports an error, so a plan may be missing."));
}

TEST(PlanTextChecks, DeferralsAndActionsAreNoted) {
  const std::string text = replaced(kPlan, "Plan:", "action \"x\" \"y\" {\nconfig {\n+ a = 1\n}\n}\nPlan:") +
                           resource("a_b.d was deferred\n# (because the configuration is unknown)", "+");
  EXPECT_THAT(must(read_plan_text(text)).notes, ElementsAre(HasSubstr("invokes 1")));
  EXPECT_THAT(at(text, "deferred_changes/0/resource_change/address"), HasSubstr("a_b."));
}

TEST(PlanTextLimits, NestingStopsAtTwoHundred) {
  const auto nested = [](std::size_t blocks) {
    return replacing(repeated("~ b {\n", blocks) + repeated("}\n", blocks));
  };
  EXPECT_THAT(json::Document::parse(json_of(nested(199))), Succeeds());
  EXPECT_THAT(read_plan_text(nested(200)), FailsSaying("more than 200 deep"));
}

TEST(PlanTextLimits, OutputCannotOutgrowTheInput) {
  EXPECT_THAT(read_plan_text(replacing("+ v = " + repeated("jsonencode(", 40) + "\"\"" + repeated(")", 40))),
              FailsSaying("jsonencode is nested"));
  EXPECT_THAT(read_plan_text(replacing("~ " + repeated("k", 20'000) + " = [\n" +
                                       repeated("+ 1, # forces replacement\n", 1'000) + "]")),
              FailsSaying("too many and too long"));
}

// The actions of each resource that has any.
std::map<std::string, std::string> actions_in(std::string_view json) {
  const auto document = must(json::Document::parse(json));
  std::map<std::string, std::string> actions;
  for (const json::Value entry : *document.root().find("resource_changes")) {
    for (const json::Value action : *entry.find("change")->find("actions")) {
      if (action.text() == "no-op") continue;
      actions[std::format("{} {}", entry.string_at("address"), entry.string_at("deposed"))] += action.text();
    }
  }
  return actions;
}

TEST(PlanText, TheFuzzersSeedsAreWholePlans) {
  for (const char* seed : {"terraform-colour.txt", "tofu.txt", "log.txt", "flat.txt"}) {
    const TextPlan plan = must(read_plan_text(must(read_file(fixture("fuzz/plan_text") / seed))));
    EXPECT_THAT(actions_in(plan.json), Not(IsEmpty())) << seed;
    EXPECT_THAT(plan.notes, Not(testing::Contains(HasSubstr("confirms")))) << seed;
  }
}

TEST(PlanTextCorpus, EverySampleIsConfirmedAndAgreesWithItsJsonTwin) {
  const auto root = corpus(".");
  if (!root) GTEST_SKIP() << kNoCorpus;
  std::size_t twins = 0;
  for (const char* folder : {"plan-text", "pasted", "daemonset", "generated-edge"}) {
    for (const Path& file : std::filesystem::directory_iterator(*root / folder)) {
      if (file.extension() != ".txt") continue;
      SCOPED_TRACE(file);
      const TextPlan plan = must(read_plan_text(must(read_file(file))));
      EXPECT_THAT(plan.notes, Not(testing::Contains(HasSubstr("confirms"))));
      const Path name = file.filename().replace_extension(".json");
      for (const Path& twin : {file.parent_path() / name, *root / "plans" / name}) {
        if (!std::filesystem::exists(twin)) continue;
        EXPECT_EQ(actions_in(plan.json), actions_in(must(read_file(twin))));
        ++twins;
      }
    }
  }
  EXPECT_GT(twins, 0U);
}

}  // namespace
}  // namespace tfkeep::review
