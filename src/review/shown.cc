#include "review/shown.h"

#include <algorithm>
#include <format>

#include "base/text.h"
#include "json/writer.h"
#include "review/diff/line_diff.h"
#include "secrets/harmless.h"
#include "secrets/scan/characters.h"

namespace tfkeep::review {
namespace {

using Kind = Value::Kind;

std::string label_of(const Step& step, ValueText style) {
  static constexpr secrets::Characters kBare = secrets::kAlphanumeric.with("_-./:@*");
  if (step.identity.empty()) return std::format("[{}]", step.after == kNowhere ? step.before : step.after);
  style.exact = false;
  std::vector<std::string> parts;
  for (const Value* const member : step.identity) {
    const bool is_bare = !member->holds_secret && kBare.covers(member->text);
    std::string value(style.stand_in);
    if (!step.node->secret) value = is_bare ? std::string(member->text) : style.as_text(*member);
    parts.push_back(std::format("{}={}", style.key_of(*member), value));
  }
  return std::format("[{}]", join(parts, ","));
}

bool has_many_lines(const Value* node) { return node != nullptr && trim(node->decoded().text).contains('\n'); }

// What is secret on one side is secret on the other: the old password is one too.
std::optional<Shown> show(const Value* node, const Value* other, const ValueText& style) {
  if (node == nullptr) return std::nullopt;
  const bool says_nothing = node->is(Kind::kNull) || node->is(Kind::kUnknown);
  const bool hides_other = other != nullptr && (other->secret || (other->is(Kind::kString) && other->holds_secret));
  if (says_nothing || !hides_other || (!other->secret && node->is_blank()))
    return Shown{style.as_json(*node), style.as_text(*node)};
  const bool are_lines = other->masked && node->is(Kind::kString) && !node->document && !has_many_lines(node) &&
                         !has_many_lines(other) && (node->masked || !node->secret);
  if (are_lines) {
    const std::string text = node->masked ? *node->masked : mask_like(*other->masked, node->text, style.stand_in);
    if (text != style.stand_in) return Shown{json::quote(text), json::quote(text)};
  }
  return Shown{json::quote(style.stand_in), std::string(style.stand_in)};
}

// One side of a change, for a diff of lines.
struct Lined {
  std::string shown;
  std::optional<std::string_view> real;  // Absent if it is a document that was written anew.

  Text text() const { return {real.value_or(shown), shown}; }
};

std::optional<Lined> lined(const Value* node, const ValueText& style, bool is_unindented) {
  if (node == nullptr || node->is(Kind::kNull)) return Lined{.real = ""};
  if (!node->is(Kind::kString)) return std::nullopt;
  const Value& string = style.exact && !node->holds_secret && !has_many_lines(node) ? *node : node->decoded();
  if (string.encoding == Value::Encoding::kJson && (!style.exact || string.holds_secret)) return std::nullopt;
  if (is_unindented) return Lined{*string.meant, *string.meant};
  std::optional<std::string> contents = style.contents_of(string);
  if (!contents) return std::nullopt;
  return Lined{*std::move(contents), string.holds_secret && !string.masked ? std::nullopt : std::optional(string.text)};
}

std::vector<std::string> lines_of(const Edit& edit, const ValueText& style) {
  if ((!has_many_lines(edit.before) && !has_many_lines(edit.after)) || edit.is_only_formatting) return {};
  const auto has_meant = [](const Value* node) { return node != nullptr && node->meant && !node->holds_secret; };
  const bool is_unindented = has_meant(edit.before) && has_meant(edit.after);
  const std::optional<Lined> before = lined(edit.before, style, is_unindented);
  const std::optional<Lined> after = lined(edit.after, style, is_unindented);
  if (!before || !after) return {};
  // A document's lines do not say which of the other side's they replace, so that could show an old secret.
  if ((!before->real || !after->real) && !before->shown.empty() && !after->shown.empty()) return {};
  std::vector<std::string> lines = diff_lines(before->text(), after->text(), style.stand_in);
  if (is_unindented) lines.emplace_back("@indentation is not compared");
  const auto is_change = [](const std::string& line) { return line.starts_with('-') || line.starts_with('+'); };
  return std::ranges::any_of(lines, is_change) ? lines : std::vector<std::string>();
}

// A command that leaves a list, where another that has a secret stays or arrives.
bool may_be_old_secret(const Edit& edit) {
  if (edit.before == nullptr || !edit.before->is(Kind::kString) || edit.before->holds_secret || edit.trail.size() < 2)
    return false;
  return (edit.after == nullptr || !edit.after->holds_secret) && edit.trail.back().into == Step::Into::kElement &&
         edit.trail[edit.trail.size() - 2].node->holds_secret &&
         secrets::mask_random_words(edit.before->text, "") != edit.before->text;
}

Move move_of(const Step& step, const ValueText& style) {
  const bool is_value = step.node->is_scalar() && step.node->text.size() < 100;
  return {is_value ? ValueText{style.stand_in}.as_text(*step.node) : label_of(step, style), step.before, step.after};
}

}  // namespace

PathPieces shown(const Trail& trail, const ValueText& style) {
  PathPieces pieces;
  for (const Step& step : trail) {
    if (step.into == Step::Into::kMember) {
      const std::string_view key = style.key_of(*step.node);
      pieces.push_back(is_identifier(key) ? std::format(".{}", key) : std::format("[{}]", json::quote(key)));
    } else if (step.into == Step::Into::kElement && (!step.is_only_block || !step.identity.empty())) {
      pieces.push_back(label_of(step, style));
    }
  }
  return pieces;
}

Change shown(const Edit& edit, const ValueText& style) {
  Change change{.kind = edit.kind,
                .path = shown(edit.trail, style),
                .before = show(edit.before, edit.after, style),
                .after = show(edit.after, edit.before, style),
                .lines = lines_of(edit, style),
                .is_only_formatting = edit.is_only_formatting};
  if (may_be_old_secret(edit)) {
    const std::string text = json::quote(secrets::mask_random_words(edit.before->text, style.stand_in));
    change.before = {text, text};
    change.lines.clear();
  }
  change.is_null_against_blank = edit.before != nullptr && edit.after != nullptr && edit.kind != ChangeKind::kChange &&
                                 edit.before->is_blank() && edit.after->is_blank();
  const bool is_element = !edit.trail.empty() && edit.trail.back().into == Step::Into::kElement;
  if (is_element && edit.kind == ChangeKind::kAdd) change.index = edit.trail.back().after;
  if (is_element && edit.kind == ChangeKind::kRemove) change.index = edit.trail.back().before;
  for (const Step& step : edit.moved) change.moves.push_back(move_of(step, style));
  if (edit.moved.size() == 1) change.path.push_back(label_of(edit.moved.front(), style));
  return change;
}

}  // namespace tfkeep::review
