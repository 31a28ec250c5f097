#include <format>

#include "base/base_testing.h"
#include "base/text.h"
#include "review/format/format.h"
#include "review/review.h"
#include "review/review_testing.h"

namespace tfkeep::review {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

Report report_on_all(const std::vector<Input>& inputs) { return must(review(inputs, must(load_rules()))); }

std::size_t times_in(std::string_view text, std::string_view part) {
  return static_cast<std::size_t>(std::ranges::distance(text | std::views::split(part))) - 1;
}

std::vector<std::string> units_of(const Report& report) {
  std::vector<std::string> units;
  units.reserve(report.units.size());
  for (const Unit& unit : report.units)
    units.push_back(std::format("{}: {}", unit.name, unit.problem.empty() ? to_string(unit.verdict) : "problem"));
  return units;
}

constexpr std::string_view kCreation = R"(Terraform will perform the following actions:
  # a_b.db will be created
  + resource "a_b" "db" {
      + input = "value"
    }
Plan: 1 to add, 0 to change, 0 to destroy.
)";
constexpr std::string_view kIdle = "No changes. Your infrastructure matches the configuration.\n";

TEST(Units, WhatTheyShareIsShownOnce) {
  std::vector<Input> inputs;
  inputs.reserve(10);
  for (int i = 0; i < 9; ++i) {
    inputs.push_back(
        {.json = update("{'image':'v1','size':1}", i == 8 ? "{'image':'v2','size':2}" : "{'image':'v2','size':1}"),
         .unit = std::format("u{}", i)});
  }
  inputs.push_back({.json = plan_of({}), .unit = "idle"});
  const Report report = report_on_all(inputs);
  const std::string text = to_text(report);
  EXPECT_EQ(times_in(text, "\"v2\""), 1);
  EXPECT_THAT(text, AllOf(HasSubstr("[all units but idle] thing.a will be updated"),
                          HasSubstr("only in u8:\n      ~ size: 1 -> 2")));
  EXPECT_EQ(report.summary.change, 9);
  EXPECT_EQ(report.resources.at(8).unit, "u8");
}

TEST(Units, ASecretOfOneIsMaskedInAll) {
  const Report report =
      report_on_all({{.json = update("{}", "{'v':'hunter-22'}"), .unit = "reader"},
                     {.json = update("{}", "{'v':'hunter-22'}", "'after_sensitive':{'v':true}"), .unit = "owner"}});
  EXPECT_THAT(all_formats(report), Not(HasSubstr("hunter")));
  EXPECT_EQ(report.leaks.at(0).unit, "reader");
}

TEST(Units, AThousandFitOneCommentAndTheirNamesStayText) {
  std::vector<Input> inputs;
  inputs.reserve(1001);
  for (int i = 0; i < 1000; ++i)
    inputs.push_back(
        {.json = update("{'v':0}", std::format("{{'v':{}}}", i + 1)), .unit = std::format("`@a|<b>{:0100}", i)});
  inputs.push_back({.json = "{", .unit = "broken"});
  Report report = report_on_all(inputs);
  report.title = "@team [a](b) <b>";
  const std::string comment = to_markdown(report);
  EXPECT_LE(comment.size(), kCommentSize);
  EXPECT_THAT(comment,
              AllOf(HasSubstr("## @<!-- -->team \\[a\\](b) \\<b\\>\n"), HasSubstr("| `broken` | error |"),
                    HasSubstr("| `` `@a\\|<b>0"), HasSubstr("Cut to fit"), HasSubstr("1001 units; 1 not reviewed")));
  EXPECT_THAT(to_html(report), Not(HasSubstr("|<b>")));
}

TEST(Units, ATerragruntLogIsSplitAndAFailedUnitIsNamed) {
  std::string log = "10:00:00.000 INFO   [other] Downloading\n";
  for (const std::string_view line : lines(kCreation)) {
    log += std::format("10:00:00.000 STDOUT [dev] tofu: {}\n", line);
    if (!line.starts_with("Plan:") && line != "}") log += std::format("10:00:00.000 STDOUT [cut] tofu: {}\n", line);
  }
  log +=
      std::format("10:00:00.000 STDOUT [idle] tofu: {}10:00:00.000 STDERR [prod] tofu: Error: No such bucket\n", kIdle);
  const Report report = report_on(log + R"(10:00:01.000 ERROR  [hcl] Error: Unsupported attribute
10:00:01.000 STDERR [login] tofu: Error: Refused password horsebattery
10:00:01.000 ERROR  Run failed
* Unit '/live/app' did not run due to a failure in '/live/prod'
* Unit '/live/web' did not run due to a failure in '/live/app'
)");
  EXPECT_THAT(units_of(report), ElementsAre("app: problem", "cut: problem", "dev: minor", "hcl: problem", "idle: none",
                                            "login: problem", "prod: problem", "web: problem"));
  EXPECT_TRUE(report.errored);
  EXPECT_THAT(all_formats(report),
              AllOf(HasSubstr("### Verdict: error"), HasSubstr("app, web were not reviewed: it did not run"),
                    HasSubstr("an error (Unsupported attribute)"), Not(HasSubstr("horsebattery")),
                    HasSubstr("\"executionSuccessful\": false")));
}

TEST(Units, AChangeToAScriptIsSharedThoughTheLinesAroundItDiffer) {
  std::vector<Input> inputs;
  for (const std::string unit : {"dev", "prod"}) {
    const auto script = [&](int version) {
      return std::format(R"({{'v':'set -e\nenter {}\nget v{}\n'}})", unit, version);
    };
    inputs.push_back({.json = update(script(1), script(2)), .unit = unit});
  }
  const std::string text = to_text(report_on_all(inputs));
  EXPECT_EQ(times_in(text, "get v2"), 1);
  EXPECT_THAT(text, AllOf(Not(HasSubstr("only in")), Not(HasSubstr("enter"))));
}

TEST(Units, AnAtlantisCommentIsSplitAndItsPiecesAreJoined) {
  const std::size_t cut = kCreation.find("lue\"");
  const std::string comment = std::format(
      "Ran Plan for 3 projects:\n\n1. dir: `a` workspace: `default`\n1. project: `b` dir: `x` workspace: `default`\n"
      "1. dir: `c` workspace: `prod`\n---\n\n### 1. dir: `a` workspace: "
      "`default`\n```diff\n{}\n```\n</details>\n<br>\n\n"
      "**Warning**: Output length greater than max comment size. Continued in next comment.\n"
      "Continued plan output from previous comment.\n<details><summary>Show Output</summary>\n\n```diff\n{}```\n"
      "Plan: 1 to add, 0 to change, 0 to destroy.\n\n---\n### 2. project: `b` dir: `x` workspace: "
      "`default`\n```diff\n{}```\n---\n"
      "### 3. dir: `c` workspace: `prod`\n**Plan Failed**: This project is currently locked\n",
      kCreation.substr(0, cut), kCreation.substr(cut), kIdle);
  const Report report = report_on(comment);
  EXPECT_THAT(units_of(report), testing::UnorderedElementsAre("a: minor", "b: none", "c (prod): problem"));
  EXPECT_THAT(to_text(report), HasSubstr("input: \"value\""));
  EXPECT_THAT(report_on(std::format("Ran Plan for dir: `a` workspace: `default`\n\n{}", kCreation)).units, IsEmpty());
}

TEST(Units, WhatIsMissingFromALogIsAUnitThatWasNotReviewed) {
  EXPECT_THAT(units_of(report_on(std::format(
                  "### 1. dir: `a` workspace: `default`\n{0}Warning: Output length greater than max comment size. "
                  "Continued in next comment.\n### 3. dir: `c` workspace: `default`\n{0}",
                  kCreation))),
              ElementsAre("(the next comment): problem", "a: minor", "c: minor"));
  EXPECT_THAT(units_of(report_on(std::format(
                  "10:00:00.000 STDOUT [a] tofu: {}\n10:00:00.000 STDERR [db] tofu: Error: No\n", plan_of({})))),
              ElementsAre("a: none", "db: problem"));
}

TEST(Units, AWrappersCopiesAreNotPlansOfTheirOwn) {
  const std::string plan = update("{'v':1}", "{'v':2}");
  const std::string copies = std::format("::debug::stdout: {0}\n::set-output name=stdout::{0}\n", plan);
  for (const std::string& log : {std::format("[command]/bin/terraform-bin show -json p\n{}\n{}", plan, copies), copies})
    EXPECT_EQ(to_json(report_on(log)), to_json(report_on(plan)));
  EXPECT_THAT(report_on(std::format("{0}\r::debug::stdout: {0}\r", plan)).units, IsEmpty());
  EXPECT_THAT(units_of(report_on(plan + '\n' + plan_of({}))), ElementsAre("plan 1: major", "plan 2: none"));
}

TEST(Warnings, FailedChecksTargetsAndDeferralsAreSaidAndStored) {
  const Report report = report_on(
      plan_of({},
              "'complete':false,'checks':[{'status':'pass'},{'status':'fail','instances':[{'status':'fail','address':"
              "{'to_display':'check.a'},'problems':[{'message':'no login with token=hunter22'}]}]}]"));
  for (const Report& one : {report, must(from_json(to_json(report)))}) {
    EXPECT_THAT(to_text(one), AllOf(HasSubstr("check.a: fails its check: no login with token=(sensitive)"),
                                    HasSubstr("; incomplete)"), HasSubstr("-target")));
  }
  const std::string deferred = to_text(report_on(plan_of({},
                                                         "'complete':false,'deferred_changes':[{'reason':'instance_"
                                                         "count_unknown','resource_change':{'address':'a.b[*]'}}]")));
  EXPECT_THAT(deferred, AllOf(HasSubstr("a.b[*]: is deferred to a later plan: its count"), Not(HasSubstr("-target"))));
  EXPECT_FALSE(report_on(plan_of({}, "'complete':true")).incomplete);
}

}  // namespace
}  // namespace tfkeep::review
