#include "review/report.h"

#include <algorithm>
#include <array>
#include <format>
#include <utility>

#include "base/text.h"

namespace tfkeep::review {
namespace {

constexpr auto kVerdicts = std::to_array<std::string_view>({"none", "patch", "minor", "major"});
constexpr auto kActions =
    std::to_array<std::string_view>({"no-op", "read", "forget", "create", "update", "replace", "delete"});
constexpr auto kChangeKinds = std::to_array<std::string_view>({"add", "remove", "change", "move"});

template <typename Enum>
std::optional<Enum> parse(std::span<const std::string_view> names, std::string_view text) {
  const auto found = std::ranges::find(names, to_lower(trim(text)));
  return found == names.end() ? std::nullopt : std::optional(static_cast<Enum>(found - names.begin()));
}

}  // namespace

std::string_view to_string(Verdict verdict) { return kVerdicts.at(std::to_underlying(verdict)); }
std::string_view to_string(Action action) { return kActions.at(std::to_underlying(action)); }
std::string_view to_string(ChangeKind kind) { return kChangeKinds.at(std::to_underlying(kind)); }
std::optional<Verdict> parse_verdict(std::string_view text) { return parse<Verdict>(kVerdicts, text); }
std::optional<Action> parse_action(std::string_view text) { return parse<Action>(kActions, text); }

std::string about_set_aside(std::size_t count) {
  return std::format("Set aside: {} of order, spelling, defaults or copies. --exact shows everything.",
                     counted(count, "difference"));
}

std::string to_string(const PathPieces& path, std::size_t first) {
  std::string text = join(std::span(path).subspan(first), "");
  if (text.starts_with('.')) text.erase(0, 1);
  return text;
}

}  // namespace tfkeep::review
