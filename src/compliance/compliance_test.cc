#include "base/base_testing.h"
#include "compliance/pod_security.h"
#include "compliance/survey.h"
#include "compliance/watched_files.h"

namespace tfkeep::compliance {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

void add(Survey& survey, std::string_view kind, std::string text) {
  std::ranges::replace(text, '\'', '"');
  survey.add(*kind_called(kind), must(json::Document::parse(text)).root());
}

std::vector<std::string> details_of(const std::vector<Finding>& findings) {
  std::vector<std::string> details;
  details.reserve(findings.size());
  for (const Finding& finding : findings) details.push_back(finding.object.to_string() + ": " + finding.detail);
  return details;
}

std::string owned(std::string_view name, std::string_view owner_kind, std::string_view owner, std::string_view spec) {
  return std::format(
      "{{'metadata': {{'name': '{0}', 'namespace': 'n', 'uid': '{0}', "
      "'ownerReferences': [{{'kind': '{1}', 'name': '{2}', 'uid': '{2}'}}]}}, 'spec': {3}}}",
      name, owner_kind, owner, spec);
}

TEST(Survey, CountsPodsAsTheirWorkloadAndIgnoresOldRevisions) {
  Survey survey(Standard::kBaseline);
  add(survey, "Deployment", owned("web", "Shop", "main", "{}"));
  add(survey, "ReplicaSet", owned("web-1", "Deployment", "web", "{'template': {'spec': {'hostIPC': true}}}"));
  add(survey, "Pod", owned("web-1-a", "ReplicaSet", "web-1", "{'hostPID': true}"));
  add(survey, "Pod", owned("web-1-b", "ReplicaSet", "web-1", "{'hostPID': true}"));
  EXPECT_THAT(details_of(survey.findings({})), ElementsAre("Deployment/n/web: the pod sets hostPID"));
  ASSERT_EQ(survey.inventory().size(), 1);
  EXPECT_EQ(survey.inventory()[0].owner.to_string(), "Shop/n/main");
}

TEST(Survey, ALabelAloneDoesNotMakeARoleBuiltIn) {
  Survey survey(Standard::kBaseline);
  for (const std::string name : {"system:own", "mine"}) {
    add(survey, "ClusterRole",
        "{'metadata': {'name': '" + name +
            "', 'labels': {'kubernetes.io/bootstrapping': 'rbac-defaults'}}, 'rules': [{'verbs': ['*']}]}");
  }
  EXPECT_THAT(details_of(survey.findings({})), ElementsAre("ClusterRole/mine: a rule has * for verbs"));
}

TEST(PodSecurity, ValuesOfTheWrongKindAreAbsent) {
  const std::string text = R"({"metadata": 1, "spec": {"volumes": [1, null], "securityContext": [], "containers": 2}})";
  EXPECT_THAT(check_pod(must(json::Document::parse(text)).root()), IsEmpty());
}

TEST(PodSecurity, AUserNamespaceExcusesRootAndAnUnmaskedProcFromRelease35On) {
  const auto broken = [](std::string_view host_users, std::uint64_t minor) {
    const std::string text = std::format(R"({{"spec": {{"hostUsers": {}, "os": {{"name": "windows"}},
        "containers": [{{"securityContext": {{"runAsUser": 0, "procMount": "Unmasked"}}}}]}}}})",
                                         host_users);
    return check_pod(must(json::Document::parse(text)).root(), minor) | std::views::transform(&Violation::check) |
           std::ranges::to<std::vector>();
  };
  const auto is_strict = ElementsAre("pod.run-as-user", "pod.proc-mount", "pod.run-as-non-root");
  EXPECT_THAT(broken("false", 34), is_strict);
  EXPECT_THAT(broken("true", 35), is_strict);
  EXPECT_THAT(broken("false", 35), ElementsAre("pod.proc-mount-default"));
}

TEST(Findings, AnIdIsFixedAndAnExemptionKeepsItsReason) {
  Findings findings;
  findings.add("pod.privileged", {"Deployment", "shop", "web"}, "one");
  const std::vector<Exemption> exemptions = {{"rbac.*", "*", "*", "no"}, {"pod.*", "deployment/shop/*", "*", "yes"}};
  EXPECT_EQ(findings.list(exemptions)[0].exemption, "yes");
  EXPECT_EQ(findings.list()[0].id, "c5d59ecc18b5");
}

TEST(Kinds, AreFoundByEverySpellingOfTheirResourceType) {
  EXPECT_EQ(kind_of_resource_type("kubernetes_daemonset"), kind_called("DaemonSet"));
  EXPECT_EQ(kind_of_resource_type("kubernetes_daemon_set_v1"), kind_called("DaemonSet"));
  EXPECT_EQ(kind_of_resource_type("kubernetes_service_account"), nullptr);
}

TEST(WatchedFiles, ChangesAreFoundAndAChangeOfTheListIsNotOne) {
  FileDigests baseline = {{"/a", "1"}, {"/d", "folder"}, {"/d/x", "1"}, {"/old", "1"}, {"/z", "absent"}};
  const FileDigests now = {{"/a", "2"}, {"/d", "folder"}, {"/d/y", "1"}, {"/e", "folder"}, {"/e/x", "1"}, {"/z", "1"}};
  for (int round = 0; round < 2; ++round) {
    Findings findings;
    compare_files(baseline, now, {"Node", "", "n"}, findings);
    EXPECT_THAT(details_of(findings.list()), ElementsAre("Node/n: /a has changed", "Node/n: /d/x is gone",
                                                         "Node/n: /d/y is new", "Node/n: /z is new"));
  }
}

}  // namespace
}  // namespace tfkeep::compliance
