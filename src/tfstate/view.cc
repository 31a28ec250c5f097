#include "tfstate/view.h"

#include <utility>

#include "base/text.h"
#include "json/reader.h"
#include "json/writer.h"
#include "tfstate/masked_writer.h"
#include "tfstate/sensitivity.h"

namespace tfkeep::tfstate {
namespace {

constexpr std::uint64_t kViewFormat = 1;
constexpr std::string_view kHeadingPrefix = "tfkeep_";
constexpr std::string_view kFormatKey = "tfkeep_view";
constexpr std::string_view kModeKey = "tfkeep_mode";
constexpr std::string_view kVersionKey = "tfkeep_version";

void write_members(json::Writer& out, const json::Document& state, ViewMode mode) {
  secrets::Finder finder;
  find_secrets(contents_of(state), finder);
  Mask mask(finder, mode);
  MaskedWriter writer(out, mask);
  for (std::size_t position = 1; const json::Value member : state.root()) {
    // Without "version" the engines refuse the view as a state. They match keys in any letter case.
    if (to_lower(member.key()) == "version" || member.key().starts_with(kHeadingPrefix)) continue;
    writer.write_member(member, position++, state.root(), Part::kState);
  }
}

}  // namespace

std::string_view to_string(ViewMode mode) {
  switch (mode) {
    case ViewMode::kOutline: return "outline";
    case ViewMode::kRedacted: return "redacted";
    case ViewMode::kNone: return "none";
  }
  std::unreachable();
}

std::optional<ViewMode> parse_view_mode(std::string_view text) {
  for (const ViewMode mode : {ViewMode::kOutline, ViewMode::kRedacted, ViewMode::kNone}) {
    if (to_lower(text) == to_string(mode)) return mode;
  }
  return std::nullopt;
}

std::string render_view(std::string_view state, ViewMode mode, std::uint64_t version) {
  return gathered([&](const Sink& sink) { render_view(state, mode, version, sink); });
}

void render_view(std::string_view state, ViewMode mode, std::uint64_t version, const Sink& sink) {
  json::Writer out(json::Writer::Style::kIndented, sink);
  out.open(json::Kind::kObject);
  out.key(kFormatKey).raw(std::to_string(kViewFormat));
  out.key(kModeKey).string(to_string(mode));
  out.key(kVersionKey).raw(std::to_string(version));
  if (const Result<json::Document> document = parse_state(state); document && mode != ViewMode::kNone) {
    write_members(out, *document, mode);
  }
  out.close(json::Kind::kObject);
  std::move(out).finish();
}

std::optional<ViewHeading> read_view_heading(std::string_view view) {
  const Result<json::Document> document = json::Document::parse(view);
  if (!document) return std::nullopt;
  const auto number = [&](std::string_view key) {
    return document->root().find(key).and_then(&json::Value::to_unsigned);
  };
  const std::optional<ViewMode> mode = parse_view_mode(document->root().string_at(kModeKey));
  const std::optional<std::uint64_t> version = number(kVersionKey);
  if (number(kFormatKey) != kViewFormat || !mode || !version) return std::nullopt;
  return ViewHeading{.mode = *mode, .version = *version};
}

}  // namespace tfkeep::tfstate
