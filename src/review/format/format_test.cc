#include "review/format/format.h"

#include <algorithm>
#include <format>

#include "base/base_testing.h"
#include "base/text.h"
#include "review/review.h"
#include "review/review_testing.h"

namespace tfkeep::review {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

Report of_many(int count, std::string_view address, std::string_view after) {
  std::vector<std::string> resources;
  resources.reserve(count);
  for (int i = 0; i < count; ++i) {
    resources.push_back(resource(std::vformat(address, std::make_format_args(i)), "'update'", "{'size':'a'}",
                                 std::vformat(after, std::make_format_args(i))));
  }
  return report_on(plan_of(resources));
}

TEST(Text, TheSameChangeInManyInstancesIsOneEntry) {
  EXPECT_EQ(to_text(of_many(200, "thing.web[{}]", "{{'size':'b'}}")),
            R"(Verdict: major (0 to add, 200 to change, 0 to destroy)
  * changes how it runs or who can reach it: 200 of thing.web[*]

Changes
  ~ thing.web[*] (200 instances) will be updated
      ~ size: "a" -> "b"
        instances: [0], [1], [2], [3], [4], [5], [6], [7], and 192 more
)");
}

TEST(Text, AnInstanceThatDiffersIsNotFolded) {
  EXPECT_THAT(to_text(of_many(3, "thing.web[{}]", "{{'size':'b{}'}}")),
              AllOf(HasSubstr("\"b0\""), HasSubstr("\"b1\""), HasSubstr("\"b2\"")));
}

TEST(Text, HasColourOnlyWhenAsked) {
  const Report report = of_many(1, "thing.a", "{{}}");
  EXPECT_THAT(to_text(report, {.in_colour = true}), HasSubstr("\x1b[31m"));
  EXPECT_THAT(to_text(report), Not(HasSubstr("\x1b")));
}

TEST(Markdown, FitsACommentAndSaysWhatItCut) {
  for (const int count : {300, 5000}) {
    const std::string text = to_markdown(of_many(count, "thing.r{}", "{{'size':'" + std::string(400, 'x') + "'}}"));
    EXPECT_LE(text.size(), kCommentSize);
    EXPECT_THAT(text, AllOf(HasSubstr("Cut to fit a comment"), HasSubstr("thing.r0 will"), testing::EndsWith("```\n")));
    EXPECT_EQ(text.contains("whole items"), count == 5000);
  }
  EXPECT_THAT(to_markdown(of_many(3, "thing.r{}", "{{}}")), Not(HasSubstr("Cut")));
}

TEST(Formats, HostileNamesAndValuesStayText) {
  const std::string hostile = R"(\u001b[2J\u009b\u202e\n::error::x\n````\n</span><script>[a](b) @all)";
  const Report report = report_on(requoted(
      std::format("{{'resource_changes':[{{'address':'thing.a{0}','deposed':'{0}','previous_address':'{0}',"
                  "'change':{{'actions':['update'],'before':{{'{0}':1,'l':[{{'name':'{0}','a':1}}]}},"
                  "'after':{{'{0}':'{0}','l':[{{'name':'{0}','a':2}}],'text':'{0}'}},'importing':{{'id':'{0}'}}}}}}]}}",
                  hostile)));

  for (const std::string& text : {to_text(report), to_markdown(report), to_html(report)}) {
    // NOLINTNEXTLINE(misc-misleading-bidirectional)
    EXPECT_THAT(text, AllOf(Not(HasSubstr("\x1b")), Not(HasSubstr("\u009b")), Not(HasSubstr("\xe2\x80\xae"))));
    for (const std::string_view line : lines(text)) EXPECT_FALSE(line.starts_with("::")) << line;
  }
  EXPECT_THAT(to_html(report), AllOf(Not(HasSubstr("<script")), HasSubstr("&lt;script&gt;")));
  EXPECT_THAT(to_sarif(report, "plan"), HasSubstr(R"(\\[a\\](b))"));

  bool is_fenced = false;
  const std::string markdown = to_markdown(report);
  for (const std::string_view line : lines(markdown)) {
    if (line.starts_with("`````")) is_fenced = !is_fenced;
    EXPECT_TRUE(is_fenced || !line.contains("@all")) << line;
  }
  EXPECT_FALSE(is_fenced);
}

TEST(Input, JsonIsFoundAmongOtherText) {
  const std::string plan = update("{'a':'}'}", "{'a':'{'}");
  for (const std::string& text :
       {"\xef\xbb\xbf" + plan + "\r\n", "[command]terraform show\n" + plan + "\n::debug::0"}) {
    EXPECT_EQ(must(read_inputs(text)).at(0).json, plan);
  }
}

TEST(Input, WhatIsNotAPlanIsNamed) {
  const auto reviewed = [](const std::string& text) {
    return read_inputs(requoted(text)).and_then([](const auto& inputs) { return review(inputs, {}); });
  };
  const std::string plan = update("{}", "{}");
  for (const auto& [text, saying] : std::vector<std::pair<std::string, std::string>>{
           {" \n", "empty"},
           {std::string("\xff\xfe{\0", 4), "UTF-16"},
           {"{'version':4,'lineage':'x'}", "a state"},
           {"{'format_version':'1.0','values':{}}", "a state"},
           {"{'a':1}", "not a plan"},
           {"{'@level':'info'}\n{'@level':'info'}", "plan -json"},
           {plan.substr(0, 60), "cut short"},
           {"{'format_version':'2.0','resource_changes':[]}", "newer"},
           {"{'resource_changes':{}}", "malformed"},
           {plan_of({resource("thing.a", "'melt'", "{}", "{}")}), "entry 1 of resource_changes"}}) {
    EXPECT_THAT(reviewed(text), FailsSaying(saying)) << text;
  }
}

}  // namespace
}  // namespace tfkeep::review
