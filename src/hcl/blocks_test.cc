#include "hcl/blocks.h"

#include "base/base_testing.h"

namespace tfkeep::hcl {
namespace {

TEST(Blocks, KeepEachValueAsWrittenAndPassOverWhatIsNested) {
  const std::vector<Block> blocks = blocks_in(R"(
# variable "commented" {}
variable "sizes" {
  type = map(object({
    disk = number
  }))
  validation { condition = "}" != "" }
  description = <<-EOT
    How large.
  EOT
}
output plain { value = "${var.a["b"]}" }
)");
  ASSERT_EQ(blocks.size(), 2);
  EXPECT_EQ(blocks[0].type + ' ' + blocks[0].label + ' ' + blocks[1].label, "variable sizes plain");
  EXPECT_THAT(blocks[0].attributes, testing::ElementsAre(testing::Key("description"), testing::Key("type")));
  EXPECT_EQ(blocks[0].attributes.at("type"), "map(object({\n    disk = number\n  }))");
  EXPECT_THAT(readable(blocks[0].attributes.at("description")), testing::HasSubstr("How large."));
}

}  // namespace
}  // namespace tfkeep::hcl
