// What a review shows of the insides of strings, and what it hides there.
#include <format>

#include "base/base_testing.h"
#include "crypto/encoding.h"
#include "json/writer.h"
#include "review/format/format.h"
#include "review/review_testing.h"

namespace tfkeep::review {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// Single quotes in `text` stay as they are.
std::string holding(std::string_view text) {
  std::string json;
  for (const char c : json::quote(text)) json += c == '\'' ? std::string("\\u0027") : std::string(1, c);
  return std::format("{{'v':{}}}", json);
}

std::string labelled(std::string_view secret) {
  return resource("thing.z", "'no-op'", holding(secret), holding(secret), "'after_sensitive':{'v':true}");
}

std::string edit_of(std::string_view before, std::string_view after, std::string_view known_secret = "unrelated-1") {
  return plan_of({resource("thing.a", "'update'", holding(before), holding(after)), labelled(known_secret)});
}

std::string creation_of(std::string_view after) { return plan_of({resource("thing.a", "'create'", "null", after)}); }

TEST(Documents, YamlIsComparedValueByValue) {
  const Report report = report_on(edit_of("replicas: 2\nauth:\n  password: hunter22\nimage: {tag: '1'}\n",
                                          "# scaled\nimage:\n  tag: \"1\"\nreplicas: 0\nauth: {password: hunter22}\n"));
  EXPECT_THAT(changes_in(report), ElementsAre("change v.replicas"));
  EXPECT_THAT(to_text(report), HasSubstr("v.replicas: 2 -> 0"));
  EXPECT_THAT(all_formats(report), Not(HasSubstr("hunter")));
  EXPECT_THAT(listed(report.leaks), ElementsAre("leak v.auth.password")) << "the engine prints every line";
}

TEST(Documents, WhatYamlReadsDifferentlyIsAChange) {
  for (const auto& [before, after] : {std::pair("a: yes\n", "a: 'yes'\n"),
                                      {"a: 0755\n", "a: '0755'\n"},
                                      {"a: 1\n", "a: '1'\n"},
                                      {"a: !Ref b\n", "a: b\n"},
                                      {"a: !Sub [b]\n", "a: [b]\n"},
                                      {"#cloud-config\na: 1\n", "a: 1\n"},
                                      {"x: &x [1]\ny: &y [2]\na: *x\n", "x: &x [1]\ny: &y [2]\na: *y\n"},
                                      {"#!/bin/sh\na: 1\n", "#!/bin/bash\na: 1\n"}}) {
    EXPECT_EQ(report_on(edit_of(before, after)).verdict, Verdict::kMajor) << before;
  }
  EXPECT_EQ(report_on(edit_of("a: 'b'\n", "a: b # note\n")).verdict, Verdict::kMajor) << "it may only look like YAML";
  EXPECT_EQ(report_on(edit_of("selector: null\n", "selector: {}\n")).verdict, Verdict::kMajor);
}

TEST(Documents, ManifestsInOneStringAreKnownByKindAndName) {
  const auto manifest = [](std::string_view kind, int size) {
    return std::format("---\nkind: {}\nmetadata:\n  name: web\nspec:\n  size: {}\n", kind, size);
  };
  EXPECT_THAT(changes_in(report_on(edit_of(manifest("Job", 1) + manifest("Pod", 1),
                                           manifest("Service", 1) + manifest("Job", 1) + manifest("Pod", 2)))),
              ElementsAre("add v[kind=Service,name=web]", "change v[kind=Pod,name=web].spec.size"));
  EXPECT_THAT(changes_in(report_on(edit_of(manifest("Job", 1), manifest("Job", 1) + manifest("Pod", 1)))),
              ElementsAre("add v[kind=Pod,name=web]"));
}

TEST(Documents, Base64AndGzipShowWhatIsInside) {
  const Report script =
      report_on(edit_of(crypto::to_base64("set -e\nufw enable\n"), crypto::to_base64("set -e\nufw disable\n")));
  EXPECT_THAT(script.resources[0].changes.at(0).lines, ElementsAre(" set -e", "-ufw enable", "+ufw disable"));
  // "#cloud-config\nport: 80\n", and the same with 81.
  EXPECT_THAT(to_text(report_on(edit_of("H4sIAAAAAAACA1NOzskvTdFNzs9Ly0znKsgvKrFSsDDgAgBO9LeUFwAAAA==",
                                        "H4sIAAAAAAACA1NOzskvTdFNzs9Ly0znKsgvKrFSsDDkAgAPxayNFwAAAA=="))),
              HasSubstr("v.port: 80 -> 81"));
}

TEST(Documents, ALongValueShowsThePartsThatChanged) {
  const std::string filler(20'000, 'x');
  const auto with = [&](int first, int second) {
    return std::format("{0} a={1} {0} b={2} {0}", filler, first, second);
  };
  const std::string text = to_text(report_on(edit_of(with(1, 2), with(3, 4))));
  EXPECT_THAT(text, AllOf(HasSubstr("a=1"), HasSubstr("b=2"), HasSubstr("a=3"), HasSubstr("b=4")));
  EXPECT_LT(text.size(), 1000);
  EXPECT_GT(to_text(report_on(edit_of(with(1, 2), with(3, 4)), /*exact=*/true)).size(), 6 * filler.size());
}

TEST(Documents, WhatExpandsWithoutEndIsComparedAsText) {
  std::string bomb = "a0: &a0 [x, x]\n";
  for (int i = 1; i < 40; ++i) bomb += std::format("a{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
  for (const std::string& text :
       {bomb, std::string("a: &a [*a]\n"), std::string("a: 1\n---\n,\n"), "a: " + std::string(5000, '[') + "\n"})
    EXPECT_THAT(changes_in(report_on(edit_of(text, text + "z: 1\n"))), ElementsAre("change v"));
}

// Each part of every secret has "hunter" in it.
TEST(PartsOfText, OnlyTheSecretIsMasked) {
  const std::string key = "-----BEGIN PRIVATE KEY-----\nhunter1\nhunter2\n-----END PRIVATE KEY-----";
  const std::string phrase = "hunter one, hunter two, hunter three, hunter four, hunter five, hunter six, hunter seven";
  const std::vector<std::pair<std::string, std::string>> lines_and_secrets = {
      {"export DB_PASSWORD=hunter1;hunter2 hunter3", ""},
      {"login --token 'hunter1 hunter2' --verbose", ""},
      {"psql postgres://app:hunter1@db/x", ""},
      {"cat <<EOF\n" + key + "\nEOF", ""},
      {"use hunter-7 now", "hunter-7"},
      {"say " + phrase + " now", phrase},
      {"say hunter\\u0020hunterXy12Ab34Cd", "hunter hunterXy12Ab34Cd"},
      {"first hunter\nsecond hunter\nhunter", "first hunter\nsecond hunter\nhunter"}};
  for (const auto& [line, secret] : lines_and_secrets) {
    const std::string before = std::format("#!/bin/sh\n{}\nstart v1\n", line);
    const std::string after = std::format("#!/bin/sh\n{}\nstart v2\n", line);
    for (const std::string& plan : {edit_of(before, after, secret), edit_of("", after, secret),
                                    edit_of(crypto::to_base64(before), crypto::to_base64(after), secret)}) {
      for (const bool exact : {false, true}) {
        EXPECT_THAT(all_formats(report_on(plan, exact)),
                    AllOf(Not(HasSubstr("hunter")), Not(HasSubstr(crypto::to_base64(after))), HasSubstr("start v2")))
            << line;
      }
    }
  }
}

TEST(PartsOfText, WhereASecretsEndIsInDoubtAllIsMasked) {
  for (const std::string_view line :
       {"password: |\n  hunter", "login --password \\\n  hunter", "PuTTY-User-Key-File-3: a\nhunter",
        "password: !vault |\n  hunter", "password: correct\n  hunter", "API_KEYS=(aaaa1111\nhunter)",
        "PASSWORD=$(cat <<E\nhunter\nE\n)", "<password><![CDATA[\nhunter", "$password = Convert `\n'hunter'",
        "TOKEN=a1\napi_keys:\n- hunter", "TOKEN=a1\npassword = \"\"\"\nhunter\n\"\"\"",
        "TOKEN=a1\nmysql -phunterXy12Ab34", "db://u:p@hunter@h/x", "PASSWORD=$(echo hunter)"}) {
    EXPECT_THAT(all_formats(report_on(edit_of("", std::format("#!/bin/sh\n{}\n", line)))), Not(HasSubstr("hunter")))
        << line;
  }
}

TEST(PartsOfText, AChangedSecretShowsAsChangedAndTheOldOneIsMaskedToo) {
  const Report rotated = report_on(edit_of("#!/bin/sh\nuse hunter-old\n", "#!/bin/sh\nuse hunter-new\n", "hunter-new"));
  EXPECT_THAT(rotated.resources[0].changes.at(0).lines,
              ElementsAre(" #!/bin/sh", "-use (sensitive)", "+use (sensitive)"));
  EXPECT_THAT(all_formats(rotated), Not(HasSubstr("hunter")));
  EXPECT_THAT(all_formats(report_on(edit_of("use hunter-old", "use hunter-new", "hunter-new"))),
              Not(HasSubstr("hunter")));
  EXPECT_THAT(all_formats(report_on(edit_of("a: hunter-old\n", "a: hunter-new\n", "hunter-new"), true)),
              Not(HasSubstr("hunter")));
  EXPECT_THAT(to_text(report_on(edit_of("db://u:hunter1@one/x", "db://u:hunter1@two/x"))),
              HasSubstr(R"("db://u:(sensitive)@one/x" -> "db://u:(sensitive)@two/x")"));
}

TEST(PartsOfText, AnOldSecretIsMaskedThoughItsLineHasChangedOrMoved) {
  for (const auto& [before, after] :
       {std::pair("#!/bin/sh\nsql -h a -phunterXy12Ab34\n", "#!/bin/sh\nsql -h b -phunter-new\n"),
        {"run:\n- sql -phunterXy12Ab34\n", "run:\n- a\n- b\n- sql -phunter-new\n"}}) {
    EXPECT_THAT(all_formats(report_on(edit_of(before, after, "hunter-new"))), Not(HasSubstr("hunter"))) << before;
  }
}

TEST(PartsOfText, WhatOnlyLooksLikeSyntaxOrAReferenceIsMasked) {
  for (const std::string_view yaml :
       {"password: '$hunter1'\n", "password: '`hunter'\n", "password: ${hunter\n", "password: #hunterXy12Ab34\n",
        "passwords: {database: hunter-horse}\n", "app: {version: 2, secretKey: hunter-horse}\n",
        "x: {\"a\":\"hunter\"}\ntoken: a1b2\n"}) {
    EXPECT_THAT(all_formats(report_on(edit_of("", yaml, R"({"a":"hunter"})"), /*exact=*/true)),
                Not(HasSubstr("hunter")))
        << yaml;
  }
}

TEST(PartsOfText, NewYamlIsShownAroundItsSecrets) {
  const Report report =
      report_on(creation_of(holding("# token: hunter1\nsize: 2\ndb:\n  password: >\n    hunter2\n    hunter3\n")));
  EXPECT_THAT(report.resources[0].changes.at(0).lines, ElementsAre("+db:", "+  password: (sensitive)", "+size: 2"));
  EXPECT_THAT(all_formats(report), Not(HasSubstr("hunter")));
  EXPECT_THAT(all_formats(report_on(creation_of(holding("# token: hunter1\nsize: 2\n")))),
              AllOf(Not(HasSubstr("hunter")), HasSubstr("size: 2")));
}

TEST(Leaks, TheDataOfASecretIsOneWhereverItsManifestIs) {
  for (const std::string& after : {std::string("{'manifest':{'kind':'Secret','data':{'a':'hunter22'}}}"),
                                   holding("kind: Job\n---\nkind: Secret\nstringData:\n  a: hunter22\n"),
                                   holding(R"({"items":[{"kind":"Secret","data":{"a":"hunter22"}}]})"),
                                   holding(crypto::to_base64("kind: Secret\ndata:\n  a: hunter22\n"))}) {
    const Report report = report_on(creation_of(after));
    EXPECT_THAT(all_formats(report), Not(HasSubstr("hunter"))) << after;
    EXPECT_EQ(report.leaks.size(), 1) << after;
  }
}

TEST(Leaks, AReferenceToASecretIsNeitherOneNorMasked) {
  for (const std::string& after :
       {holding("auth:\n  existingSecret: shown-db\n"),
        holding("auth:\n  secretKeys:\n    userPasswordKey: shown-key\n"), holding("auth:\n  username: shown\n"),
        holding("imagePullSecrets: [shown]\n"), holding("tlsSecret: shown-tls\n"),
        holding("secret:\n  secretName: shown\n"), holding("passwordSecret: {name: db, key: shown}\n"),
        holding("data:\n- secretKey: shown\n  remoteRef: {key: a}\n"),
        holding("#!/bin/sh\nPASSWORD=$(cat shown)\nTOKEN=${SHOWN}\nAPI_KEY=$KEY\n"),
        std::string("{'secret_key_ref':[{'secret':'shown','version':'1'}]}"),
        std::string("{'set':[{'name':'auth.existingSecret','value':'shown'}]}")}) {
    const Report report = report_on(creation_of(after));
    EXPECT_THAT(report.leaks, IsEmpty()) << after;
    EXPECT_THAT(to_text(report), AllOf(HasSubstr("shown"), Not(HasSubstr("(sensitive)")))) << after;
  }
  for (const std::string_view twin :
       {"existingSecret: Xy12Ab34Cd56\n", "token_secret: changeme\n", "secretKey: changeme\n", "password: postgres\n"})
    EXPECT_EQ(report_on(creation_of(holding(twin))).leaks.size(), 1) << twin;
}

TEST(Leaks, OrdinaryTextThatASecretSharesIsMaskedAndIsNoLeak) {
  for (const std::string_view shared : {"postgres", "db1.example.com", "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIK7x"}) {
    const Report report = report_on(edit_of("a", shared, shared));
    EXPECT_THAT(report.leaks, IsEmpty()) << shared;
    EXPECT_THAT(all_formats(report), Not(HasSubstr(std::string(shared))));
  }
  for (const std::string_view secret : {"hunter2", "correct-horse-battery", "P@ssword"})
    EXPECT_EQ(report_on(edit_of("a", secret, secret)).leaks.size(), 1) << secret;
  const auto beside = [](std::string_view copied) {
    return report_on(plan_of({resource("thing.z", "'no-op'", "{}", "{'m':{'user':'shop-app','password':'open-sesame'}}",
                                       "'after_sensitive':{'m':true}"),
                              resource("thing.a", "'create'", "null", holding(copied))}));
  };
  EXPECT_THAT(beside("shop-app").leaks, IsEmpty());
  EXPECT_EQ(beside("open-sesame").leaks.size(), 1);
}

TEST(Leaks, OnlyASecureParameterIsASecret) {
  const auto report_with = [](std::string_view type) {
    const std::string parameter = std::format("{{'type':'{}','value':'stage-one'}}", type);
    return report_on(
        plan_of({resource("aws_ssm_parameter.p", "'no-op'", parameter, parameter, "'after_sensitive':{'value':true}"),
                 resource("thing.a", "'create'", "null", holding("stage-one"))}));
  };
  EXPECT_THAT(report_with("String").leaks, IsEmpty());
  EXPECT_THAT(to_text(report_with("String")), HasSubstr("stage-one"));
  EXPECT_EQ(report_with("SecureString").leaks.size(), 1);
}

TEST(Leaks, ThePublicPlansHaveNone) {
  const std::optional<Path> folder = corpus("plans");
  if (!folder) GTEST_SKIP() << kNoCorpus;
  for (const Path& file : must(list_directory(*folder)))
    EXPECT_THAT(listed(report_on(must(read_file(*folder / file))).leaks), IsEmpty()) << file;
}

}  // namespace
}  // namespace tfkeep::review
