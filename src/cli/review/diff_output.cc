#include "cli/review/diff_output.h"

#include <format>

#include "base/text.h"
#include "json/message.h"
#include "review/diff/excerpt.h"
#include "tfstate/mask.h"

namespace tfkeep::cli {
namespace {

char sign_of(review::ChangeKind kind) {
  if (kind == review::ChangeKind::kChange) return '~';
  return kind == review::ChangeKind::kAdd ? '+' : '-';
}

std::string as_text(const review::ValueChange& value, bool exact) {
  const std::string label = printable(value.label.empty() ? "value" : value.label);
  if (!value.moves.empty()) return std::format("    > {}: {}\n", label, printable(value.moves));
  if (!value.lines.empty()) {
    std::string text = std::format("    {} {}:\n", sign_of(value.kind), label);
    for (const std::string& line : exact ? value.lines : review::with_excerpts(value.lines)) {
      text += line[0] == '@'
                  ? std::format("          ({})\n", printable(line.substr(1)))
                  : std::format("        {} | {}\n", printable(line.substr(0, 1)), printable(line.substr(1)));
    }
    return text;
  }
  std::pair sides(value.before.value_or(""), value.after.value_or(""));
  const bool has_both = value.before && value.after;
  if (has_both && sides.first == sides.second && sides.first.contains(tfstate::kHidden) &&
      sides.first != json::to_text(std::string(tfstate::kHidden)))
    return std::format("    ~ {} = {}, changed where it is sealed\n", label,
                       printable(exact ? sides.first : review::shortened(sides.first)));
  if (has_both && !exact) sides = review::excerpts(sides.first, sides.second);
  return std::format("    {} {} = {}{}{}\n", sign_of(value.kind), label, printable(sides.first), has_both ? " -> " : "",
                     printable(sides.second));
}

// Written by hand, because the values are JSON text already, and their numbers must stay exact.
std::string as_json(const review::ValueChange& value) {
  std::string json = std::format(R"({{"kind":"{}","path":{})", to_string(value.kind), json::to_text(value.path));
  if (value.label != value.path) json += R"(,"label":)" + json::to_text(value.label);
  if (value.before) json += R"(,"before":)" + *value.before;
  if (value.after) json += R"(,"after":)" + *value.after;
  if (!value.lines.empty()) json += R"(,"lines":)" + json::to_text(value.lines);
  if (!value.moves.empty()) json += R"(,"moves":)" + json::to_text(value.moves);
  return json + '}';
}

}  // namespace

std::string diff_as_text(std::span<const review::ObjectChange> changes, bool exact) {
  std::string text;
  std::size_t set_aside = 0;
  for (const review::ObjectChange& object : changes) {
    set_aside += object.set_aside;
    if (object.kind == review::ChangeKind::kChange && object.values.empty()) continue;
    text += std::format("{} {}\n", sign_of(object.kind), printable(object.address));
    for (const review::ValueChange& value : object.values) text += as_text(value, exact);
  }
  if (text.empty()) text = "No resource or output differs.\n";
  return set_aside == 0 ? text : std::format("{}{}\n", text, review::about_set_aside(set_aside));
}

std::string diff_as_json(std::span<const review::ObjectChange> changes) {
  std::vector<std::string> objects;
  for (const review::ObjectChange& object : changes) {
    std::vector<std::string> values;
    values.reserve(object.values.size());
    for (const review::ValueChange& value : object.values) values.push_back(as_json(value));
    objects.push_back(std::format(R"({{"kind":"{}","address":{},"changes":[{}]{}}})", to_string(object.kind),
                                  json::to_text(object.address), join(values, ","),
                                  object.set_aside == 0 ? "" : std::format(R"(,"set_aside":{})", object.set_aside)));
  }
  return std::format("[{}]\n", join(objects, ",\n"));
}

}  // namespace tfkeep::cli
