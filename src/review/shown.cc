#include "review/shown.h"

#include <format>

#include "base/text.h"
#include "json/writer.h"
#include "review/diff/line_diff.h"
#include "secrets/characters.h"

namespace tfkeep::review {
namespace {

using Kind = Value::Kind;

constexpr std::string_view kUnchanged = "(unchanged)";

// The words that stand for `node`, if it cannot be shown.
std::optional<std::string_view> stand_in(const Value& node) {
  if (node.is(Kind::kUnknown)) return kUnknownText;
  if (node.is(Kind::kHidden)) return kUnchanged;
  return node.secret ? std::optional(kSensitiveText) : std::nullopt;
}

std::string_view key_of(const Value& node) { return node.has_secret_key ? kSensitiveText : node.key; }

bool is_identifier(std::string_view text) {
  static constexpr secrets::Characters kInIdentifier = secrets::kAlphanumeric.with("_-");
  return !text.empty() && !secrets::kDigit(text.front()) && kInIdentifier.covers(text);
}

std::string as_json(const Value& node);

void write_json(const Value& node, json::Writer& out) {
  if (const auto words = stand_in(node)) {
    out.string(*words);
  } else if (node.is(Kind::kString)) {
    const bool is_rewritten = node.document && (node.holds_secret || node.text.contains("\\u0000"));
    out.string(is_rewritten ? as_json(*node.document) : node.text);
  } else if (node.is(Kind::kMap) || node.is(Kind::kList)) {
    const json::Kind container = node.is(Kind::kMap) ? json::Kind::kObject : json::Kind::kArray;
    out.open(container);
    for (const Value& child : node.children) write_json(child, node.is(Kind::kMap) ? out.key(key_of(child)) : out);
    out.close(container);
  } else {
    out.raw(node.is(Kind::kNull) ? "null" : node.text);
  }
}

std::string as_json(const Value& node) {
  json::Writer out(json::Writer::Style::kCompact);
  write_json(node, out);
  return std::move(out).finish();
}

void write_text(const Value& node, bool exact, std::string& out);

void write_members(const Value& map, bool exact, std::string& out) {
  std::string_view separator;
  out += '{';
  for (const Value& child : map.children) {
    if (!exact && child.is_blank() && child.text.empty()) continue;
    out += std::exchange(separator, ", ");
    out += is_identifier(key_of(child)) ? std::string(key_of(child)) : json::quote(key_of(child));
    // A lone block is written as it is in a configuration.
    const bool is_block = !exact && !child.secret && child.is(Kind::kList) && child.children.size() == 1 &&
                          child.children[0].is(Kind::kMap);
    out += is_block ? " " : " = ";
    write_text(is_block ? child.children[0] : child, exact, out);
  }
  out += '}';
}

void write_text(const Value& node, bool exact, std::string& out) {
  if (const auto words = stand_in(node)) {
    out += *words;
  } else if (node.document && (!exact || node.is_canonical || node.holds_secret)) {
    out += "jsonencode(";
    write_text(*node.document, true, out);
    out += ')';
  } else if (node.is(Kind::kString)) {
    out += json::quote(node.text);
  } else if (node.is(Kind::kMap)) {
    write_members(node, exact, out);
  } else if (node.is(Kind::kList)) {
    out += '[';
    for (std::string_view separator; const Value& child : node.children) {
      out += std::exchange(separator, ", ");
      write_text(child, exact, out);
    }
    out += ']';
  } else {
    out += node.is(Kind::kNull) ? "null" : node.text;
  }
}

std::string as_text(const Value& node, bool exact) {
  std::string text;
  write_text(node, exact, text);
  return text;
}

std::string label_of(const Step& step) {
  static constexpr secrets::Characters kBare = secrets::kAlphanumeric.with("_-./:@*");
  if (step.identity.empty()) return std::format("[{}]", step.after == kNowhere ? step.before : step.after);
  std::vector<std::string> parts;
  for (const Value* const member : step.identity) {
    const bool is_bare = !member->holds_secret && kBare.covers(member->text);
    std::string value(kSensitiveText);
    if (!step.node->secret) value = is_bare ? std::string(member->text) : as_text(*member, false);
    parts.push_back(std::format("{}={}", key_of(*member), value));
  }
  return std::format("[{}]", join(parts, ","));
}

// What is secret on one side is secret on the other: the old password is one too.
std::optional<Shown> show(const Value* node, const Value* other, bool exact) {
  if (node == nullptr) return std::nullopt;
  const bool says_nothing = node->is(Kind::kNull) || node->is(Kind::kUnknown);
  if (!says_nothing && other != nullptr && other->secret)
    return Shown{json::quote(kSensitiveText), std::string(kSensitiveText)};
  return Shown{as_json(*node), as_text(*node, exact)};
}

std::vector<std::string> lines_of(const Edit& edit, bool exact) {
  const auto is_plain_text = [&](const Value* node) {
    return node == nullptr || node->is(Kind::kNull) ||
           (node->is(Kind::kString) && !node->holds_secret && (exact || !node->document));
  };
  if (!is_plain_text(edit.before) || !is_plain_text(edit.after)) return {};
  const std::string_view before = edit.before == nullptr ? "" : edit.before->text;
  const std::string_view after = edit.after == nullptr ? "" : edit.after->text;
  return trim(before).contains('\n') || trim(after).contains('\n') ? diff_lines(before, after)
                                                                   : std::vector<std::string>();
}

Move move_of(const Step& step) {
  const bool is_value = step.node->is_scalar() && step.node->text.size() < 100;
  return {is_value ? as_text(*step.node, false) : label_of(step), step.before, step.after};
}

}  // namespace

PathPieces shown(const Trail& trail) {
  PathPieces pieces;
  for (const Step& step : trail) {
    if (step.into == Step::Into::kMember) {
      const std::string_view key = key_of(*step.node);
      pieces.push_back(is_identifier(key) ? std::format(".{}", key) : std::format("[{}]", json::quote(key)));
    } else if (step.into == Step::Into::kElement && (!step.is_only_block || !step.identity.empty())) {
      pieces.push_back(label_of(step));
    }
  }
  return pieces;
}

Change shown(const Edit& edit, bool exact) {
  Change change{.kind = edit.kind,
                .path = shown(edit.trail),
                .before = show(edit.before, edit.after, exact),
                .after = show(edit.after, edit.before, exact),
                .lines = lines_of(edit, exact),
                .is_only_formatting = edit.is_only_formatting};
  change.is_null_against_blank = edit.before != nullptr && edit.after != nullptr && edit.kind != ChangeKind::kChange &&
                                 edit.before->is_blank() && edit.after->is_blank();
  const bool is_element = !edit.trail.empty() && edit.trail.back().into == Step::Into::kElement;
  if (is_element && edit.kind == ChangeKind::kAdd) change.index = edit.trail.back().after;
  if (is_element && edit.kind == ChangeKind::kRemove) change.index = edit.trail.back().before;
  for (const Step& step : edit.moved) change.moves.push_back(move_of(step));
  if (edit.moved.size() == 1) change.path.push_back(label_of(edit.moved.front()));
  return change;
}

}  // namespace tfkeep::review
