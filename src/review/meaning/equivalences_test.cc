#include "review/meaning/equivalences.h"

#include <format>
#include <set>

#include "base/base_testing.h"
#include "base/text.h"
#include "review/embedded.h"
#include "review/format/format.h"
#include "review/review.h"
#include "review/review_testing.h"

namespace tfkeep::review {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// `place` has @ where each value goes. Within `backticks` is a document in a string.
struct Twins {
  std::string_view id, type, place, before, same, different;
};

constexpr std::string_view kStatement = "{'policy':`{'Statement':[{@}]}`}";
constexpr std::string_view kContainer = "{'network_mode':'awsvpc','container_definitions':`[{'name':'a'@}]`}";
constexpr std::string_view kTask = "aws_ecs_task_definition";
constexpr std::string_view kRole = "aws_iam_role";

constexpr auto kTwins = std::to_array<Twins>({
    {"policy-lists", kRole, kStatement, "'Action':['a','b']", "'Action':['b','a']", "'Action':['b','c']"},
    {"policy-lists", kRole, kStatement, "'Resource':'a'", "'Resource':['a']", "'Resource':['a','b']"},
    {"policy-lists", kRole, kStatement, "'Principal':{'AWS':['a','b']}", "'Principal':{'AWS':['b','a']}",
     "'Principal':{'AWS':'a'}"},
    {"policy-lists", kRole, kStatement, "'Condition':{'Like':{'k':'a'}}", "'Condition':{'Like':{'k':['a']}}",
     "'Condition':{'Like':{'j':'a'}}"},
    {"policy-lists", kRole, "{'policy':`{'Statement':@}`}", "[{'Action':['a','b']},{'Action':'c'}]",
     "[{'Action':['c']},{'Action':['b','a']}]", "[{'Action':'a'},{'Action':['b','c']}]"},
    {"policy-lists", kRole, "{'policy':`{'Statement':@}`}", "{'Action':'a'}", "[{'Action':'a'}]",
     "[{'NotAction':'a'}]"},
    {"policy-actions", kRole, kStatement, "'Action':'S3:Get','Resource':'a'", "'Action':'s3:get','Resource':'a'",
     "'Action':'S3:Get','Resource':'A'"},
    {"policy-accounts", kRole, kStatement, "'Principal':{'AWS':'arn:aws:iam::111122223333:root'}",
     "'Principal':{'AWS':['111122223333']}", "'Principal':{'AWS':'111122224444'}"},
    {"policy-conditions", kRole, kStatement, "'Condition':{'Bool':{'k':false}}", "'Condition':{'Bool':{'k':'false'}}",
     "'Condition':{'Bool':{'k':'true'}}"},
    {"policy-sid", kRole, kStatement, "'Action':'a','Sid':''", "'Action':'a'", "'Action':'a','Sid':'x'"},
    {"policy-version", kRole, "{'policy':`{@'Id':'a'}`}", "'Version':'2008-10-17',", "", "'Version':'2012-10-17',"},
    {"container-lists", kTask, kContainer, ",'environment':[{'name':'A'},{'name':'B'}],'command':['a','b']",
     ",'environment':[{'name':'B'},{'name':'A'}],'command':['a','b']",
     ",'environment':[{'name':'A'},{'name':'B'}],'command':['b','a']"},
    {"container-empties", kTask, kContainer, ",'mountPoints':[],'user':null", "",
     ",'mountPoints':[{'containerPath':'/'}]"},
    {"container-zeros", kTask, kContainer, ",'cpu':0", "", ",'cpu':1"},
    {"container-essential", kTask, kContainer, ",'essential':true", "", ",'essential':false"},
    {"container-switches", kTask, kContainer, ",'privileged':false", "", ",'privileged':true"},
    {"container-protocol", kTask, kContainer, ",'portMappings':[{'protocol':'tcp'}]", ",'portMappings':[{}]",
     ",'portMappings':[{'protocol':'udp'}]"},
    {"container-host-port", kTask, kContainer, ",'portMappings':[{'containerPort':80,'hostPort':80}]",
     ",'portMappings':[{'containerPort':80}]", ",'portMappings':[{'containerPort':80,'hostPort':81}]"},
    {"container-check-interval", kTask, kContainer, ",'healthCheck':{'interval':30}", ",'healthCheck':{}",
     ",'healthCheck':{'interval':3}"},
    {"container-check-retries", kTask, kContainer, ",'healthCheck':{'retries':3}", ",'healthCheck':{}",
     ",'healthCheck':{'retries':5}"},
    {"container-check-timeout", kTask, kContainer, ",'healthCheck':{'timeout':5}", ",'healthCheck':{}",
     ",'healthCheck':{'timeout':30}"},
    {"container-log-router", kTask, kContainer, ",'firelensConfiguration':{'type':'fluentbit'},'user':'0'",
     ",'firelensConfiguration':{'type':'fluentbit'}", ",'firelensConfiguration':{'type':'fluentbit'},'user':'1'"},
    {"container-variables", kTask, kContainer, ",'environment':[{'value':'5'}]", ",'environment':[{'value':5}]",
     ",'environment':[{'value':6}]"},
    {"address-lists", "aws_security_group_rule", "{'cidr_blocks':@}", "['a','b']", "['b','a']", "['b','c']"},
    {"protocols", "aws_security_group", "{'ingress':[{'protocol':@}]}", "'6'", "'TCP'", "'udp'"},
    {"redrive-count", "aws_sqs_queue", "{'redrive_policy':`{'maxReceiveCount':@}`}", "5", "'5'", "'6'"},
    {"event-patterns", "aws_cloudwatch_event_rule", "{'event_pattern':`{'source':@}`}", "['a','b']", "['b','a']",
     "['b']"},
    {"host-names", "aws_route53_record", "{'alias':[{'name':@}]}", "'lb.example.com.'", "'LB.example.com'",
     "'lb.example.org'"},
    {"google-policy", "google_project_iam_policy", "{'policy_data':`{'bindings':[{'members':@}]}`}", "['a','b']",
     "['b','a']", "['a']"},
    {"google-ports", "google_compute_firewall", "{'allow':[{'ports':@}]}", "['1','2']", "['2','1']", "['2','3']"},
    {"google-links", "google_compute_subnetwork", "{'network':@}",
     "'https://www.googleapis.com/compute/v1/projects/p/n'", "'projects/p/n'", "'projects/q/n'"},
    {"bigquery-mode", "google_bigquery_table", "{'schema':`[{'name':'a'@}]`}", ",'mode':'NULLABLE'", "",
     ",'mode':'REQUIRED'"},
    {"bigquery-types", "google_bigquery_table", "{'schema':`[{'type':@}]`}", "'INTEGER'", "'INT64'", "'FLOAT64'"},
    {"azure-ids", "azurerm_subnet", "{'parent_id':@}", "'/subscriptions/s/resourceGroups/A'",
     "'/subscriptions/s/resourcegroups/a'", "'/subscriptions/s/resourceGroups/B'"},
    {"azure-locations", "azurerm_subnet", "{'location':@}", "'westus2'", "'West US 2'", "'West US'"},
    {"azure-policy-notes", "azurerm_policy_definition", "{'metadata':`{'category':@}`}", "'a','createdBy':'b'", "'a'",
     "'b'"},
    {"manifest-ports", "kubernetes_manifest", "{'manifest':{'spec':{'ports':[{'port':1@}]}}}", ",'protocol':'TCP'", "",
     ",'protocol':'UDP'"},
    {"bigquery-roles", "google_bigquery_dataset", "{'access':[{'role':@}]}", "'READER'", "'roles/bigquery.dataViewer'",
     "'roles/bigquery.dataOwner'"},
    {"dashboard-zeros", "google_monitoring_dashboard", "{'dashboard_json':`{'tile':{@}}`}", "", "'xPos':0", "'xPos':1"},
    {"dashboard-notes", "google_monitoring_dashboard", "{'dashboard_json':`{@}`}", "'etag':'0a'", "",
     "'displayName':'0a'"},
    {"dashboard-axis", "google_monitoring_dashboard", "{'dashboard_json':`{'set':{@}}`}", "'targetAxis':'Y1'", "",
     "'targetAxis':'Y2'"},
    {"gateway-xml", "azurerm_api_management_policy", "{'xml_content':@}", R"('<a>\r\n\t<b/>\r\n</a>')",
     R"('<a>\n  <b/>\n</a>')", R"('<a>\n  <c/>\n</a>')"},
    {"helm-set-type", "helm_release", "{'set':[{'type':@}]}", "''", "null", "'string'"},
    {"durations", "grafana_rule_group", "{'rule':[{'for':@}]}", "'1h30m0s'", "'90m'", "'90ms'"},
    {"all-tags", "aws_vpc", "{'tags':{@},'tags_all':{'a':'1'}}", "", "'a':'1'", "'a':'2'"},
    {"yaml", "helm_release", "{'values':[@]}", R"('a: 1\nb: 2\n')", R"('b: 2 # note\na: 1\n')", R"('a: 2\nb: 1\n')"},
    {"manifest-revision", "kubernetes_manifest", "{'object':{'metadata':{'annotations':@}}}", "null",
     "{'deployment.kubernetes.io/revision':'1'}", "{'a':'1'}"},
    // A schema's set, which has no entry.
    {"", "aws_instance", "{'vpc_security_group_ids':@}", "['a','b']", "['b','a']", "['b','c']"},
    {"", "aws_security_group", "{'ingress':@}", "[{'from_port':1,'description':''},{'from_port':2}]",
     "[{'from_port':1,'description':null},{'from_port':2}]", "[{'from_port':1,'description':'a'},{'from_port':2}]"},
});

std::string filled(std::string_view place, std::string_view value) {
  std::string text(place);
  text.replace(text.find('@'), 1, value);
  const std::vector<std::string_view> parts = split(text, '`');
  return parts.size() == 1 ? text : std::format("{}{}{}", parts[0], embedded(parts[1]), parts[2]);
}

TEST(Equivalences, EachSetsNoiseAsideAndShowsItsTwin) {
  for (const Twins& twins : kTwins) {
    SCOPED_TRACE(std::format("{}: {}", twins.id, twins.before));
    const auto plan = [&](std::string_view after) {
      return update_of(twins.type, filled(twins.place, twins.before), filled(twins.place, after));
    };
    const Report noise = report_on(plan(twins.same));
    EXPECT_THAT(changes_in(noise), IsEmpty());
    EXPECT_GT(noise.set_aside, 0);
    EXPECT_EQ(noise.verdict, Verdict::kPatch);
    EXPECT_THAT(changes_in(report_on(plan(twins.same), /*exact=*/true)), Not(IsEmpty()));
    EXPECT_THAT(changes_in(report_on(plan(twins.different))), Not(IsEmpty()));
  }
}

struct MirrorTwins {
  std::string_view id, type, original, mirror;
};
constexpr auto kMirrors = std::to_array<MirrorTwins>({
    {"manifest-object", "kubernetes_manifest", "manifest", "object"},
    {"all-tags", "aws_vpc", "tags", "tags_all"},
    {"all-labels", "google_storage_bucket", "labels", "effective_labels"},
    {"all-annotations", "google_cloud_run_v2_service", "annotations", "effective_annotations"},
    {"data-output", "terraform_data", "input", "output"},
    {"helm-metadata", "helm_release", "", "metadata"},
    {"kubectl-live", "kubectl_manifest", "", "yaml_incluster"},
});

TEST(Equivalences, AMirrorShowsOnlyWhereItDiffersForAnotherReason) {
  for (const auto& [id, type, named, mirror] : kMirrors) {
    SCOPED_TRACE(id);
    const std::string_view original = named.empty() ? "any" : named;
    const auto side = [&](std::string_view first, std::string_view second) {
      return std::format("{{'{}':{{{}}},'{}':{{{}}}}}", original, first, mirror, second);
    };
    const std::string before = side("'a':1", "'a':1,'b':1");
    const std::string real = std::format("change {}.a", original);
    const std::string unknown = std::format("'after_unknown':{{'{}':true}}", mirror);
    EXPECT_THAT(changes_in(report_on(update_of(type, before, side("'a':2", ""), unknown))), ElementsAre(real));
    EXPECT_THAT(changes_in(report_on(update_of(type, before, side("'a':1", ""), unknown))),
                ElementsAre(std::format("change {}", mirror)));
    if (named.empty()) continue;
    EXPECT_THAT(changes_in(report_on(update_of(type, before, side("'a':2", "'a':2,'b':1")))), ElementsAre(real));
    EXPECT_THAT(changes_in(report_on(update_of(type, before, side("'a':2", "'a':2,'b':2")))),
                testing::UnorderedElementsAre(real, std::format("change {}.b", mirror)));
    EXPECT_EQ(changes_in(report_on(update_of(type, side("'a':1", "'a':5"), side("'a':2", "'a':2")))).size(), 2)
        << "drift";
    EXPECT_EQ(changes_in(report_on(update_of(type, before, side("'a':2", "'a':2,'b':1")), /*exact=*/true)).size(), 2);
  }
}

TEST(Equivalences, EveryEntryIsSoundAndHasItsTwins) {
  std::set<std::string_view> tested;
  for (const Twins& twins : kTwins) tested.insert(twins.id);
  for (const MirrorTwins& twins : kMirrors) tested.insert(twins.id);
  for (const Equivalence& entry : must(read_equivalences(built_in_equivalences_file())))
    EXPECT_TRUE(tested.contains(entry.id)) << entry.id;
}

TEST(Equivalences, ADefaultForcesNothing) {
  const auto replacement = [](std::string_view after) {
    return report_on(
        plan_of({resource("aws_ecs_task_definition.a", "'delete','create'", filled(kContainer, ",'cpu':0,'image':'1'"),
                          filled(kContainer, after), "'replace_paths':[['container_definitions']]")}));
  };
  const Report needless = replacement(",'image':'1'");
  EXPECT_THAT(needless.resources[0].forced_by, IsEmpty());
  EXPECT_EQ(needless.verdict, Verdict::kMajor) << "the engine still replaces it";
  EXPECT_THAT(to_text(needless), HasSubstr("forces it for container_definitions, where nothing really changes"));
  const Report real = replacement(",'image':'2'");
  EXPECT_THAT(real.resources[0].forced_by, ElementsAre("container_definitions"));
  EXPECT_THAT(changes_in(real), ElementsAre("change container_definitions[name=a].image"));
}

TEST(Equivalences, NullAgainstEmptyIsNoiseBesideARealChangeAndInAReplacement) {
  EXPECT_THAT(changes_in(report_on(update("{'a':'','b':1,'c':false}", "{'a':null,'b':2,'c':null}"))),
              ElementsAre("change b", "remove c"));
  EXPECT_THAT(changes_in(report_on(update("{'a':''}", "{'a':null}"))), ElementsAre("remove a"));
  EXPECT_THAT(changes_in(report_on(plan_of({resource("thing.a", "'delete','create'", "{'a':false,'b':false}",
                                                     "{'a':null,'b':null}", "'replace_paths':[['b']]")}))),
              ElementsAre("remove b"));
}

TEST(Sets, TheEngineIsAskedOnlyIfOrderMatters) {
  for (const auto& [after, expected] : {std::pair("['a','b','c']", 0), {"['b','a']", 1}}) {
    int asked = 0;
    std::string plan = update("{'l':['a','b']}", std::format("{{'l':{}}}", after));
    plan.insert(plan.find("\"type\""), R"("provider_name":"p",)");
    const auto ask = [&](std::string_view /*provider*/) {
      ++asked;
      return "\nthing l\n";
    };
    EXPECT_EQ(must(review(Input{.json = plan, .ask_for_sets = ask}, {})).set_aside, expected);
    EXPECT_EQ(asked, expected);
  }
}

TEST(Sets, TheProvidersOwnSchemaComesBeforeTheTable) {
  const std::string table = must(table_of_sets(requoted(
      "{'provider_schemas':{'p':{'resource_schemas':{'aws_instance':{'block':{"
      "'attributes':{'ids':{'type':['set','string']},'deep':{'type':['list',['object',{'ids':['list','string']}]]}},"
      "'block_types':{'rule':{'nesting_mode':'set','block':{}}}}}}}}}")));
  EXPECT_THAT(table, HasSubstr("\naws_instance .ids rule\n"));
  int asked = 0;
  Sets sets([&](std::string_view provider) {
    ++asked;
    return provider == "p" ? std::optional(table) : std::nullopt;
  });
  EXPECT_FALSE(sets.contains("p", "aws_instance", "ids"));
  for (const std::string_view provider : {"p", "p", "unanswered"}) sets.ask_about(provider);
  EXPECT_TRUE(sets.contains("p", "aws_instance", "ids"));
  EXPECT_FALSE(sets.contains("p", "aws_instance", "deep.ids"));
  EXPECT_FALSE(sets.contains("p", "aws_instance", "vpc_security_group_ids"));
  EXPECT_FALSE(sets.contains("p", "aws_lb", "subnets"));
  EXPECT_EQ(asked, 2);
  EXPECT_TRUE(sets.contains("unanswered", "aws_security_group", "ingress"));
}

}  // namespace
}  // namespace tfkeep::review
