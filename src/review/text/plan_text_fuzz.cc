// Any text is either refused as invalid, or becomes a plan in JSON that can be reviewed.
#include <cassert>
#include <cstddef>
#include <cstdint>

#include "json/reader.h"
#include "review/format/format.h"
#include "review/review.h"
#include "review/text/plan_text.h"

namespace tfkeep::review {

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const std::vector<Rule> rules = load_rules().value();
  const Result<std::vector<TextUnit>> units = read_units({reinterpret_cast<const char*>(data), size});
  assert(units || failed_with(units, Code::kInvalid));
  if (!units) return 0;

  std::vector<Input> inputs;
  for (const auto& [name, plan] : *units) {
    if (plan) inputs.push_back({.json = plan->json, .is_partial = true, .notes = plan->notes, .unit = name});
  }
  const Result<Report> report = review(inputs, rules);
  assert(report);
  assert(json::Document::parse(to_json(*report)));
  assert(!to_text(*report).contains('\x1b'));
  return 0;
}

}  // namespace tfkeep::review
