// Views, the inventory and diffs: everything that shows the inside of a state.

#include <format>
#include <set>

#include "base/base_testing.h"
#include "base/text.h"
#include "crypto/digest.h"
#include "crypto/encoding.h"
#include "json/reader.h"
#include "review/state_diff.h"
#include "tfstate/document.h"
#include "tfstate/inventory.h"
#include "tfstate/view.h"

namespace tfkeep::tfstate {

// NOLINTBEGIN(misc-use-anonymous-namespace): gtest finds this only in its argument's own namespace.
static void PrintTo(const SecretLocation& at, std::ostream* out) {
  *out << at.address << " " << at.path << ": " << at.reason;
}
// NOLINTEND(misc-use-anonymous-namespace)

namespace {

using review::diff_states;
using review::ObjectChange;
using review::ValueChange;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using enum review::ChangeKind;

constexpr const char* kHiddenJson = R"j("(sealed)")j";
constexpr std::string_view kTofuEnvelope =
    R"({"serial":1,"lineage":"l","encrypted_data":"AAAA","encryption_version":"v0"})";

// A state whose one resource, TYPE.a, has `instances`.
std::string with_instances(std::string_view instances, std::string_view type = "x", std::string_view outputs = "{}") {
  return std::format(R"({{"version":4,"serial":1,"outputs":{},"resources":[)"
                     R"({{"mode":"managed","type":"{}","name":"a","instances":[{}]}}]}})",
                     outputs, type, instances);
}

std::string with_attributes(std::string_view attributes, std::string_view labels = "") {
  return with_instances(std::format(R"({{"attributes":{},"sensitive_attributes":[{}]}})", attributes, labels));
}

// `key` is JSON: an index or map key below `attribute`.
std::string label(std::string_view attribute, std::string_view key = "") {
  const std::string second = std::format(R"(,{{"type":"index","value":{{"value":{},"type":"string"}}}})", key);
  return std::format(R"([{{"type":"get_attr","value":"{}"}}{}])", attribute, key.empty() ? "" : second);
}

// On one line, with # for "(sealed)".
std::string view(std::string_view state, ViewMode mode) {
  std::string text = render_view(state, mode, 1);
  EXPECT_THAT(json::Document::parse(text), Succeeds());
  std::string line;
  for (const std::string_view piece : lines(text)) line += piece;
  for (const auto& [from, to] : {std::pair<std::string, std::string>{"\": ", "\":"}, {kHiddenJson, "#"}}) {
    for (std::size_t at = 0; (at = line.find(from, at)) != std::string::npos;) line.replace(at, from.size(), to);
  }
  return line;
}
std::string outline(std::string_view state) { return view(state, ViewMode::kOutline); }
std::string redacted(std::string_view state) { return view(state, ViewMode::kRedacted); }

std::size_t readable_values(json::Value value) {
  if (!value.is_container()) return value.raw() == kHiddenJson || value.key().starts_with("tfkeep_") ? 0 : 1;
  std::size_t count = 0;
  for (const json::Value child : value) count += readable_values(child);
  return count;
}

std::size_t readable_values(std::string_view text) {
  const json::Document document = must(json::Document::parse(text));
  return readable_values(document.root());
}

std::vector<ValueChange> changes(const std::string& before, const std::string& after) {
  const std::vector<ObjectChange> objects = must(diff_states(before, after));
  EXPECT_EQ(objects.size(), 1);
  return objects.empty() ? std::vector<ValueChange>() : objects.front().values;
}

TEST(View, NamesItselfAndIsNotAState) {
  const std::string text =
      render_view(R"({"version":4,"Version":4,"tfkeep_version":9,"serial":2})", ViewMode::kRedacted, 7);
  EXPECT_EQ(
      text,
      "{\n  \"tfkeep_view\": 1,\n  \"tfkeep_mode\": \"redacted\",\n  \"tfkeep_version\": 7,\n  \"serial\": 2\n}\n");
  EXPECT_FALSE(looks_like_state(text));
  EXPECT_THAT(*read_view_heading(text), FieldsAre(ViewMode::kRedacted, 7));
  EXPECT_FALSE(read_view_heading(with_attributes("{}")));
  EXPECT_EQ(parse_view_mode("Outline"), ViewMode::kOutline);
  EXPECT_FALSE(parse_view_mode("all"));
}

TEST(View, OfWhatCannotBeInterpretedIsOnlyAHeading) {
  for (const std::string_view state :
       {kTofuEnvelope, {""}, {"[1]"}, {R"({"version":5,"a":1})"}, {R"({"version":4,"a)"}}) {
    EXPECT_EQ(redacted(state), R"({"tfkeep_view":1,"tfkeep_mode":"redacted","tfkeep_version":1})");
  }
}

TEST(Outline, ShowsNamesAndHarmlessValuesOnly) {
  EXPECT_THAT(outline(with_attributes(R"({"on":true,"none":null,"port":443,"big":123456,"text":"word",
                  "vpc":"vpc-0a1b2c3d","rule":[{"cidr_blocks":["10.0.0.0/8"],"note":"word"}]})")),
              AllOf(HasSubstr(R"("mode":"managed","type":"x","name":"a")"),
                    HasSubstr(R"({"on":true,"none":null,"port":443,"big":#,"text":#,"vpc":"vpc-0a1b2c3d",)"
                              R"("rule":[{"cidr_blocks":["10.0.0.0/8"],"note":#}]})")));
}

TEST(Outline, HidesAHarmlessLookingValueThatIsOrHoldsASecret) {
  EXPECT_THAT(outline(with_attributes(R"({"a":"hunter2","arn":"arn:aws:s3:::x-hunter2","pin":4711,"port":4711,
                  "script":"TOKEN=sesame","role":"arn:aws:iam::1:role/sesame"})",
                                      label("a"))),
              HasSubstr(R"({"a":#,"arn":#,"pin":#,"port":#,"script":#,"role":#})"));
}

TEST(Outline, TreatsMapKeysAsValuesAndKeepsThemDistinct) {
  EXPECT_THAT(
      outline(with_attributes(R"({"tags":{"alpha":1,"eu-west-1":2,"beta":[{"gamma":3}]},"l":[{"9f3a7c1e5b":4}]})")),
      HasSubstr(R"j({"tags":{"(sealed 1)":1,"eu-west-1":2,"(sealed 3)":[{"(sealed 1)":3}]},"l":[{"(sealed 1)":4}]})j"));
}

// CANARY stands wherever a user's key or value can.
constexpr std::string_view kEverywhere = R"({"version":4,"CANARY":"CANARY",
  "outputs":{"o":{"value":{"CANARY":"CANARY"},"type":["object",{"CANARY":"string"}],"deprecated":"CANARY"},"bare":"CANARY"},
  "resources":["CANARY",{"module":"module.provider[\"CANARY\"].module.m[\"a\\\"CANARY\"]","mode":"managed","type":"x",
    "name":"provider","provider":"provider[\"example.com/a/x\"].alias[\"CANARY\"]","CANARY":1,"instances":[
    {"index_key":"CANARY","attributes":{"s":"CANARY","m":{"CANARY":1},
       "d":{"value":[{"CANARY":1}],"type":["tuple",[["object",{"CANARY":"number"}]]]}},
     "sensitive_attributes":[[{"type":"get_attr","value":"s"}],
       [{"type":"get_attr","value":"m"},{"type":"index","value":{"value":"CANARY","type":"string"}}],
       [{"type":"get_attr","value":"d"},{"type":"index","value":{"value":0,"type":"number"}},
        {"type":"get_attr","value":"CANARY"}]],
     "identity":{"id":"CANARY"},"private":"CANARY","dependencies":["module.m[\"CANARY\"].x.provider[\"CANARY\"]"]},
    {"attributes_flat":{"id":"CANARY","tags.CANARY":"1","a.0.m.CANARY.b":"1"},"status":{"CANARY":"CANARY"}}]}],
  "check_results":[{"config_addr":"x.a","objects":[{"object_addr":"x.a[\"CANARY\"]","failure_messages":["CANARY"]}]}],
  "modules":[{"path":["root"],"outputs":{"o":"CANARY"},"resources":{"x.a":{"type":"x",
    "primary":{"id":"CANARY","attributes":{"tags.CANARY":"CANARY"},"meta":{"CANARY":"CANARY"}},"deposed":[{"id":"CANARY"}]}}}]})";

TEST(Outline, HidesAnUnknownSecretWhereverItCanOccur) {
  std::string state(kEverywhere);
  state.replace(state.find("sensitive_attributes"), 0, "no_");  // Labels become unknown data.
  EXPECT_THAT(outline(state), Not(HasSubstr("CANARY")));
  EXPECT_THAT(redacted(state), HasSubstr("CANARY"));
  EXPECT_THAT(outline(kEverywhere),
              AllOf(Not(HasSubstr("CANARY")), HasSubstr(R"(provider[\"example.com/a/x\"].alias[)")));
}

TEST(Redacted, HidesAKnownSecretWhereverItCanOccur) { EXPECT_THAT(redacted(kEverywhere), Not(HasSubstr("CANARY"))); }

TEST(Redacted, KeepsEverythingElseAsWritten) {
  constexpr std::string_view kAttributes = R"({"n":123456789012345678901234567890.10,"a":"\u003c","a":{"b c":[]}})";
  EXPECT_THAT(redacted(with_attributes(kAttributes)), HasSubstr(std::string(kAttributes)));
}

TEST(Redacted, FollowsLabelsIntoListsMapsAndDynamicValues) {
  const std::string labels = std::format("{},{},{},{},{}", label("l", "1"), label("m", R"("k")"), label("d", R"("k")"),
                                         label("whole"), label("unset"));
  EXPECT_THAT(redacted(with_attributes(R"({"l":[true,true],"m":{"j":true,"k":true},"whole":{"k":true},"unset":null,
                  "d":{"value":{"j":true,"k":true},"type":["map","bool"]}})",
                                       labels)),
              HasSubstr(R"({"l":[true,#],"m":{"j":true,"k":#},"whole":#,"unset":null,)"
                        R"("d":{"value":{"j":true,"k":#},"type":["map","bool"]}})"));
}

TEST(Redacted, HidesMoreWhenALabelIsUnclear) {
  const std::string labels =
      std::format("{},{},{}", label("set", R"({"a":true})"), label("words", R"("w")"), label("pair", R"("value")"));
  EXPECT_THAT(redacted(with_attributes(
                  R"({"set":[{"a":true}],"words":["w"],"pair":{"type":"string","value":{"a":true}}})", labels)),
              HasSubstr(R"({"set":#,"words":#,"pair":{"type":"string","value":#}})"));
}

TEST(Redacted, HidesWhatAProviderMirrorsEvenIfItCannotBeTraced) {
  EXPECT_THAT(redacted(with_attributes(R"({"input":{"value":{"word":true},"type":["object",{"word":"bool"}]},
                  "output":{"value":{"word":true},"type":["object",{"word":"bool"}]}})",
                                       label("input"))),
              Not(HasSubstr("word")));
}

TEST(Redacted, HidesTheKeysInASensitiveOutputsType) {
  EXPECT_THAT(redacted(with_instances(
                  "", "x", R"({"o":{"value":{"word":1},"type":["object",{"word":"number"}],"sensitive":true}})")),
              HasSubstr(R"j("o":{"value":#,"type":["object",{"(sealed 1)":"number"}],"sensitive":true})j"));
}

TEST(Redacted, HidesWhatTheProviderDeclaresInEveryVersion) {
  EXPECT_THAT(redacted(with_instances(R"({"attributes":{"name":"n","value":"v"}})", "aws_ssm_parameter")),
              HasSubstr(R"({"name":"n","value":#})"));
  EXPECT_THAT(
      redacted(with_instances(R"({"attributes":{"master_auth":[{"client_key":true}]}})", "google_container_cluster")),
      HasSubstr(R"([{"client_key":#}])"));
  EXPECT_THAT(redacted(R"({"version":3,"modules":[{"path":["root"],"resources":{"kubernetes_secret.a":{
                  "type":"kubernetes_secret","primary":{"id":"i","attributes":{"data.%":"1","data.k":"v","id":"i"}}}}}]})"),
              HasSubstr(R"({"data.%":"1","data.k":#,"id":"i"})"));
}

TEST(Redacted, HidesWhatIsNamedLikeASecret) {
  EXPECT_THAT(redacted(with_attributes(R"({"admin_password":"one","http_tokens":"required",
                  "env":[{"name":"API_TOKEN","value":"two"},{"name":"HOST","value":"three"}]})")),
              HasSubstr(R"({"admin_password":#,"http_tokens":"required",)"
                        R"("env":[{"name":"API_TOKEN","value":#},{"name":"HOST","value":"three"}]})"));
  EXPECT_THAT(
      redacted(R"({"version":1,"backend":{"config":{"secret_key":"one"}},"modules":[{"outputs":{"token":"two"}}]})"),
      AllOf(HasSubstr(R"("secret_key":#)"), HasSubstr(R"("token":#)")));
}

TEST(Redacted, HidesARandomStringOnlyIfItsResourceIsNamedLikeASecret) {
  std::string state = with_instances(R"({"attributes":{"length":3,"result":"xyz"}})", "random_string");
  EXPECT_THAT(redacted(state), HasSubstr("xyz"));
  state.replace(state.find(R"("a")"), 3, R"("api_token")");
  EXPECT_THAT(redacted(state), HasSubstr(R"({"length":3,"result":#})"));
}

TEST(Redacted, HidesEveryDuplicateOfALabelledKey) {
  EXPECT_THAT(redacted(with_instances(std::format(
                  R"({{"attributes":{{"a":true,"a":true}},"attributes":{{"a":true}},"sensitive_attributes":[{}]}})",
                  label("a")))),
              Not(HasSubstr("true")));
}

TEST(Redacted, KeepsAKeyThatImitatesAHiddenOneDistinct) {
  EXPECT_THAT(redacted(with_attributes(R"j({"s":"hunter2","m":{"hunter2":1,"(sealed 1)":2}})j", label("s"))),
              HasSubstr(R"j("m":{"(sealed 1)":1,"(sealed 2)":2})j"));
}

TEST(Redacted, LeavesMostOfRealStatesReadable) {
  const std::optional<Path> folder = corpus("states");
  if (!folder) GTEST_SKIP() << kNoCorpus;
  std::size_t total = 0;
  std::size_t readable = 0;
  for (const Path& file : must(list_directory(*folder))) {
    const std::string state = must(read_file(*folder / file));
    const std::size_t shown = readable_values(render_view(state, ViewMode::kRedacted, 1));
    EXPECT_LE(readable_values(render_view(state, ViewMode::kOutline, 1)), shown) << file;
    EXPECT_THAT(must(diff_states(state, state)), IsEmpty()) << file;
    EXPECT_TRUE(looks_like_state(must(outputs_only(state)))) << file;
    total += readable_values(state);
    readable += shown;
  }
  ASSERT_GT(total, 0);
  EXPECT_GE(readable * 100, total * 85);
}

TEST(Readable, StatesMayBeNestedToTheLimit) {
  const auto nested = [](std::string_view leaf, std::string_view opening, std::string_view closing) {
    std::string text(leaf);
    for (std::size_t depth = 6; depth < json::kMaxDepth; ++depth) text = std::format("{}{}{}", opening, text, closing);
    return with_attributes(std::format(R"({{"s":"hunter2","d":{}}})", text), label("s"));
  };
  for (const auto& [opening, closing] :
       {std::pair{"[", "]"}, {R"({"k":)", "}"}, {R"({"type":"dynamic","value":)", "}"}}) {
    const std::string state = nested(R"("hunter2")", opening, closing);
    EXPECT_THAT(render_view(state, ViewMode::kOutline, 1), AllOf(HasSubstr(R"("d")"), Not(HasSubstr("hunter2"))));
    EXPECT_EQ(must(list_secrets(state)).size(), 2);
    EXPECT_EQ(changes(state, nested("1", opening, closing)).size(), 1);
  }
}

TEST(Inventory, SaysWhereEachSecretIsAndWhy) {
  const std::string instance =
      std::format(R"({{"index_key":0,"attributes":{{"m":{{"a b":["x hunter2"]}},"s":"hunter2","sum":"{}","token":"t",)"
                  R"("url":"db://u:p@h"}},"sensitive_attributes":[{}],"private":"e30="}},{{"private":"bnVsbA=="}})",
                  crypto::to_hex(crypto::sha1("hunter2")), label("s"));
  EXPECT_THAT(must(list_secrets(with_instances(instance, "x", R"({"o":{"value":[1,2],"sensitive":true}})"))),
              ElementsAre(FieldsAre("output.o", "", "marked sensitive"),
                          FieldsAre("x.a[0]", R"(m["a b"][0])", "contains a copy of a secret"),
                          FieldsAre("x.a[0]", "s", "marked sensitive"),
                          FieldsAre("x.a[0]", "sum", "contains an unsalted hash of a secret"),
                          FieldsAre("x.a[0]", "token", "named like a secret"),
                          FieldsAre("x.a[0]", "url", HasSubstr("shaped like")),
                          FieldsAre("x.a[0]", "(private)", "the provider's private data")));
}

TEST(Inventory, NeverHoldsASecret) {
  std::set<std::string> addresses;
  for (const auto& [address, path, reason] : must(list_secrets(kEverywhere))) {
    EXPECT_THAT(std::format("{} {} {}", address, path, reason), Not(HasSubstr("CANARY")));
    addresses.insert(address);
  }
  EXPECT_TRUE(addresses.contains("check_results"));
  EXPECT_TRUE(addresses.contains("x.a (deposed 0)"));
  EXPECT_THAT(list_secrets(kTofuEnvelope), FailsWith(Code::kInvalid));
}

auto changes_to(review::ChangeKind kind, const std::string& path, const std::optional<std::string>& before,
                const std::optional<std::string>& after) {
  return FieldsAre(kind, path, before, after, testing::_, testing::_, testing::_);
}

auto is_object(review::ChangeKind kind, const std::string& address, const auto& values) {
  return FieldsAre(kind, address, values, 0, "");
}

TEST(Diff, ReportsEachValueThatDiffers) {
  EXPECT_THAT(changes(with_attributes(R"({"gone":{"a": 1},"l":[1,2,3],"m":{"k":"a"},"n":100000000000000000000001})"),
                      with_attributes(R"({"l":[1,9,2,3],"m":{"k":"b"},"n":100000000000000000000002,"new":null})")),
              ElementsAre(changes_to(kRemove, "gone", R"({"a":1})", std::nullopt),
                          changes_to(kAdd, "l[1]", std::nullopt, "9"), changes_to(kChange, "m.k", R"("a")", R"("b")"),
                          changes_to(kChange, "n", "100000000000000000000001", "100000000000000000000002"),
                          changes_to(kAdd, "new", std::nullopt, "null")));
}

TEST(Diff, ComparesAsAReviewDoes) {
  const auto group = [](std::initializer_list<int> ports) {
    std::vector<std::string> rules;
    for (const int port : ports)
      rules.push_back(std::format(R"({{"from_port":{0},"to_port":{0},"protocol":"tcp"}})", port));
    return with_instances(std::format(R"({{"attributes":{{"ingress":[{}]}}}})", join(rules, ",")),
                          "aws_security_group");
  };
  const std::vector<ValueChange> ports = changes(group({22, 80, 443, 5432}), group({8080, 443, 80, 5432}));
  ASSERT_EQ(ports.size(), 2);
  EXPECT_THAT(ports[0],
              FieldsAre(kRemove, "ingress[0]", testing::_, std::nullopt, "ingress[from_port=22]", IsEmpty(), ""));
  EXPECT_EQ(ports[1].label, "ingress[from_port=8080]");

  const std::string one = with_attributes(R"({"policy":"{\"Statement\":[{\"Action\":\"a\"}]}"})");
  const std::string many = with_attributes(R"({"policy":"{\"Statement\":[{\"Action\":[\"a\"]}]}"})");
  EXPECT_THAT(must(diff_states(one, many)), ElementsAre(FieldsAre(kChange, "x.a", IsEmpty(), 1, "")));
  EXPECT_THAT(must(diff_states(one, many, /*exact=*/true)).at(0).values,
              ElementsAre(changes_to(kChange, "policy.Statement[0].Action", R"("a")", R"(["a"])")));
}

TEST(Diff, AReorderedListIsOneChangeOfTheWhole) {
  EXPECT_THAT(changes(with_attributes(R"({"l":["a","b","c"]})"), with_attributes(R"({"l":["b","c","a"]})")),
              ElementsAre(FieldsAre(kChange, "l", R"(["a","b","c"])", R"(["b","c","a"])", "l[2]", IsEmpty(),
                                    R"("a" moved from position 0 to 2)")));
}

TEST(Diff, ShowsAScriptAroundItsSecret) {
  EXPECT_THAT(changes(with_attributes(R"({"s":"start a\nTOKEN=hunter22\n"})"),
                      with_attributes(R"({"s":"start b\nTOKEN=hunter22\n"})"))
                  .at(0)
                  .lines,
              ElementsAre("-start a", "+start b", " TOKEN=(sealed)"));
}

TEST(Redacted, HidesTheDataOfAKubernetesSecretWhereverItIs) {
  for (const std::string_view manifest : {
           R"({"value":{"kind":"Secret","data":{"dsn":"CANARY"}},"type":"dynamic"})",
           R"("{\"kind\":\"Secret\",\"stringData\":{\"dsn\":\"CANARY\"}}")",
           R"("kind: ConfigMap\n---\nkind: Secret\nstringData:\n  dsn: CANARY\n")",
           R"("extra:\n- |\n  kind: Secret\n  data:\n    dsn: CANARY\n")",
           R"("#!/bin/sh\nkubectl apply -f - <<EOF\nkind: Secret\ndata:\n  dsn: CANARY\nEOF\n")",
       }) {
    std::string state = with_attributes(std::format(R"({{"m":{}}})", manifest));
    EXPECT_THAT(redacted(state), Not(HasSubstr("CANARY"))) << manifest;
    const ValueChange added = changes(with_attributes("{}"), state).at(0);
    EXPECT_THAT(*added.after + join(added.lines, ""), Not(HasSubstr("CANARY"))) << manifest;
    EXPECT_THAT(redacted(state.replace(state.find("Secret"), 6, "Config")), HasSubstr("CANARY")) << manifest;
  }
}

TEST(Diff, IgnoresSpellingAndOrder) {
  EXPECT_THAT(
      must(diff_states(with_attributes(R"({"a":"\u003c","b":[ 1 ]})"), with_attributes(R"({"b":[1],"a":"<"})"))),
      IsEmpty());
}

TEST(Diff, ReportsAChangedSecretWithoutEitherValue) {
  EXPECT_THAT(changes(with_attributes(R"({"s":"hunter2","t":"same"})", label("s") + "," + label("t")),
                      with_attributes(R"({"s":"sesame","t":"same","u":["was hunter2",1]})")),
              ElementsAre(changes_to(kChange, "s", kHiddenJson, kHiddenJson),
                          changes_to(kAdd, "u", std::nullopt, R"j(["was (sealed)",1])j")));
}

TEST(Diff, PairsInstancesAndOutputsByAddress) {
  const std::string before = with_instances(R"({"index_key":"p","attributes":{"a":1,"b":null}},{"index_key":"q"})");
  const std::string after = with_instances(R"({"index_key":"q","status":"tainted"},{"index_key":"q","deposed":"00ff"})",
                                           "x", R"({"o":{"value":2}})");
  EXPECT_THAT(must(diff_states(before, after)),
              ElementsAre(is_object(kAdd, "output.o", ElementsAre(changes_to(kAdd, "", std::nullopt, "2"))),
                          is_object(kRemove, R"(x.a["p"])", ElementsAre(changes_to(kRemove, "a", "1", std::nullopt))),
                          is_object(kChange, R"(x.a["q"])",
                                    ElementsAre(changes_to(kChange, "(status)", R"("ready")", R"("tainted")"))),
                          is_object(kAdd, R"(x.a["q"] (deposed 00ff))", IsEmpty())));
}

TEST(Diff, PairsAnOldInstanceWithItsUpgrade) {
  EXPECT_THAT(changes(R"({"version":3,"modules":[{"path":["root"],"resources":{"x.a.0":{"type":"x",
                          "primary":{"id":"i","attributes":{"id":"i"}}}}}]})",
                      with_instances(R"({"index_key":0,"attributes":{"id":"j"}})")),
              ElementsAre(changes_to(kChange, "id", R"("i")", R"("j")")));
}

TEST(Diff, NeverHoldsASecret) {
  const std::vector<ObjectChange> objects = must(diff_states(R"({"version":4})", kEverywhere));
  EXPECT_THAT(objects, Not(IsEmpty()));
  for (const ObjectChange& object : objects) {
    std::string shown = object.address;
    for (const ValueChange& one : object.values)
      shown += one.path + one.label + one.after.value_or("") + join(one.lines, "");
    EXPECT_THAT(shown, Not(HasSubstr("CANARY")));
  }
  EXPECT_THAT(diff_states(kEverywhere, kTofuEnvelope), FailsWith(Code::kInvalid));
}

}  // namespace
}  // namespace tfkeep::tfstate
