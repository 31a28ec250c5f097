#include "index/index_testing.h"

namespace tfkeep::index {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Sql : public EstateTest {
 protected:
  Sql() {
    const state::Version version =
        write("app",
              {instance("aws_vpc.a", "'id':'vpc-1','port':443,'password':'Some-pa55word'"),
               instance("aws_vpc.b", "'id':'vpc-2','port':22", "'dependencies':['aws_vpc.a']"),
               instance("data.aws_vpc.c", "'id':'vpc-3'")},
              "'key':{'value':'Other-pa55word','sensitive':true},'ids':{'value':['vpc-1']}");
    must(opened("app").put_origin(
        version.id(), {.providers = {{"example.com/acme/aws", "6.1.0"}}, .modules = {{"module.m", "acme/m", "2.0"}}}));
    write("db", {instance("aws_vpc.twin", "'id':'vpc-1'"), instance("aws_vpc.read", "'id':'vpc-3'")});
    write("hidden", {instance("aws_vpc.twin", "'id':'vpc-2'")});
  }

  std::vector<std::string> select(std::string sql) { return rows({.kind = "query", .text = std::move(sql)}); }
  std::string refusal(std::string sql) {
    const Result<Answer> answer = try_to_ask({.kind = "query", .text = std::move(sql)});
    EXPECT_THAT(answer, FailsWith(Code::kInvalid));
    return answer ? "" : answer.error().message;
  }
};

TEST_F(Sql, HasEveryTable) {
  EXPECT_THAT(select("SELECT state, version FROM states"), ElementsAre("app 1", "db 1"));
  EXPECT_THAT(select("SELECT count(*) FROM Resources; -- all"), ElementsAre("5"));
  EXPECT_THAT(select("SELECT count(*) FROM attributes"), ElementsAre("8"));
  EXPECT_THAT(select("SELECT state, who, operation, commit_id FROM versions"),
              ElementsAre("app ada apply null", "db ada apply null"));
  EXPECT_THAT(select("SELECT name, path, value, masked FROM outputs"),
              ElementsAre("ids [0] vpc-1 0", "key  (sealed) 1"));
  EXPECT_THAT(select("SELECT * FROM dependencies"), ElementsAre("app aws_vpc.b app aws_vpc.a"));
  EXPECT_THAT(select("providers"), ElementsAre("example.com/acme/aws null db 2", "example.com/acme/aws 6.1.0 app 3"));
  EXPECT_THAT(select("modules"), ElementsAre("acme/m 2.0 app module.m"));
  EXPECT_THAT(select("Managed-Twice"), ElementsAre("aws_vpc vpc-1 app aws_vpc.a", "aws_vpc vpc-1 db aws_vpc.twin"));
  // The list of columns is written by hand for `attributes`.
  const Answer all = must(try_to_ask({.kind = "query", .text = "SELECT * FROM attributes"}));
  EXPECT_THAT(select("tables"),
              testing::AllOf(testing::SizeIs(8), testing::Contains("attributes " + join(all.columns, ", "))));
}

TEST_F(Sql, NarrowingAttributesChangesNoAnswer) {
  for (const std::string_view condition :
       {"value = 'vpc-1'", "value = 443", "value = 'VPC-1' COLLATE NOCASE", "path = 'port' AND state = 'app'",
        "state IN ('db', 'hidden')", "address = 'aws_vpc.a' OR value = 'vpc-1'", "value = 'vpc'", "state = NULL",
        "masked", "path = 'id' AND path = 'port'"}) {
    EXPECT_THAT(select(std::format("SELECT * FROM attributes WHERE {}", condition)),
                testing::UnorderedElementsAreArray(select(std::format(
                    "WITH t AS MATERIALIZED (SELECT * FROM attributes) SELECT * FROM t WHERE {}", condition))))
        << condition;
  }
  EXPECT_THAT(
      select(
          "SELECT r.name FROM resources r JOIN attributes a USING (state, address) WHERE path = 'port' AND value = 22"),
      ElementsAre("b"));
  EXPECT_THAT(
      select("SELECT a.state, b.state FROM attributes a JOIN attributes b USING (value) WHERE a.state < b.state"),
      ElementsAre("app db", "app db"));
}

TEST_F(Sql, FillsATableThatOnlyAJoinReads) {
  for (const char* join : {"JOIN states USING (state)", "NATURAL JOIN states"})
    EXPECT_THAT(select(std::format("SELECT r.state FROM resources r {} WHERE r.name = 'twin'", join)),
                ElementsAre("db"));
}

TEST_F(Sql, TrimsAsSqliteDoes) {
  EXPECT_THAT(select("SELECT trim('éaèé', 'é'), ltrim('xxyx', 'x'), rtrim('xyxx', 'x'), trim(NULL, 'x'), trim(101, 1)"),
              ElementsAre("aè yx xy null 0"));
  EXPECT_THAT(refusal("SELECT ltrim('a', hex(zeroblob(40000)))"), HasSubstr("1,000 bytes"));
}

TEST_F(Sql, ConfirmsNoGuessAtASecret) {
  for (const char* condition : {"value = 'Some-pa55word'", "value LIKE '%pa55%'", "masked AND length(value) != 8"}) {
    EXPECT_THAT(select(std::format("SELECT value FROM attributes WHERE {0} UNION SELECT value FROM outputs WHERE {0}",
                                   condition)),
                IsEmpty());
  }
}

TEST_F(Sql, CanOnlyRead) {
  for (const char* sql : {"DELETE FROM states", "CREATE TABLE t (a)", "ATTACH 'file' AS other", "VACUUM INTO 'file'",
                          "PRAGMA temp_store = FILE", "SELECT 1; SELECT 2", "BEGIN TRANSACTION", "-- nothing"}) {
    EXPECT_THAT(refusal(sql), HasSubstr("one SELECT")) << sql;
  }
  for (const char* sql : {"SELECT load_extension('x')", "SELECT readfile('x')", "SELECT * FROM dbstat",
                          "SELECT * FROM pragma_database_list", "SELECT \"mistyped\" FROM states"})
    refusal(sql);
}

TEST_F(Sql, HasLimitsOfTimeRowsAndMemory) {
  const std::string endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) ";
  const Answer cut = must(try_to_ask({.kind = "query", .text = endless + "SELECT i FROM n"}));
  EXPECT_TRUE(cut.is_cut);
  EXPECT_EQ(cut.rows.size(), kMaxRows);
  EXPECT_THAT(refusal(endless + "SELECT i, hex(zeroblob(200000)) FROM n"), HasSubstr("64 MiB"));
  EXPECT_THAT(refusal(endless + "SELECT i, zeroblob(900000) FROM n ORDER BY -i"), HasSubstr("512 MiB"));
  EXPECT_THAT(refusal("SELECT zeroblob(2000000)"), HasSubstr("too big"));
  EXPECT_THAT(refusal("provider"), HasSubstr("has that name"));
  options.query_time = 20ms;
  EXPECT_THAT(refusal(endless + "SELECT count(*) FROM n"), HasSubstr("ran for longer"));
}

}  // namespace
}  // namespace tfkeep::index
