#include "review/input.h"

#include <algorithm>
#include <format>
#include <set>

#include "base/text.h"
#include "review/text/log/log.h"
#include "review/text/plan_text.h"

namespace tfkeep::review {
namespace {

constexpr auto kNotFound = std::string_view::npos;

// Where the object begins that has the first `format_version` from `from` on as its first member.
std::size_t start_of_json(std::string_view text, std::size_t from) {
  constexpr std::string_view kFirstKey = "\"format_version\"";
  for (std::size_t key = text.find(kFirstKey, from); key != kNotFound; key = text.find(kFirstKey, key + 1)) {
    const std::size_t brace = key == 0 ? kNotFound : text.find_last_not_of(" \t\r\n", key - 1);
    if (brace != kNotFound && text[brace] == '{' && trim(text.substr(key + kFirstKey.size(), 8)).starts_with(':')) {
      return brace;
    }
  }
  return kNotFound;
}

// Just past the object that begins at `start`, or the end of `text`.
std::size_t end_of_json(std::string_view text, std::size_t start) {
  std::size_t depth = 0;
  bool in_string = false;
  for (std::size_t at = start; at < text.size(); ++at) {
    const char c = text[at];
    if (in_string && c == '\\') ++at;
    if (c == '"') in_string = !in_string;
    if (!in_string && c == '{') ++depth;
    if (!in_string && c == '}' && --depth == 0) return at + 1;
  }
  return text.size();
}

Result<> check_is_readable(std::string_view text) {
  const auto refuse = [](std::string why, std::string hint) {
    return fail(Code::kInvalid, std::move(why), std::move(hint));
  };
  if (trim(text).empty()) return refuse("the plan is empty", "Check that the command which wrote it succeeded.");
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff") || text.substr(0, 4).contains('\0')) {
    return refuse("the plan is UTF-16 text, as Windows PowerShell's > writes", "Save it as UTF-8.");
  }
  if (trim(text).starts_with("{\"@level\"")) {
    return refuse("this is the log of `plan -json`, which holds no values",
                  "Run: terraform plan -out=tfplan && terraform show -json tfplan");
  }
  return {};
}

// With sorted keys, the first object that has the look is the prior state, inside the plan.
std::size_t start_of_plan(std::string_view text) {
  const std::size_t start = start_of_json(text, 0);
  const std::size_t outer = start == kNotFound ? kNotFound : text.rfind("\n{", start);
  const bool encloses =
      outer != kNotFound && trim(text.substr(outer + 2, 256)).starts_with('"') && end_of_json(text, outer + 1) > start;
  return encloses ? outer + 1 : start;
}

struct JsonPlan {
  std::string_view json;
  text::Origin origin;
};

// GitHub's setup-terraform wraps the engine, and repeats its output in messages to the runner.
std::vector<JsonPlan> json_plans_in(std::string_view text) {
  constexpr std::size_t kLongestPrefix = 1024;
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  std::vector<JsonPlan> plans;
  const bool opens_as_json = text[first] == '{' && trim(text.substr(first + 1, 256)).starts_with('"');
  for (std::size_t start = opens_as_json ? first : start_of_plan(text); start != kNotFound;
       start = start_of_plan(text)) {
    const std::size_t end = end_of_json(text, start);
    const std::string_view prefix = text.substr(0, start).substr(text.substr(0, start).find_last_of("\r\n") + 1);
    plans.push_back({text.substr(start, end - start), text::origin_of(prefix.substr(0, kLongestPrefix))});
    text.remove_prefix(end);
  }
  const auto is_copy = [](const JsonPlan& plan) { return plan.origin.is_runner; };
  if (!std::ranges::all_of(plans, is_copy)) {
    std::erase_if(plans, is_copy);
  } else if (!plans.empty()) {
    const auto repeats = std::ranges::unique(plans, {}, &JsonPlan::json);
    plans.erase(repeats.begin(), repeats.end());
  }
  return plans;
}

// In Terragrunt's log, a unit that failed has its errors in place of a plan.
std::vector<Input> units_without_json(std::string_view text, std::span<const JsonPlan> plans) {
  std::set<std::string> known;
  std::string rest;
  for (const JsonPlan& plan : plans) {
    known.insert(plan.origin.unit);
    const auto start = static_cast<std::size_t>(plan.json.data() - text.data());
    rest += text.substr(0, start);
    text.remove_prefix(start + plan.json.size());
  }
  known.insert("");
  std::vector<Input> failed;
  for (const text::Source& source : text::untangle_log(rest.append(text))) {
    if (!source.is_engine || !known.insert(source.unit).second) continue;
    failed.push_back({.unit = source.unit,
                      .failure = source.was_skipped ? text::skipped_unit()
                                                    : Error(Code::kInvalid, "the log has no plan in JSON for it",
                                                            "Look there for its errors.")});
  }
  return failed;
}

Result<std::vector<Input>> inputs_of_text(std::string_view text) {
  std::vector<Input> inputs;
  for (TextUnit& unit : TRY(read_units(text))) {
    Input& input = inputs.emplace_back(Input{.is_partial = true, .unit = std::move(unit.name)});
    if (unit.plan) {
      input.json = std::move(unit.plan->json);
      input.notes = std::move(unit.plan->notes);
      input.errored = unit.plan->errored;
    } else {
      input.failure = unit.plan.error();
    }
  }
  return inputs;
}

}  // namespace

bool is_saved_plan(std::string_view bytes) {
  constexpr std::size_t kLongestAddress = 1024;  // Of a remote run, which is all that its saved plan holds.
  return bytes.starts_with("PK\x03\x04") ||
         (bytes.size() < kLongestAddress && bytes.starts_with(R"({"remote_plan_format")"));
}

Result<std::vector<Input>> read_inputs(std::string bytes) {
  const std::string_view text = without_byte_order_mark(bytes);
  TRY(check_is_readable(text));
  const std::vector<JsonPlan> found = json_plans_in(text);
  if (found.empty()) return inputs_of_text(text);
  std::vector<Input> inputs;
  std::vector<Input> failed = units_without_json(text, found);
  if (found.size() == 1 && failed.empty()) {
    const auto start = static_cast<std::size_t>(found[0].json.data() - bytes.data());
    bytes.erase(start + found[0].json.size()).erase(0, start);
    inputs.push_back({.json = std::move(bytes)});
    return inputs;
  }
  for (const JsonPlan& plan : found) {
    inputs.push_back({.json = std::string(plan.json),
                      .unit = plan.origin.unit.empty() ? std::format("plan {}", inputs.size() + 1) : plan.origin.unit});
  }
  inputs.append_range(std::move(failed));
  return inputs;
}

}  // namespace tfkeep::review
