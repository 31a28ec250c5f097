#include "index/index_testing.h"
#include "index/used_elsewhere.h"

namespace tfkeep::index {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

constexpr std::string_view kReads = "'dependencies':['data.terraform_remote_state.net']";

class Impact : public EstateTest {
 protected:
  Impact() {
    write("envs/net",
          {instance("aws_vpc.main", "'id':'vpc-0aaa1111','cidr':'10.1.0.0/16','region':'eu-west-1'"),
           instance("aws_subnet.a[0]", "'id':'subnet-0bbb2222','vpc_id':'vpc-0aaa1111'",
                    "'dependencies':['aws_vpc.main']"),
           instance("aws_s3_bucket.logs", "'id':'acme-logs','arn':'arn:aws:s3:::acme-logs','region':'eu-west-1'"),
           instance("aws_s3_bucket_policy.logs", "'id':'acme-logs','bucket':'acme-logs'")},
          "'cidr':{'value':'10.1.0.0/16'},'region':{'value':'eu-west-1'}");
  }

  static std::string reader(std::string_view config) {
    return instance(
        "data.terraform_remote_state.net",
        std::format("'config':{{'value':{{{}}},'type':['object',{{}}]}},'outputs':{{'value':{{'cidr':'10.1.0.0/"
                    "16','region':'eu-west-1'}},'type':['object',{{}}]}}",
                    config));
  }
  std::vector<std::string> impact(std::string address) {
    return rows({.kind = "impact", .addresses = {std::move(address)}}, {"state", "address", "via", "distance"});
  }
  std::vector<std::string> uses(std::vector<std::string> addresses) {
    return rows({.kind = "uses", .addresses = std::move(addresses), .state = "envs/net"});
  }
};

TEST_F(Impact, SpreadsThroughDependenciesOutputsAndIds) {
  write("envs/app",
        {reader("'username':'outputs/../net'"), instance("a.rule", "'id':'sgr-0ccc3333','cidr':'10.1.0.0/16'", kReads),
         instance("a.zone", "'id':'zone-0ddd4444'", kReads), instance("a.apart", "'cidr':'10.1.0.0/16'")});
  write("ops", {instance("a.host", "'subnet':'arn:aws:ec2:::subnet/subnet-0bbb2222'"),
                instance("a.far", "'rule':'sgr-0ccc3333'"), instance("a.unsure", "'zone':'zone-0ddd4444'"),
                instance("a.longer", "'x':'vpc-0aaa11112'")});
  EXPECT_THAT(impact("aws_vpc.main"),
              ElementsAre("envs/net output.cidr has one of its values 1", "envs/net aws_subnet.a[0] depends on it 1",
                          "envs/app data.terraform_remote_state.net may read the output cidr 2",
                          "ops a.host holds its id 2", "envs/app a.rule uses what it reads 3",
                          "envs/app a.zone may use what it reads 3", "ops a.far holds its id 4"));
}

TEST_F(Impact, KnowsAnIdInAPolicyAndOneThatIsBorrowed) {
  write("ops", {instance("a.role", R"('policy':'{\'Resource\':[\'arn:aws:s3:::acme-logs/*\']}')"),
                instance("a.other", "'x':'acme-logs-2'"), instance("aws_vpc.again", "'id':'vpc-0aaa1111'")});
  EXPECT_THAT(uses({"aws_s3_bucket.logs", "aws_s3_bucket_policy.logs", "aws_vpc.main"}),
              UnorderedElementsAre("aws_s3_bucket.logs ops a.role holds its id",
                                   "aws_vpc.main ops aws_vpc.again manages it too"));
}

TEST_F(Impact, FindsTheStateThatAReaderMeans) {
  write("by-folder", {reader("'username':'outputs/../envs/net/@default'")});
  write("by-name", {reader("'username':'outputs/envs/net'")});
  write("by-values", {reader("'bucket':'old','key':'net.tfstate'")});
  write("envs/net@other", {}, "'cidr':{'value':'10.2.0.0/16'}");
  write("by-workspace", {reader("'username':'outputs/../envs/net@other'")});
  const state::Version unit = write("envs/unit", {});
  must(opened("envs/unit").put_origin(unit.id(), {.readers = {{"dependency.net", "../net", {"cidr"}}}}));
  EXPECT_THAT(rows({.kind = "map"}, {"state", "needs"}),
              ElementsAre("by-folder envs/net", "by-name envs/net", "by-values envs/net", "by-workspace envs/net@other",
                          "envs/unit envs/net"));
}

TEST_F(Impact, AnOutputThatTheReadersConfigurationDoesNotNameIsUnused) {
  const state::Version version = write("envs/app", {reader("'username':'outputs/../net'")});
  EXPECT_THAT(uses({"output.region"}),
              ElementsAre("output.region envs/app data.terraform_remote_state.net may read the output region"));
  must(opened("envs/app").put_origin(version.id(), {.readers = {{"data.terraform_remote_state.net", "", {"cidr"}}}}));
  EXPECT_THAT(uses({"output.region"}), IsEmpty());
  EXPECT_THAT(uses({"aws_vpc.main"}),
              ElementsAre("aws_vpc.main envs/app data.terraform_remote_state.net reads the output cidr"));
}

TEST_F(Impact, AReadersCopyOfAnOutputIsShownOnlyIfTheStateThatItReadsShowsIt) {
  const auto read_from = [&](const std::string& name, std::string_view source, std::string_view more = "") {
    write(name,
          {instance("data.terraform_remote_state.s",
                    std::format(
                        "'config':{{'username':'outputs/{}'}},'outputs':{{'a':'blue-bucket-7','b':'green-bucket-7'}}",
                        source)),
           instance("a.user", "'one':'blue-bucket-7','two':'green-bucket-7'", more)});
  };
  for (const char* name : {"source", "hidden"})
    write(name, {}, "'a':{'value':'blue-bucket-7'},'b':{'value':'green-bucket-7','sensitive':true}");
  write("guesser", {}, "'guess':{'value':'green-bucket-7'}");
  read_from("plain", "source");
  read_from("of-hidden", "hidden");
  read_from("marks-it", "source", sensitive("one"));
  EXPECT_THAT(rows({.kind = "search", .text = "-bucket-7"}, {"state", "address", "value"}),
              ElementsAre("guesser output.guess green-bucket-7", "plain a.user blue-bucket-7",
                          "plain data.terraform_remote_state.s blue-bucket-7", "source output.a blue-bucket-7"));
}

TEST_F(Impact, AHiddenStateIsCountedByAReviewButNeverNamed) {
  write("hidden-1", {instance("a.b", "'vpc':'vpc-0aaa1111'")});
  write("hidden-2", {instance("a.b", "'vpc':'vpc-0aaa1111','password':'subnet-0bbb2222'", sensitive("password"))});
  EXPECT_THAT(uses({"aws_vpc.main", "aws_subnet.a[0]"}), ElementsAre("aws_vpc.main"));
  EXPECT_THAT(impact("aws_vpc.main"), testing::Each(testing::StartsWith("envs/net")));
  EXPECT_THAT(rows({.kind = "map"}), IsEmpty());
  EXPECT_THAT(try_to_ask({.kind = "uses", .addresses = {"a.b"}, .state = "hidden-1", .or_any_state = true}),
              FailsWith(Code::kInvalid));
}

TEST_F(Impact, AReviewGetsARiskOnlyForWhatIsLost) {
  write("ops", {instance("a.b", "'vpc':'vpc-0aaa1111','subnet':'subnet-0bbb2222'")});
  review::Report report{
      .resources = {
          {.address = "aws_vpc.renamed", .action = review::Action::kReplace, .previous_address = "aws_vpc.main"},
          {.address = "aws_subnet.a[0]", .action = review::Action::kUpdate}}};
  add_uses_elsewhere(report, "", [&](Question question) {
    question.state = "envs/net";
    return try_to_ask(question);
  });
  ASSERT_EQ(report.risks.size(), 1);
  EXPECT_EQ(report.risks[0].address, "aws_vpc.renamed");
  EXPECT_EQ(report.risks[0].reason, "is replaced, but a.b in ops holds its id");

  add_uses_elsewhere(report, "",
                     [](const Question&) -> Result<Answer> { return fail(Code::kUnavailable, "no store"); });
  EXPECT_THAT(report.notes, ElementsAre(HasSubstr("is not known: no store")));
}

}  // namespace
}  // namespace tfkeep::index
