#include <format>

#include "base/base_testing.h"
#include "review/review_testing.h"

namespace tfkeep::review {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// Every secret here has "hunter" in it.
Report without_secrets(const std::string& plan) {
  EXPECT_THAT(all_formats(report_on(plan, true)), Not(HasSubstr("hunter")));
  Report report = report_on(plan);
  EXPECT_THAT(all_formats(report), Not(HasSubstr("hunter")));
  return report;
}

std::string creation(std::string_view after, std::string_view more = {}) {
  return resource("thing.b", "'create'", "null", after, more);
}

TEST(Mask, AChangedSecretIsReportedAsChanged) {
  const Report report = without_secrets(
      update("{'v':'hunter-old'}", "{'v':'hunter-new'}", "'before_sensitive':{'v':true},'after_sensitive':{'v':true}"));
  EXPECT_THAT(changes_in(report), ElementsAre("change v"));
  EXPECT_EQ(report.resources[0].changes[0].after->json, "\"(sensitive)\"");
  EXPECT_THAT(report.leaks, IsEmpty());
}

TEST(Mask, AMarkOnEitherSideOrAParentCoversBoth) {
  for (const char* const mark : {"'before_sensitive':{'m':{'v':true}}", "'after_sensitive':{'m':{'v':true}}",
                                 "'after_sensitive':{'m':true}", "'before_sensitive':true"}) {
    EXPECT_THAT(without_secrets(update("{'m':{'v':'hunter-old'}}", "{'m':{'v':'hunter-new'}}", mark)).leaks, IsEmpty());
  }
}

TEST(Mask, AMarkFollowsItsElementToAnotherSlot) {
  const Report report =
      without_secrets(update("{'env':[{'name':'A','value':'hunter-old'}]}",
                             "{'env':[{'name':'B','value':'public'},{'name':'A','value':'hunter-new'}]}",
                             "'before_sensitive':{'env':[{'value':true}]}"));
  EXPECT_THAT(all_formats(report), HasSubstr("public"));
}

TEST(Mask, TheKeysOfAMarkedMapStayHidden) {
  without_secrets(update("{'m':{'hunter':'1'}}", "{'m':{'hunter':'2'}}",
                         "'after_sensitive':{'m':true},'replace_paths':[['m','hunter']]"));
}

TEST(Mask, AnUnmarkedCopyIsMaskedAndIsALeak) {
  const Report report = without_secrets(plan_of({
      resource("thing.a", "'no-op'", "{'v':'hunter-2-x'}", "{'v':'hunter-2-x'}", "'after_sensitive':{'v':true}"),
      creation(
          "{'url':'db?p=hunter-2-x','encoded':'aHVudGVyLTIteA==','by':{'hunter-2-x':1},'l':[{'name':'hunter-2-x'}]}"),
  }));
  EXPECT_THAT(listed(report.leaks),
              ElementsAre("leak by[\"(sensitive)\"]", "leak encoded", "leak l[name=(sensitive)].name", "leak url"));
  EXPECT_THAT(all_formats(report), Not(HasSubstr("aHVudGVy")));
}

TEST(Mask, SensitiveVariablesAndDataSourcesAreKnown) {
  const Report report =
      without_secrets(plan_of({creation("{'a':'hunter-var','b':'hunter-data','c':'plain'}")},
                              "'variables':{'v':{'value':'hunter-var'},'w':{'value':'plain'}},"
                              "'configuration':{'root_module':{'variables':{'v':{'sensitive':true},'w':{}}}},"
                              "'prior_state':{'values':{'root_module':{'child_modules':[{'resources':["
                              "{'mode':'data','type':'aws_ssm_parameter','values':{'value':'hunter-data'}}]}]}}}"));
  EXPECT_THAT(listed(report.leaks), ElementsAre("leak a", "leak b"));
}

TEST(Mask, NamesAndShapesGiveSecretsAway) {
  const Report report = without_secrets(plan_of({creation(
      R"({'db_password':'hunter-1','dsn':'postgres://app:hunter-two@db/x','args':['--token','hunter-3'],)"
      R"('script':'cd /\nexport API_KEY=hunter-four\n','env':[{'name':'DB_PASSWORD','value':'hunter-5'}]})")}));
  EXPECT_THAT(listed(report.leaks), ElementsAre("leak args[1]", "leak db_password", "leak dsn",
                                                "leak env[name=DB_PASSWORD].value", "leak script"));
}

TEST(Mask, OneSecretInADocumentDoesNotHideTheRest) {
  const auto with = [](std::string_view image) {
    return std::format("{{'task':{}}}", embedded(std::format("{{'image':'{}','token':'hunter-2'}}", image)));
  };
  const Report report = without_secrets(update(with("app:1"), with("app:2")));
  EXPECT_THAT(changes_in(report), ElementsAre("change task.image"));
  EXPECT_THAT(report.leaks, IsEmpty()) << "the engine hides the unchanged members";

  const Report created = without_secrets(plan_of({creation(with("app:1"))}));
  EXPECT_THAT(listed(created.leaks), ElementsAre("leak task.token"));
  EXPECT_THAT(all_formats(created), HasSubstr("app:1"));
}

TEST(Mask, ACopyOfAMarkedDocumentIsMaskedWhole) {
  const Report report = without_secrets(plan_of(
      {creation(std::format("{{'a':{0},'b':{0}}}", embedded("{'x':'hunter'}")), "'after_sensitive':{'a':true}")}));
  EXPECT_THAT(listed(report.leaks), ElementsAre("leak b"));
}

TEST(Mask, AShiftedBlockLeaksThoughItDoesNotChange) {
  const std::string before = "{'env':[{'name':'TOKEN','value':'hunter-2'}]}";
  const auto after = [](bool first) {
    return first ? "{'env':[{'name':'A','value':'x'},{'name':'TOKEN','value':'hunter-2'}]}"
                 : "{'env':[{'name':'TOKEN','value':'hunter-2'},{'name':'A','value':'x'}]}";
  };
  EXPECT_THAT(listed(without_secrets(update(before, after(true))).leaks), ElementsAre("leak env[name=TOKEN].value"));
  EXPECT_THAT(without_secrets(update(before, after(false))).leaks, IsEmpty());
}

TEST(Mask, AddressesImportsOutputsAndDriftAreCovered) {
  const Report report = without_secrets(
      plan_of({resource("thing.a[\"hunter-2-x\"]", "'no-op'", "{}", "{}", "'importing':{'id':'user:hunter-2-x'}")},
              std::format("'output_changes':{{'o':{{'actions':['create'],'after':'hunter-2-x','after_sensitive':true}},"
                          "'api_key':{{'actions':['create'],'after':'hunter-3'}}}},'resource_drift':[{}]",
                          resource("thing.c", "'update'", "{'a':'1'}", "{'a':'hunter-2-x'}"))));
  EXPECT_THAT(listed(report.leaks), ElementsAre("leak (instance key)", "leak (import id)", "leak "));
  EXPECT_EQ(report.leaks.back().address, "output.api_key");
}

TEST(Mask, AMovedSecretIsNotNamed) {
  without_secrets(update("{'l':['hunter-2','a','b']}", "{'l':['a','b','hunter-2']}",
                         "'before_sensitive':{'l':[true,false,false]},'after_sensitive':{'l':[false,false,true]}"));
}

TEST(Mask, ARiskInsideASecretPointsNoFurtherThanTheSecret) {
  const Report report = without_secrets(
      plan_of({creation(std::format("{{'policy':{}}}", embedded("{'Statement':[{'Sid':'hunter','Action':'*'}]}")),
                        "'after_sensitive':{'policy':true}")}));
  EXPECT_THAT(listed(report.risks), ElementsAre("iam-wildcard policy"));
}

}  // namespace
}  // namespace tfkeep::review
