#include "review/embedded.h"

namespace tfkeep::review {
namespace {

// NOLINTBEGIN(modernize-avoid-c-arrays): the files set the sizes.
constexpr char kRulesFile[] = {
#embed "rules/rules.toml" suffix(, '\0')
};
constexpr char kEquivalencesFile[] = {
#embed "meaning/equivalences.toml" suffix(, '\0')
};
constexpr char kSetsFile[] = {
#embed "meaning/sets.txt" suffix(, '\0')
};
constexpr char kStyleFile[] = {
#embed "format/report.css" suffix(, '\0')
};
// NOLINTEND(modernize-avoid-c-arrays)

}  // namespace

std::string_view built_in_rules() { return kRulesFile; }
std::string_view built_in_equivalences_file() { return kEquivalencesFile; }
std::string_view built_in_sets() { return {kSetsFile, sizeof kSetsFile - 1}; }
std::string_view report_style() { return kStyleFile; }

}  // namespace tfkeep::review
