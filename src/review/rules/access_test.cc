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
constexpr std::string_view kTwoBlocks =
    "{'source_ranges':['0.0.0.0/0'],'allow':[{'protocol':'tcp','ports':[@]},{'protocol':'udp','ports':['53']}]}";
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
    {"open-ingress", "google_compute_firewall", kTwoBlocks, "'443'", ""},
    {"open-ingress", "google_compute_firewall", kTwoBlocks, "'443'", "'443','53'"},
    {"open-ingress", "google_compute_firewall", kTwoBlocks, "'443','445-446'", "'400-500'"},
    {"open-ingress", "google_compute_firewall", "{'source_ranges':['0.0.0.0/0'],'allow':[{@}]}",
     "'protocol':'tcp','ports':['22']", "'protocol':'all','ports':[]"},
    {"open-ingress", "google_compute_firewall", "{'source_ranges':['0.0.0.0/0'],'target_tags':[@]}", "'web'", ""},
    {"open-ingress", "google_compute_network_firewall_policy_rule",
     "{'action':'allow','direction':'INGRESS','match':[{'src_ip_ranges':['0.0.0.0/0'],'layer4_configs':["
     "{'ip_protocol':'tcp','ports':[@]},{'ip_protocol':'udp','ports':['53']}]}]}",
     "'443'", ""},
    {"open-ingress", "aws_security_group_rule", "{'cidr_blocks':['0.0.0.0/0'],@}",
     "'protocol':'tcp','from_port':443,'to_port':443", "'protocol':'-1','from_port':0,'to_port':0"},
    {"open-ingress", "aws_security_group_rule",
     "{'cidr_blocks':['0.0.0.0/0'],'protocol':'tcp','from_port':0,'to_port':@}", "0", "22"},
    {"open-ingress", "aws_vpc_security_group_ingress_rule", "{'cidr_ipv4':'0.0.0.0/0',@}",
     "'ip_protocol':'6','from_port':443,'to_port':443", "'ip_protocol':'tcp','from_port':0,'to_port':65535"},
    {"open-ingress", "azurerm_network_security_rule", "{'source_address_prefix':'*',@}",
     "'protocol':'Tcp','destination_port_ranges':['80','443']", "'protocol':'*','destination_port_range':'*'"},
    {"open-ingress", "azurerm_network_security_rule",
     "{'source_address_prefix':'*','protocol':'*','destination_port_range':@}", "'443'", "'1-1000'"},
    {"iam-wildcard", "thing", "{'Statement':[{'Effect':'Allow','Resource':'a','Action':@}]}", "'s3:Get*'", "'s3:*'"},
    {"iam-wildcard", "thing", "{'Statement':[{'Effect':'Allow','Action':'s3:*','Resource':@}]}", "'b/one'", "'b/*'"},
    {"iam-wildcard", "kubernetes_cluster_role", "{'rule':[{'verbs':['*'],'resource_names':[@]}]}", "'a'", ""},
    {"owner-role", "aws_iam_policy_attachment",
     "{'policy_arn':'arn:aws:iam::aws:policy/AdministratorAccess','users':['a'],'roles':[@]}", "", "'b'"},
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

TEST(Access, AWiderGrantThatHadAConditionOrThatStaysCoversNothing) {
  const auto policy = [](std::string_view statements) { return std::format("{{'Statement':[{}]}}", statements); };
  const std::string guarded = "{'Sid':'a','Effect':'Allow','Action':'*','Condition':{'Bool':{'mfa':'true'}}}";
  const std::string narrower = "{'Sid':'b','Effect':'Allow','Action':'s3:*'}";
  EXPECT_THAT(report_on(update(policy(guarded), policy(narrower))).risks, Not(IsEmpty()));
  const std::string wide = "{'Sid':'a','Effect':'Allow','Action':'*'}";
  EXPECT_THAT(report_on(update(policy(wide), policy(narrower))).risks, IsEmpty());
  EXPECT_THAT(report_on(update(policy(wide), policy(wide + "," + narrower))).risks, Not(IsEmpty()));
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
