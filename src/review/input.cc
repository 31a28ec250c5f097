#include "review/input.h"

#include "base/text.h"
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

}  // namespace

bool is_saved_plan(std::string_view bytes) {
  constexpr std::size_t kLongestAddress = 1024;  // Of a remote run, which is all that its saved plan holds.
  return bytes.starts_with("PK\x03\x04") ||
         (bytes.size() < kLongestAddress && bytes.starts_with(R"({"remote_plan_format")"));
}

Result<Input> read_input(std::string bytes) {
  const std::string_view text = without_byte_order_mark(bytes);
  TRY(check_is_readable(text));
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  const bool opens_as_json = text[first] == '{' && trim(text.substr(first + 1, 256)).starts_with('"');
  const std::size_t start = opens_as_json ? first : start_of_plan(text);
  if (start == kNotFound) {
    TextPlan plan = TRY(read_plan_text(text));
    return Input{.json = std::move(plan.json), .is_partial = true, .notes = std::move(plan.notes)};
  }
  const std::size_t end = end_of_json(text, start);
  if (start_of_json(text, end) != kNotFound) {
    return fail(Code::kInvalid, "this holds more than one plan in JSON", "Review them one at a time.");
  }
  const std::size_t mark = bytes.size() - text.size();
  bytes.erase(mark + end).erase(0, mark + start);
  return Input{.json = std::move(bytes)};
}

}  // namespace tfkeep::review
