#include "tfstate/document.h"

#include "base/base_testing.h"

namespace tfkeep::tfstate {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

constexpr std::string_view kEnvelope =
    R"({"serial":7,"lineage":"l","meta":{"key_provider.pbkdf2.k":"e30="},"encrypted_data":"AAAA","encryption_version":"v0"})";

std::string without_space(std::string text) {
  std::erase_if(text, [](char c) { return c == ' ' || c == '\n'; });
  return text;
}

TEST(Stamp, ComesFromTheStartAlone) {
  const Stamp stamp = read_stamp(R"({"version":4,"serial":18446744073709551615,"lineage":"abc","outputs":{"cut)");
  EXPECT_EQ(stamp.serial, UINT64_MAX);
  EXPECT_EQ(stamp.lineage, "abc");
  EXPECT_EQ(read_stamp(kEnvelope).serial, 7);
}

TEST(Stamp, IsFoundWhereverAnEditorPutIt) {
  const Stamp stamp = read_stamp(R"({"lineage":"a[{","outputs":{"serial":1},"serial":2})");
  EXPECT_EQ(stamp.serial, 2);
  EXPECT_EQ(stamp.lineage, "a[{");
}

TEST(Stamp, LacksWhatCannotBeInterpreted) {
  for (const char* text : {"", "junk", "[]", R"({"serial":-1,"lineage":3})", R"({"serial":18446744073709551616})"}) {
    EXPECT_FALSE(read_stamp(text).serial) << text;
    EXPECT_FALSE(read_stamp(text).lineage) << text;
  }
}

TEST(Serial, IsChangedOnlyAtTheTopAndNeverInTofusEnvelope) {
  EXPECT_EQ(with_serial(R"({"outputs":{"serial":1}, "serial" : 9 })", 10),
            R"({"outputs":{"serial":1}, "serial" : 10 })");
  EXPECT_FALSE(with_serial(kEnvelope, 10));
  EXPECT_FALSE(with_serial("{}", 10));
}

TEST(LooksLikeState, AcceptsEveryVersionAndTheEnvelope) {
  EXPECT_TRUE(looks_like_state(R"({"version":1,"modules":[]})"));
  EXPECT_TRUE(looks_like_state(R"({"version":5,"serial":1})"));
  EXPECT_TRUE(looks_like_state(kEnvelope));
}

TEST(LooksLikeState, RefusesOtherJsonAndATruncatedState) {
  for (const char* text : {"", "{}", "[4]", R"({"version":4})", R"({"tfkeep_view":1,"serial":1,"resources":[]})",
                           R"({"version":4,"serial":1,"resources":[)"}) {
    EXPECT_FALSE(looks_like_state(text)) << text;
  }
}

TEST(OutputsOnly, KeepsTheTextOfOutputsAndNothingOfResources) {
  const std::string outputs = R"({"n": {"value":123456789012345678901234567890.10,  "type":"number"}})";
  const std::string state = must(outputs_only(R"({"version":4,"serial":3,"lineage":"l","outputs":)" + outputs +
                                              R"(,"resources":[{"name":"hidden"}],"check_results":["hidden"]})"));
  EXPECT_THAT(state, HasSubstr(outputs));
  EXPECT_THAT(state, Not(HasSubstr("hidden")));
  EXPECT_TRUE(looks_like_state(state));
  EXPECT_EQ(read_stamp(state).serial, 3);
}

TEST(OutputsOnly, UpgradesTheRootModuleOfOldVersions) {
  EXPECT_EQ(without_space(must(outputs_only(R"({"version":1,"modules":[{"path":["root"],"outputs":{"a":"x"}}]})"))),
            R"({"version":4,"outputs":{"a":{"value":"x","type":"string"}},"resources":[]})");
  EXPECT_EQ(without_space(must(outputs_only(R"({"version":3,"modules":[
                {"path":["root","child"],"outputs":{"inner":{"type":"string","value":"y"}}},
                {"path":["root"],"outputs":{"m":{"sensitive":true,"type":"map","value":{"k":["v",1]}}}}]})"))),
            R"({"version":4,"outputs":{"m":{"value":{"k":["v",1]},)"
            R"("type":["object",{"k":["tuple",["string","number"]]}],"sensitive":true}},"resources":[]})");
}

TEST(OutputsOnly, FailsRatherThanServeNoOutputs) {
  EXPECT_THAT(outputs_only(kEnvelope), FailsSaying("OpenTofu has encrypted it"));
  EXPECT_THAT(outputs_only(R"({"version":5,"outputs":{}})"), FailsSaying("version 5"));
  EXPECT_THAT(outputs_only(R"({"version":4,"outputs":[1]})"), FailsWith(Code::kInvalid));
  EXPECT_THAT(outputs_only("{"), FailsWith(Code::kInvalid));
}

}  // namespace
}  // namespace tfkeep::tfstate
