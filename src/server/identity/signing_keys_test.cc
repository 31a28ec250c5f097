#include "server/identity/signing_keys.h"

#include "server/web/services_testing.h"

namespace tfkeep::server {
namespace {

using testing::ElementsAre;

class KeysOfIdentity : public ServerTest {
 protected:
  std::vector<std::string> statuses_after(Duration time, bool needs_export) {
    clock.sleep(time);
    must(keys.rotate_if_due(needs_export));
    return must(keys.list()) | std::views::transform(&SigningKey::status) | std::ranges::to<std::vector>();
  }

  SigningKeys keys{storage.encrypted_lists, services.audit, clock};
  std::vector<SigningKey> first = must(keys.list());
};

TEST_F(KeysOfIdentity, RotateOnScheduleToOneThatWasPublishedAndForgetTheOldOnesSecret) {
  EXPECT_THAT(statuses_after(SigningKeys::kPeriod, false), ElementsAre("current", "next"));
  EXPECT_THAT(statuses_after(1s, false), ElementsAre("retired", "current", "next"));
  EXPECT_EQ(must(keys.list())[0].private_key, "");
  EXPECT_EQ(must(keys.list())[1].id, first[1].id);
  EXPECT_THAT(statuses_after(SigningKeys::kRetiredKept + 1s, false), ElementsAre("current", "next"));
}

TEST_F(KeysOfIdentity, ThatAreHostedElsewhereWaitForTheirExport) {
  EXPECT_THAT(statuses_after(2 * SigningKeys::kPeriod, true), ElementsAre("current", "next"));
  must(keys.export_all({}));
  EXPECT_THAT(statuses_after(1s, true), ElementsAre("retired", "current", "next"));
}

}  // namespace
}  // namespace tfkeep::server
