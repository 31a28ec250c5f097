#include "crypto/digest.h"
#include "crypto/encoding.h"
#include "index/index_testing.h"

namespace tfkeep::index {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr std::string_view kLeaked = "Xq7-t0p<S3cret>9fK2";

using Search = EstateTest;

TEST_F(Search, FindsValuesAddressesAndTagsInAnyCase) {
  write("app",
        {instance("aws_instance.web",
                  "'id':'i-0abc','port':8443,'disk':[{'name':'Web-1'}],'tags':{'Team':'Ops','a b':'c'}")},
        "'url':{'value':{'main':'https://i-0abc'},'type':'string'}");
  write("db", {instance("aws_db.main", "'peer':{'value':'I-0ABC','type':'string'},'team':'ops-2'")});
  EXPECT_THAT(search("i-0abc"), ElementsAre("app 1 aws_instance.web id i-0abc", "app 1 output.url main https://i-0abc",
                                            "db 1 aws_db.main peer I-0ABC"));
  EXPECT_THAT(search("web"),
              ElementsAre("app 1 aws_instance.web  aws_instance.web", "app 1 aws_instance.web disk[0].name Web-1"));
  EXPECT_THAT(search("8443"), ElementsAre("app 1 aws_instance.web port 8443"));
  for (const char* tag : {"team", "Team=ops", " TEAM = Ops "})
    EXPECT_THAT(search(tag), ElementsAre("app 1 aws_instance.web tags.Team Ops")) << tag;
  EXPECT_THAT(search("a b=c"), ElementsAre(R"(app 1 aws_instance.web tags["a b"] c)"));
  for (const char* absent : {"team=op", "i.0abc", "%", "name"}) EXPECT_THAT(search(absent), IsEmpty()) << absent;
}

TEST_F(Search, NamesEachVersionThatHadIt) {
  for (const char* ip : {"10.0.0.1", "10.0.0.1", "10.0.0.2", "10.0.0.1", "10.0.0.3"})
    write("app", {instance("a.b", std::format("'ip':'{}'", ip)),
                  instance("a.c", std::format("'at':'{}'", format_time(clock.now())))});
  EXPECT_THAT(search("10.0.0.1"), IsEmpty());
  EXPECT_THAT(rows({.kind = "search", .text = "10.0.0.1", .all_versions = true}, {"version"}),
              ElementsAre("4", "2", "1"));
}

TEST_F(Search, ConfirmsNoGuessAtASecret) {
  const std::string secret = "Pw4h8Zr2Lq9TnB5v";
  write("app", {instance("a.early", std::format("'note':'{}'", secret))});
  write("app", {instance("a.early", std::format("'note':'{}'", secret), sensitive("note")),
                instance("a.url", std::format("'url':'https://db.example.com/?x={}'", secret)),
                instance("a.helm", std::format(R"('values':'replicas: 27\nauth:\n  password: {}\n')", secret)),
                instance("a.packed", std::format("'data':'{}'", crypto::to_base64("echo " + secret))),
                instance(std::format("a.keyed['{}']", secret), std::format("'map':{{'{}':'shown'}}", secret))});
  for (const std::string& guess : {secret, secret.substr(0, 6), "note=" + secret, crypto::to_base64("echo " + secret)})
    EXPECT_THAT(search(guess, /*all_versions=*/true), IsEmpty()) << guess;
  EXPECT_THAT(search("replicas: 27"), ElementsAre(HasSubstr("password: (sealed)")));
  EXPECT_THAT(search("shown"), ElementsAre(R"x(app 2 a.keyed["(sealed)"] map["(sealed)"] shown)x"));
  for (const Question& question :
       std::vector<Question>{{.kind = "blame", .addresses = {"a"}},
                             {.kind = "blame", .addresses = {"a.early"}, .path = "note"},
                             {.kind = "changes"},
                             {.kind = "secrets"},
                             {.kind = "query", .text = "SELECT * FROM attributes, resources"}}) {
    EXPECT_THAT(join(rows(question), "\n"), testing::AllOf(HasSubstr("a.early"), Not(HasSubstr(secret))))
        << question.kind;
  }
}

TEST_F(Search, MasksWhatOnlyAServerKnowsAndStoresTheSameIndex) {
  write("app", {instance("a.b['plain words']", "'note':'some plain words here'")});
  write("app", {instance("a.b['plain words']", "'note':'other plain words'")});
  masker = std::make_shared<secrets::Masker>();
  masker->add("plain words");
  EXPECT_THAT(search("plain", /*all_versions=*/true), IsEmpty());
  EXPECT_THAT(
      rows({.kind = "blame", .addresses = {"a.b"}, .path = "note"}, {"address", "after"}),
      ElementsAre(R"x(a.b["(sensitive)"] other (sensitive))x", R"x(a.b["(sensitive)"] some (sensitive) here)x"));
  masker.reset();
  EXPECT_THAT(search("other plain"), testing::SizeIs(1));
}

TEST_F(Search, FindsASecretInEveryVersionAndForm) {
  const std::string secret(kLeaked);
  write("app", {instance("a.plain", std::format("'password':'{}'", secret))});
  write("app", {instance("a.plain", "'password':'another-0ne-Entirely'")});
  write("db",
        {instance("a.base64", std::format("'x':['{}']", crypto::to_base64("#!/bin/sh\nP=" + secret))),
         instance("a.twice", std::format("'x':'{}'", crypto::to_base64(crypto::to_base64(secret)))),
         instance("a.hash", std::format("'x':'{}'", crypto::sha256_hex(secret))),
         instance("a.hex", std::format("'x':'{}'", crypto::to_hex(secret))),
         instance("a.url", std::format("'x':'db://u:{}@h'", percent_encode(secret))),
         instance("a.json", R"('x':'{\'p\':\'Xq7-t0p\\u003cS3cret\\u003e9fK2\'}')"),
         instance("a.private", "", std::format("'private':'{}'", crypto::to_base64(secret))),
         instance(std::format("a.key['{}']", secret), std::format("'x':{{'{}':1}}", secret)),
         instance("a.near", std::format("'x':'{}'", secret.substr(1)))},
        std::format("'o':{{'value':{{'k':'{}'}},'sensitive':true}}", secret));
  EXPECT_THAT(
      rows({.kind = "secret", .text = secret + "\r\n"}),
      ElementsAre("app 1 a.plain password plain false", "db 1 output.o  plain true", "db 1 a.base64 x[0] encoded true",
                  "db 1 a.twice x encoded true", "db 1 a.hash x hashed true", "db 1 a.hex x encoded true",
                  "db 1 a.url x encoded true", "db 1 a.json x encoded true", "db 1 a.private (private) encoded true",
                  R"x(db 1 a.key["(sealed)"] (instance key) plain true)x",
                  R"x(db 1 a.key["(sealed)"] x["(sealed)"] plain true)x"));
  EXPECT_THAT(index_keys(), IsEmpty());
}

TEST_F(Search, ASecretThatNothingMarksIsNotPrintedAsAKey) {
  write("app", {instance("a.b['open sesame']", "'x':{'open sesame':'open sesame'}")});
  EXPECT_THAT(rows({.kind = "secret", .text = "open sesame"}),
              testing::AllOf(Not(IsEmpty()), testing::Each(Not(HasSubstr("sesame")))));
  EXPECT_THAT(try_to_ask({.kind = "secret", .text = "abc\n"}), FailsWith(Code::kInvalid));
}

TEST_F(Search, AVersionThatCannotBeReadIsNamedAndHidesNoOther) {
  for (const char* more : {"1", "2", "3"})
    write("app", {instance("a.b", std::format("'p':'{}','n':{}", kLeaked, more))});
  must(store.blobs->remove("states/app/" + must(opened("app").describe(2)).blob));
  const Answer answer = must(try_to_ask({.kind = "secret", .text = std::string(kLeaked)}));
  EXPECT_THAT(rows_of(answer, {"version"}), ElementsAre("3", "1"));
  ASSERT_EQ(answer.unread.size(), 1);
  EXPECT_THAT(answer.unread[0].reason, HasSubstr("version 2"));
  EXPECT_FALSE(must(try_to_ask({.kind = "search", .text = "a.b", .all_versions = true})).is_complete());
}

TEST_F(Search, ALongAnswerComesInPartsThatMakeTheWhole) {
  for (const char* name : {"b", "app", "c", "hidden"}) write(name, {instance("a.b", "'id':'x-1'")});
  Question question{.kind = "changes"};
  const std::vector<std::string> whole = rows(question, {"state"});
  EXPECT_THAT(whole, ElementsAre("c", "app", "b"));
  options.is_time_to_pause = [] { return true; };
  Answer answer = must(try_to_ask(question));
  EXPECT_EQ(answer.states_left, 2);
  while (!(question.after = answer.next).empty()) answer.extend(must(try_to_ask(question)));
  EXPECT_EQ(rows_of(answer, {"state"}), whole);
}

using OddValues = EstateTest;

TEST_F(OddValues, ASecretIsKnownAsUrlencodeWritesItAndWithItsQuotes) {
  write("app", {instance("a.b", "'url':'https://h/?q=Sens1tive+pass%2FXy9'")},
        "'key':{'value':'Sens1tive pass/Xy9','sensitive':true}");
  EXPECT_THAT(search("Sens1tive"), testing::IsEmpty());
  EXPECT_THAT(rows({.kind = "secret", .text = "Sens1tive pass/Xy9"}, {"address", "form"}),
              testing::UnorderedElementsAre("a.b encoded", "output.key plain"));
  EXPECT_THAT(rows({.kind = "secret", .text = "\"Sens1tive pass/Xy9\"\n"}, {"address"}),
              testing::Contains("output.key"));
}

TEST_F(OddValues, AStateWhosePathsWouldFillMemoryIsNamedAsUnread) {
  const std::string elements = join(std::vector<std::string>(10'000, "1"), ",");
  write("app", {instance("a.b", std::format("'m':{{'{}':[{}]}}", std::string(50'000, 'k'), elements))});
  const Answer answer = must(try_to_ask({.kind = "search", .text = "any"}));
  ASSERT_EQ(answer.unread.size(), 1);
  EXPECT_THAT(answer.unread[0].reason, testing::HasSubstr("too long"));
}

}  // namespace
}  // namespace tfkeep::index
