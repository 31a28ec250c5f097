#include "base/base_testing.h"
#include "review/review_testing.h"

namespace tfkeep::review {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr std::string_view kBaselineOnly = "[review]\ndisable = ['pod-restricted']";

std::string pod_with(std::string_view spec) { return std::format("{{'spec': [{{{}}}]}}", spec); }

Report on_pod(std::string_view before, std::string_view after, std::string_view more = {},
              std::string_view settings = kBaselineOnly) {
  return report_on(plan_of({resource("kubernetes_pod_v1.a", "'update'", pod_with(before), pod_with(after), more)}),
                   false, settings);
}

TEST(PodViolations, OnlyThoseThatThePlanAddsAreReported) {
  EXPECT_THAT(listed(on_pod("'host_pid': true", "'host_pid': true, 'hostname': 'b'").violations), IsEmpty());
  const Report report = on_pod("'host_pid': true", "'host_pid': true, 'host_ipc': true");
  ASSERT_THAT(listed(report.violations), ElementsAre("pod.host-namespaces "));
  EXPECT_EQ(report.violations[0].reason, "breaks the baseline Pod Security Standard: the pod sets hostIPC");
}

TEST(PodViolations, ASecretPathIsNotQuoted) {
  const Report report = on_pod("", "'volume': [{'name': 'v', 'host_path': [{'path': '/x1'}], 'nfs': []}]",
                               "'after_sensitive': {'spec': [{'volume': [{'host_path': [{'path': true}]}]}]}");
  EXPECT_THAT(listed(report.violations), ElementsAre("pod.host-path "));
  EXPECT_THAT(all_formats(report), Not(HasSubstr("/x1")));
}

TEST(PodViolations, AnUnknownSettingIsNotTakenForAMissingOne) {
  const std::string_view container = "'container': [{'name': 'c', 'security_context': [{}]}]";
  EXPECT_THAT(on_pod("", container, "", "").violations, Not(IsEmpty()));
  const std::string_view unknown =
      "'after_unknown': {'spec': [{'container': [{'security_context': [{'capabilities': true}]}]}]}";
  EXPECT_THAT(on_pod("", container, unknown, "").violations, IsEmpty());
}

}  // namespace
}  // namespace tfkeep::review
