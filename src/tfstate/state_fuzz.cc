// The input is read as JSON, beside another library, and then as a state by everything that shows one.
#include <algorithm>
#include <array>
#include <cassert>
#include <cstddef>
#include <cstdint>

#include "base/text.h"
#include "json/field.h"
#include "json/message.h"
#include "json/writer.h"
#include "review/state_diff.h"
#include "tfstate/document.h"
#include "tfstate/inventory.h"
#include "tfstate/masked_state.h"
#include "tfstate/view.h"

namespace tfkeep::tfstate {
namespace {

using json::Kind;

constexpr std::string_view kCanary = "Zq7/canary/Xw93kPm2";
constexpr std::string_view kEarlierState = R"({"version":4,"outputs":{"url":{"value":"a"}},"resources":[
  {"mode":"managed","type":"thing","name":"a","instances":[{"attributes":{"id":"1","tags":{"a":"b"},"list":[1,2]}}]}]})";

// The other library refuses a lone surrogate, and a number that no double holds.
bool may_be_beyond_reference(json::Value value) {
  constexpr std::string_view kReplacement = "\xef\xbf\xbd";
  if (value.key().contains(kReplacement) || value.text().contains(kReplacement)) return true;
  if (value.is(Kind::kNumber)) return value.raw().size() > 300 || to_lower(value.raw()).contains('e');
  return std::ranges::any_of(value, may_be_beyond_reference);
}

void check_reader(std::string_view text, const Result<json::Document>& document) {
  const bool is_json = Message::accept(text);
  if (document) {
    assert(is_json || may_be_beyond_reference(document->root()));
    assert(document->root().raw() == trim(without_byte_order_mark(text)));
  } else {
    // The other library skips a byte-order mark, stops at a NUL, and nests without limit.
    const auto openings = std::ranges::count_if(text, [](char c) { return c == '[' || c == '{'; });
    assert(!is_json || text.starts_with('\xef') || text.contains('\0') || std::cmp_greater(openings, json::kMaxDepth));
  }
}

void check_escapes(json::Value value) {
  if (value.is(Kind::kString) && value.raw().contains('\\')) {
    const Message reference = json::parse_message(value.raw());
    assert(reference.is_discarded() || reference == value.text());
    assert(json::parse_message(json::quote(value.text())) == value.text());
  }
  for (const json::Value child : value) check_escapes(child);
}

bool labels_the_canary(json::Field state) {
  const json::Field output = state["outputs"]["canary"];
  return state["version"].text() == "4" && output["value"].text() == kCanary &&
         output["sensitive"].value().transform(&json::Value::raw) == "true";
}

// Addresses are shown on purpose, and only an engine's own are sure to have each instance key in quotes.
bool has_canary_in_address(json::Value value) {
  constexpr auto kAddresses = std::to_array<std::string_view>(
      {"config_addr", "dependencies", "depends_on", "module", "object_addr", "provider"});
  if (std::ranges::contains(kAddresses, value.key())) return value.raw().contains(kCanary);
  return std::ranges::any_of(value, has_canary_in_address);
}

// Each of these gives what it would show a person.

std::string viewed(std::string_view state, ViewMode mode) {
  std::string view = render_view(state, mode, 7);
  const std::optional<ViewHeading> heading = read_view_heading(view);
  assert(heading && heading->mode == mode && heading->version == 7);
  assert(!looks_like_state(view));
  return view;
}

std::string listed(std::string_view state) {
  std::string shown;
  for (const SecretLocation& secret : list_secrets(state).value()) shown += secret.path + '\n';
  return shown;
}

std::string compared(std::string_view state) {
  assert(review::diff_states(state, state).value().empty());
  std::string shown;
  for (const review::ObjectChange& object : review::diff_states(kEarlierState, state).value()) {
    for (const review::ValueChange& change : object.values) {
      assert(json::Document::parse(change.after.value_or("null")));
      shown += change.path + change.label + change.after.value_or("") + join(change.lines, "\n") + '\n';
    }
  }
  return shown;
}

std::string browsed(std::string_view state) {
  const std::unique_ptr<MaskedState> masked = MaskedState::of(state).value();
  std::string shown;
  std::vector<MaskedState::Value> values = masked->outputs();
  for (const MaskedState::Instance& instance : masked->instances()) {
    values.append_range(masked->attributes_of(instance));
  }
  for (const MaskedState::Value& value : values) {
    assert(json::Document::parse(value.json));
    shown += value.name + value.json;
  }
  return shown;
}

// One way for each input, because each searches the state again.
std::string show(std::string_view state) {
  switch (state.size() % 5) {
    case 0: return viewed(state, ViewMode::kOutline);
    case 1: return viewed(state, ViewMode::kRedacted);
    case 2: return listed(state);
    case 3: return compared(state);
    default: return browsed(state);
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  const Result<json::Document> document = json::Document::parse(text);
  check_reader(text, document);
  const Stamp stamp = read_stamp(text);
  if (!document) return 0;
  check_escapes(document->root());
  assert(!document->root().find("lineage", Kind::kString) || stamp.lineage);

  if (!count_managed(text)) return 0;
  const std::string shown = show(text);
  assert(!shown.contains(kCanary) || !labels_the_canary(document->root()) || has_canary_in_address(document->root()));
  if (const Result<std::string> outputs = outputs_only(text)) assert(count_managed(*outputs) == 0U);
  return 0;
}

}  // namespace tfkeep::tfstate
