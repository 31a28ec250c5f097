// The built-in risks of access that widens and of safeguards that go.
#include <format>

#include "base/base_testing.h"
#include "review/embedded.h"
#include "review/review_testing.h"
#include "review/rules/rules.h"

namespace tfkeep::review {
namespace {

using testing::Each;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

// `place` has @ where each value goes.
struct Widening {
  std::string_view rule, type, place, safe, risky;
};

constexpr std::string_view kLabel = "{'metadata':[{'labels':{@}}]}";
constexpr auto kWidenings = std::to_array<Widening>({
    {"pod-security", "kubernetes_namespace_v1", kLabel, "'pod-security.kubernetes.io/enforce':'restricted'",
     "'pod-security.kubernetes.io/enforce':'baseline'"},
    {"pod-security", "kubernetes_namespace_v1", kLabel, "'pod-security.kubernetes.io/enforce':'baseline'", ""},
    {"pod-security", "kubernetes_manifest", "{'manifest':{'metadata':{@}}}",
     "'labels':{'pod-security.kubernetes.io/enforce':'restricted'}", ""},
    {"pod-security", "kubernetes_labels", "{'labels':{'pod-security.kubernetes.io/enforce':@}}", "'baseline'",
     "'privileged'"},
    {"owner-role", "kubernetes_cluster_role_binding_v1", "{'role_ref':[{'name':@}]}", "'view'", "'cluster-admin'"},
    {"owner-role", "kubernetes_manifest",
     "{'manifest':{'roleRef':{'name':'cluster-admin'},'subjects':[{'name':'a'}@]}}", "", ",{'name':'b'}"},
    {"role-for-everyone", "kubernetes_role_binding", "{'subject':[{'name':@}]}", "'system:serviceaccounts:a'",
     "'system:authenticated'"},
    {"iam-wildcard", "kubernetes_cluster_role", "{'rule':[{'verbs':[@]}]}", "'get'", "'*'"},
    {"iam-wildcard", "kubernetes_manifest", "{'manifest':{'rules':[{'verbs':[@]}]}}", "'get'", "'*'"},
    {"iam-wildcard", "azurerm_role_definition", "{'permissions':[{'actions':[@]}]}", "'a/read'", "'*'"},
    {"iam-wildcard", "google_storage_bucket_iam_member", "{'member':@}", "'group:a'", "'allUsers'"},
    {"iam-wildcard", "thing", "{'Statement':[{'Effect':'Allow','Resource':'*','Action':['a'@]}]}", "", ",'b'"},
    {"iam-wildcard", "thing", "{'Statement':[{'Effect':'Allow'@}]}", ",'Condition':{'Equals':{'k':'a'}}", ""},
    {"iam-wildcard", "thing", "{'Statement':[{'Effect':'Allow','Condition':{'IpAddress':{'k':@}}}]}", "'10.0.0.0/8'",
     "'0.0.0.0/0'"},
    {"owner-role", "aws_iam_role_policy_attachment", "{'policy_arn':'arn:aws:iam::aws:policy/@Access'}", "ReadOnly",
     "Administrator"},
    {"owner-role", "google_project_iam_binding", "{'role':'roles/owner','members':['a'@]}", "", ",'b'"},
    {"owner-role", "google_project_iam_member", "{'role':'roles/@'}", "viewer", "editor"},
    {"owner-role", "azurerm_role_assignment", "{'role_definition_name':@}", "'Reader'", "'Owner'"},
    {"public-bucket", "aws_s3_bucket_acl", "{'acl':@}", "'private'", "'public-read'"},
    {"public-bucket", "aws_s3_bucket_public_access_block", "{'block_public_policy':@}", "true", "false"},
    {"public-bucket", "google_storage_bucket", "{'public_access_prevention':@}", "'enforced'", "'inherited'"},
    {"public-bucket", "google_storage_bucket_acl", "{'role_entity':['READER:@']}", "group-a", "allUsers"},
    {"public-bucket", "azurerm_storage_container", "{'container_access_type':@}", "'private'", "'blob'"},
    {"public-bucket", "azurerm_storage_account", "{'allow_nested_items_to_be_public':@}", "false", "true"},
    {"open-ingress", "aws_security_group", "{'ingress':[{'from_port':443,'cidr_blocks':['0.0.0.0/0']}@]}", "",
     ",{'from_port':22,'cidr_blocks':['0.0.0.0/0']}"},
    {"open-ingress", "google_compute_firewall", "{'source_ranges':['0.0.0.0/0'],'allow':[{'ports':['443'@]}]}", "",
     ",'22'"},
    {"open-ingress", "google_compute_firewall_policy_rule",
     "{'action':'allow','direction':'INGRESS','match':[{'src_ip_ranges':[@]}]}", "'10.0.0.0/8'", "'0.0.0.0/0'"},
    {"open-ingress", "google_sql_database_instance",
     "{'settings':[{'ip_configuration':[{'authorized_networks':[@]}]}]}", "", "{'value':'0.0.0.0/0'}"},
    {"open-ingress", "azurerm_network_security_rule", "{'direction':'Inbound','access':@,'source_address_prefix':'*'}",
     "'Deny'", "'Allow'"},
    {"open-ingress", "azurerm_mssql_firewall_rule", "{'end_ip_address':@}", "'10.0.0.9'", "'255.255.255.255'"},
    {"open-ingress", "azurerm_key_vault", "{'network_acls':[{'default_action':@}]}", "'Deny'", "'Allow'"},
    {"open-ingress", "azurerm_linux_web_app",
     "{'site_config':[{'ip_restriction':[{'action':'Allow'}],'ip_restriction_default_action':@}]}", "'Deny'",
     "'Allow'"},
    {"open-ingress", "aws_db_instance", "{'publicly_accessible':@}", "false", "true"},
    {"protection-off", "aws_db_instance", "{'storage_encrypted':@}", "true", "false"},
    {"protection-off", "aws_dynamodb_table", "{'server_side_encryption':[@]}", "{'enabled':true}", ""},
    {"protection-off", "aws_sns_topic", "{'kms_master_key_id':@}", "'alias/a'", "null"},
    {"protection-off", "azurerm_storage_account", "{'https_traffic_only_enabled':@}", "true", "false"},
    {"protection-off", "aws_db_instance", "{'backup_retention_period':@}", "7", "0"},
    {"protection-off", "aws_s3_bucket_versioning", "{'versioning_configuration':[{'status':@}]}", "'Enabled'",
     "'Suspended'"},
    {"protection-off", "google_sql_database_instance", "{'settings':[{'backup_configuration':[{'enabled':@}]}]}",
     "true", "false"},
    {"protection-off", "google_container_cluster", "{'deletion_protection':@}", "true", "false"},
    {"protection-off", "azurerm_key_vault", "{'purge_protection_enabled':@}", "true", "false"},
    {"open-ingress", "azurerm_storage_account", "{'public_network_access_enabled':@}", "false", "true"},
    {"open-ingress", "azurerm_kubernetes_cluster", "{'api_server_access_profile':[{'authorized_ip_ranges':[@]}]}",
     "'10.0.0.0/8'", "'0.0.0.0/0'"},
    {"iam-wildcard", "google_cloud_run_v2_service", "{'invoker_iam_disabled':@}", "false", "true"},
    {"protection-off", "azurerm_redis_cache", "{'non_ssl_port_enabled':@}", "false", "true"},
    {"protection-off", "aws_s3_bucket", "{'force_destroy':@}", "false", "true"},
});

TEST(Access, ARiskIsWhatThePlanAdds) {
  for (const Widening& one : kWidenings) {
    SCOPED_TRACE(std::format("{} {} {}", one.type, one.place, one.risky));
    const auto with = [&](std::string_view value, int size) {
      std::string text(one.place);
      return text.replace(text.find('@'), 1, value).insert(1, std::format("'size':{},", size));
    };
    const Report widened = report_on(update_of(one.type, with(one.safe, 1), with(one.risky, 1)));
    EXPECT_THAT(listed(widened.risks), testing::AllOf(testing::SizeIs(1), Each(StartsWith(std::string(one.rule)))));
    EXPECT_EQ(widened.verdict, Verdict::kMajor);
    EXPECT_THAT(listed(report_on(update_of(one.type, with(one.risky, 1), with(one.safe, 1))).risks), IsEmpty())
        << "narrowed";
    EXPECT_THAT(listed(report_on(update_of(one.type, with(one.risky, 1), with(one.risky, 2))).risks), IsEmpty())
        << "an old one";
  }
}

TEST(Access, ASafeguardIsNotOffIfItIsUnknownOrLeavesWithItsDisk) {
  EXPECT_THAT(report_on(update_of("aws_db_instance", "{'backup_retention_period':7}", "{}",
                                  "'after_unknown':{'backup_retention_period':true}"))
                  .risks,
              IsEmpty());
  EXPECT_THAT(
      report_on(update_of("aws_db_instance", "{'backup_retention_period':7}", "{'backup_retention_period':3}")).risks,
      IsEmpty());
  EXPECT_THAT(report_on(update_of("aws_instance", "{'disk':[{'name':'a','encrypted':true}]}", "{'disk':[]}")).risks,
              IsEmpty());
  EXPECT_THAT(report_on(plan_of({resource("azurerm_management_lock.a", "'delete'", "{}", "null")})).risks,
              Not(IsEmpty()));
}

TEST(Access, AnOldRiskAtANewTargetIsNewAndANarrowerConditionIsNone) {
  const auto with_bucket = [](std::string_view name) {
    return std::format("{{'member':'allUsers','bucket':'{}'}}", name);
  };
  EXPECT_THAT(
      report_on(update_of("google_storage_bucket_iam_member", with_bucket("site"), with_bucket("backups"))).risks,
      Not(IsEmpty()));
  const auto with = [](std::string_view part) {
    return std::format("{{'Statement':[{{'Effect':'Allow',{}}}]}}", part);
  };
  EXPECT_THAT(report_on(update(with("'NotAction':['a','b']"), with("'NotAction':['a']"))).risks, Not(IsEmpty()));
  EXPECT_THAT(
      report_on(update(with("'Condition':{'Is':{'k':['a','b']}}"), with("'Condition':{'Is':{'k':['a']}}"))).risks,
      IsEmpty());
}

TEST(Access, TheBuiltInRulesPassTheChecksThatAUsersDo) {
  EXPECT_THAT(load_rules(built_in_rules(), "rules"), Succeeds());
}

TEST(Access, ARuleForAnAttributeCoversTheYamlInIt) {
  constexpr std::string_view kSettings = "[[review.rules]]\nid = 'a'\nreason = 'b'\npath = 'values'\nverdict = 'patch'";
  EXPECT_EQ(report_on(update(R"({'values':['a: 1\n']})", R"({'values':['a: 2\n']})"), false, kSettings).verdict,
            Verdict::kPatch);
}

}  // namespace
}  // namespace tfkeep::review
