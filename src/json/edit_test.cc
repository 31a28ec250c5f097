#include "json/edit.h"

#include "base/base_testing.h"

namespace tfkeep::json {
namespace {

std::string edited(std::string_view stored, std::string_view before, std::string_view after) {
  Message message = parse_message(stored);
  apply_edit(message, parse_message(before), parse_message(after));
  return to_text(message);
}

TEST(ApplyEdit, KeepsWhatTheEditorDidNotKnowAtAnyDepth) {
  EXPECT_EQ(edited(R"({"a":{"b":1,"new":2},"gone":3})", R"({"a":{"b":1},"gone":3})", R"({"a":{"b":4}})"),
            R"({"a":{"b":4,"new":2}})");
  EXPECT_EQ(edited(R"([{"id":"a","new":1},{"id":"b","n":1,"new":2}])", R"([{"id":"a"},{"id":"b","n":1}])",
                   R"([{"id":"c"},{"id":"b","n":2}])"),
            R"([{"id":"c"},{"id":"b","n":2,"new":2}])");
  EXPECT_EQ(edited(R"([{"n":1,"new":1},{"n":2,"new":2}])", R"([{"n":1},{"n":2}])", R"([{"n":2}])"),
            R"([{"n":2,"new":2}])");
}

TEST(ApplyEdit, KeepsAValueThatWasReadAsUnknownUnlessItIsChanged) {
  EXPECT_EQ(edited(R"({"s":"later","n":1})", R"({"s":"unknown","n":1})", R"({"s":"unknown","n":2})"),
            R"({"s":"later","n":2})");
  EXPECT_EQ(edited(R"({"s":"later"})", R"({"s":"unknown"})", R"({"s":"done"})"), R"({"s":"done"})");
}

}  // namespace
}  // namespace tfkeep::json
