#include <format>

#include "base/base_testing.h"
#include "review/review_testing.h"
#include "review/rules/rules.h"

namespace tfkeep::review {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::string one(std::string_view type, std::string_view actions, std::string_view before, std::string_view after) {
  return plan_of({resource(std::format("{}.a", type), actions, before, after)});
}

std::string output(std::string_view action, std::string_view before, std::string_view after,
                   std::string_view more = {}) {
  return plan_of({}, std::format("'output_changes':{{'o':{{'actions':['{}'],'before':{},'after':{}}}}}{}", action,
                                 before, after, more));
}

std::string typed(std::string_view before, std::string_view after) {
  return output("update", "1", "2",
                std::format(",'prior_state':{{'values':{{'outputs':{{'o':{{'type':{}}}}}}}}},"
                            "'planned_values':{{'outputs':{{'o':{{'type':{}}}}}}}",
                            before, after));
}

TEST(Verdict, FollowsTheGravestChange) {
  using enum Verdict;
  const std::vector<std::pair<std::string, Verdict>> cases = {
      {plan_of({}), kNone},
      {one("thing", "'no-op'", "{}", "{}"), kNone},
      {one("thing", "'read'", "null", "{'a':1}"), kNone},
      {one("thing", "'forget'", "{}", "null"), kPatch},
      {update("{'tags':{'a':'1'},'description':'x'}", "{'tags':{'b':'2'},'description':'y'}"), kPatch},
      {update("{'metadata':[{'labels':{}}]}", "{'metadata':[{'labels':{'a':'b'}}]}"), kPatch},
      {output("update", "'a'", "'b'"), kPatch},
      {typed("['tuple',['string']]", "['tuple',['string','string']]"), kPatch},
      {typed("['object',{'a':'string'}]", "['object',{'a':'string','b':'bool'}]"), kPatch},
      {one("thing", "'create'", "null", "{}"), kMinor},
      {output("create", "null", "1"), kMinor},
      {one("thing", "'delete'", "{}", "null"), kMajor},
      {one("thing", "'create','delete'", "{'tags':{}}", "{'tags':{'a':'b'}}"), kMajor},
      {update("{'tags':{},'size':1}", "{'tags':{'a':'b'},'size':2}"), kMajor},
      {update("{'spec':[{'selector':[{'labels':{'a':'1'}}]}]}", "{'spec':[{'selector':[{'labels':{'a':'2'}}]}]}"),
       kMajor},
      {one("google_compute_instance", "'update'", "{'tags':['a']}", "{'tags':['b']}"), kMajor},
      {one("aws_security_group_rule", "'create'", "null", "{'type':'ingress','security_group_id':'sg-1'}"), kMajor},
      {update("{'host_key_fingerprint':'a'}", "{'host_key_fingerprint':'b'}"), kMajor},
      {one("aws_s3_object", "'update'", "{'etag':'a'}", "{'etag':'b'}"), kMajor},
      {output("delete", "1", "null"), kMajor},
      {output("update", "'a'", "['a']"), kMajor},
      {typed("['list','string']", "['set','string']"), kMajor},
      {typed("['object',{'a':'string'}]", "['object',{'b':'string'}]"), kMajor},
      {plan_of({}, "'action_invocations':[{'address':'action.run.it'}]"), kMajor},
  };
  for (const auto& [plan, verdict] : cases) {
    const Report report = report_on(plan);
    EXPECT_EQ(to_string(report.verdict), to_string(verdict)) << plan;
    EXPECT_EQ(report.reasons.empty(), verdict == kNone) << plan;
  }
}

std::vector<std::string> risks_of_new(std::string_view type, std::string_view after) {
  return listed(report_on(one(type, "'create'", "null", after)).risks);
}

std::string policy(std::string_view statement) {
  return std::format("{{'policy':{}}}", embedded(std::format("{{'Statement':[{}]}}", statement)));
}

TEST(Risks, DataIsLostByDestroyingOrReplacing) {
  EXPECT_THAT(listed(report_on(one("aws_db_instance", "'delete','create'", "{}", "{}")).risks),
              ElementsAre("data-loss "));
  EXPECT_THAT(report_on(one("aws_s3_bucket_policy", "'delete'", "{}", "null")).risks, IsEmpty());
}

TEST(Risks, IngressFromTheWorldIsOneAndEgressIsNot) {
  EXPECT_THAT(risks_of_new("aws_security_group",
                           "{'ingress':[{'cidr_blocks':['10.0.0.0/8','0.0.0.0/0']}],"
                           "'egress':[{'cidr_blocks':['0.0.0.0/0']}]}"),
              ElementsAre("open-ingress ingress.cidr_blocks[1]"));
  EXPECT_THAT(risks_of_new("aws_security_group_rule", "{'type':'egress','cidr_blocks':['0.0.0.0/0']}"), IsEmpty());
  EXPECT_THAT(risks_of_new("google_compute_firewall", "{'source_ranges':['::/0'],'deny':[]}"),
              ElementsAre("open-ingress source_ranges[0]"));
  EXPECT_THAT(risks_of_new("google_compute_firewall", "{'source_ranges':['::/0'],'deny':[{'protocol':'all'}]}"),
              IsEmpty());
  EXPECT_THAT(risks_of_new("azurerm_network_security_rule",
                           "{'source_address_prefix':'*','direction':'Inbound','access':'Deny'}"),
              IsEmpty());
}

TEST(Risks, AWildcardCountsOnceItAllows) {
  const std::string denied = policy("{'Effect':'Deny','Action':'s3:*','Principal':{'AWS':'*'}}");
  const std::string allowed = policy("{'Effect':'Allow','Action':'s3:*','Principal':{'AWS':'*'}}");
  EXPECT_THAT(risks_of_new("aws_iam_policy", denied), IsEmpty());
  EXPECT_THAT(listed(report_on(update(denied, allowed)).risks),
              ElementsAre("iam-wildcard policy.Statement.Action", "iam-wildcard policy.Statement.Principal.AWS"));
}

TEST(Risks, ContainersAreJudgedInBlocksAndInJson) {
  EXPECT_THAT(risks_of_new("aws_ecs_task_definition", std::format("{{'container_definitions':{}}}",
                                                                  embedded("[{'privileged':true,'user':'root'}]"))),
              ElementsAre("privileged-container container_definitions.privileged",
                          "root-container container_definitions.user"));
}

TEST(Risks, OnlyANewHostMountIsOne) {
  const std::string_view old = "{'name':'a','host_path':[{'path':'/a'}]}";
  EXPECT_THAT(
      listed(report_on(update(std::format("{{'volume':[{}]}}", old),
                              std::format("{{'volume':[{{'name':'b','host_path':[{{'path':'/b'}}]}},{}]}}", old)))
                 .risks),
      ElementsAre("host-mount volume[name=b].host_path.path"));
}

TEST(Rules, AProjectsOwnComeFirstAndCanDisableOthers) {
  constexpr std::string_view kSettings = R"(
[review]
disable = ["data-loss"]
[[review.rules]]
id = "scaling"
reason = "scales"
path = "count"
verdict = "Patch"
[[review.rules]]
id = "costly"
reason = "is costly"
path = "size"
value = '.*xlarge'
risk = true
)";
  EXPECT_EQ(report_on(update("{'count':1}", "{'count':2}"), false, kSettings).verdict, Verdict::kPatch);
  EXPECT_THAT(listed(report_on(update("{'size':'small'}", "{'size':'4xlarge'}"), false, kSettings).risks),
              ElementsAre("costly size"));
  EXPECT_THAT(report_on(one("aws_db_instance", "'delete'", "{}", "null"), false, kSettings).risks, IsEmpty());
}

TEST(Rules, AMistakeIsNamedWithItsLine) {
  const std::string start = "[[review.rules]]\nid = 'a'\nreason = 'b'\n";
  for (const auto& [text, saying] : std::vector<std::pair<std::string, std::string>>{
           {start + "verdict = 'huge'", "f:4: this is not a verdict"},
           {start + "risk = true\npath = '*'", "f:5: this is not a regular expression"},
           {start + "risk = true\naction = 'destroy'", "f:5: this is not an action"},
           {start + "risky = true", "f:4: `risky` is not a part of a rule"},
           {start, "needs a verdict"},
           {"[review]\ndisable = ['none']", "f:2: there is no rule \"none\""},
           {"[review]\nstore = 'x'", "go above"},
           {"[review", "f:1:"}}) {
    EXPECT_THAT(load_rules(text, "f"), FailsSaying(saying));
  }
}

}  // namespace
}  // namespace tfkeep::review
