// What every key must do. With TFKEEP_TEST_KEY set to a spec, the suite runs on that key alone.
#include "base/base_testing.h"
#include "crypto/age_key.h"
#include "crypto/encoding.h"
#include "keys/keychain.h"

namespace tfkeep::keys {
namespace {

using testing::HasSubstr;
using testing::Not;

class KeyContract : public testing::TestWithParam<std::string> {
 protected:
  // A new process's view of the key.
  Key& reopen() {
    Environment environment = Environment::of_this_process();
    environment.set("TFKEEP_AGE_KEY", std::string(age.to_secret().expose()));
    environment.set("TFKEEP_PASSPHRASE", "a passphrase");
    const std::string spec =
        environment.get("TFKEEP_TEST_KEY").value_or(GetParam() == "age" ? age.recipient().to_string() : GetParam());
    keychains.emplace_back(environment, console, net::Transport{net::make_client(environment), &system_clock()});
    keychains.back().note_configured({&spec, 1});
    return *must(keychains.back().find(must(canonical_spec(spec))));
  }

  FakeConsole console;
  std::deque<Keychain> keychains;
  crypto::Identity age = crypto::Identity::generate();
  Secret identity = crypto::Identity::generate().to_secret();
  std::string name = "envs/prod é";
  std::string wrapped = must(reopen().wrap(identity, name));
};

std::vector<std::string> kinds() {
  if (Environment::of_this_process().get("TFKEEP_TEST_KEY")) return {"configured"};
  return {"age", "passphrase"};
}
INSTANTIATE_TEST_SUITE_P(, KeyContract, testing::ValuesIn(kinds()), [](const auto& test) { return test.param; });

TEST_P(KeyContract, AnotherProcessUnwrapsWhatLooksLikeNoise) {
  EXPECT_EQ(must(reopen().unwrap(wrapped, name)).expose(), identity.expose());
  EXPECT_THAT(wrapped, Not(HasSubstr(identity.expose())));
  EXPECT_THAT(wrapped, Not(HasSubstr(crypto::to_base64_unpadded(identity.expose()).substr(0, 40))));
  EXPECT_NE(must(reopen().wrap(identity, name)), wrapped);
}

TEST_P(KeyContract, ADamagedWrapIsAnErrorAndNeverAnotherIdentity) {
  std::string changed = wrapped;
  char& victim = changed[changed.size() - 10];
  victim = victim == 'A' ? 'B' : 'A';
  for (const std::string& damaged : {changed, std::string("not a wrap")}) EXPECT_FALSE(reopen().unwrap(damaged, name));
}

TEST_P(KeyContract, AServiceOpensAWrapOnlyForItsOwnState) {
  EXPECT_EQ(failed_with(reopen().unwrap(wrapped, "another"), Code::kWrongKey), GetParam() == "configured");
}

}  // namespace
}  // namespace tfkeep::keys
