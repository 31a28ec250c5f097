// The input is read as a plan, as a review that an agent sent, and as a pod that a cluster listed.
#include <algorithm>
#include <array>
#include <cassert>
#include <cstddef>
#include <cstdint>

#include "base/text.h"
#include "compliance/pod_security.h"
#include "review/format/format.h"
#include "review/format/layout.h"
#include "review/review.h"

namespace tfkeep::review {
namespace {

constexpr std::string_view kCanary = "Zq7/canary/Xw93kPm2";

// The engine's own names and codes are shown on purpose.
bool has_canary_in_name(json::Value value) {
  constexpr auto kNames = std::to_array<std::string_view>({"action_reason", "address", "deposed", "previous_address"});
  if (std::ranges::contains(kNames, value.key()) && value.text().contains(kCanary)) return true;
  return std::ranges::any_of(value, has_canary_in_name);
}

bool must_hide_the_canary(std::string_view text) {
  const json::Document plan = json::Document::parse(text).value();
  if (has_canary_in_name(plan.root())) return false;
  const json::Field change = json::Field(plan.root())["output_changes"]["canary"];
  return change["after"].text() == kCanary && change["after_sensitive"].value().transform(&json::Value::raw) == "true";
}

void check_layout(const Report& report) {
  const auto is_printable = [](const Line& line) { return printable(line.text) == line.text; };
  for (const Section& section : lay_out(report).sections) {
    for (const Block& block : section.blocks) {
      assert(is_printable(block.heading) && std::ranges::all_of(block.body, is_printable));
    }
  }
}

// One format for each input, because each lays the report out again.
void check_format(const Report& report, std::size_t choice) {
  constexpr std::size_t kSmallComment = 2000;
  switch (choice % 4) {
    case 0: assert(!to_text(report).contains('\x1b')); break;
    case 1: assert(to_markdown(report, kSmallComment).size() <= kSmallComment); break;
    case 2: assert(!to_html(report).contains("<script")); break;
    default: assert(json::Document::parse(to_sarif(report, "plan")));
  }
}

void check_plan(std::string_view text) {
  static const std::vector<Rule> rules = load_rules().value();
  const Result<std::vector<Input>> inputs = read_inputs(std::string(text));
  if (!inputs) return;
  const Result<Report> report = review(*inputs, rules, /*exact=*/text.size() % 7 == 0);
  assert(report || failed_with(report, Code::kInvalid));
  if (!report) return;

  const std::string written = to_json(*report);
  assert(!written.contains(kCanary) || inputs->size() > 1 || !must_hide_the_canary(inputs->front().json));
  const Result<Report> stored = from_json(written);
  assert(stored && stored->verdict == report->verdict && stored->resources.size() == report->resources.size());
  check_format(*report, text.size());
}

void check_pod(std::string_view text) {
  const Result<json::Document> pod = json::Document::parse(text);
  if (!pod) return;
  for (const compliance::Violation& violation : compliance::check_pod(pod->root())) {
    assert(violation.check.starts_with("pod."));
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  check_plan(text);
  check_pod(text);
  if (const Result<Report> stored = from_json(text)) check_layout(*stored);
  return 0;
}

}  // namespace tfkeep::review
