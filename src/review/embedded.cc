#include "review/embedded.h"

namespace tfkeep::review {
namespace {

// NOLINTBEGIN(modernize-avoid-c-arrays): the files set the sizes.
constexpr char kRulesFile[] = {
#embed "rules/rules.toml" suffix(, '\0')
};
constexpr char kStyleFile[] = {
#embed "format/report.css" suffix(, '\0')
};
// NOLINTEND(modernize-avoid-c-arrays)

}  // namespace

std::string_view built_in_rules() { return kRulesFile; }
std::string_view report_style() { return kStyleFile; }

}  // namespace tfkeep::review
