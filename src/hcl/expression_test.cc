#include "hcl/expression.h"

#include <gtest/gtest.h>

namespace tfkeep::hcl {
namespace {

TEST(Value, WhatAnEngineTakesIsTaken) {
  for (const char* text :
       {"1", "-1.5e+3", "true", "null", R"("a \" ${1 + 1}")", "[]", "[1, -2,]", "{a = 1\n b = [\"c\"]}",
        R"({"a": {"b": null}})", "<<-EOT\n  it's\n  EOT", "<<EOT\na\nEOT\n", R"(1 > 2 ? "a" : "b")",
        "[for x in [1] : x if x > 0]", "{a = 1}.a", "[1] # it's one", "{café = 1}", "[1][0]"})
    EXPECT_TRUE(check_value(text)) << text;
}

TEST(Value, WhatWouldFailEveryRunIsRefused) {
  for (const char* text :
       {"",         " \n# nothing", "[1",    "1]",           "[1}",    "\"a", R"("a\")", "\"a\nb\"",
        "word",     "[a, b]",       "['a']", R"(["a" "b"])", "{a = }", "1 +", "var.x",   R"(toset(["a"]))",
        "<<EOT\na", "a = 1",        "1 2",   "${1}"})
    EXPECT_FALSE(check_value(text)) << text;
}

}  // namespace
}  // namespace tfkeep::hcl
