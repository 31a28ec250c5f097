#include "review/plan/tree.h"

#include <algorithm>

#include "base/text.h"
#include "review/plan/placeholders.h"
#include "secrets/harmless.h"
#include "secrets/scan/characters.h"
#include "tfstate/layout.h"

namespace tfkeep::review {
namespace {

using json::Field;
using secrets::Reason;

// Whether `value` is written as jsonencode writes: keys in order, and no space between the parts.
bool is_canonical(json::Value value) {
  if (!value.is_container()) return true;
  const bool is_object = value.is(json::Kind::kObject);
  if (is_object && !std::ranges::is_sorted(value, {}, &json::Value::key)) return false;
  std::size_t size = value.has_children() ? 1 : 2;
  for (const json::Value child : value) size += (is_object ? child.key().size() + 3 : 0) + child.raw().size() + 1;
  return size == value.raw().size() && std::ranges::all_of(value, is_canonical);
}

bool has_unknown(Field mirror) { return mirror && (mirror->is_true() || std::ranges::any_of(*mirror, has_unknown)); }

// Nobody can act on a provider's hash of a secret, or on an id that also went into a secret parameter.
bool is_worth_warning(Reason reason, std::string_view text) {
  return reason != Reason::kHash && reason != Reason::kTooDeeplyEncoded && reason != Reason::kShared &&
         (reason != Reason::kCopy || !secrets::is_harmless(text));
}

// A word that merely stands under a name such as `auth` is masked, but is too doubtful to fail anyone's check.
bool is_named_only_by_parent(json::Value value) {
  const std::string key = to_lower(value.key());
  const bool is_named_elsewhere = key.empty() || key.ends_with("value") || key == "before" || key == "after";
  return !is_named_elsewhere && !secrets::is_secret_name(value.key()) && secrets::is_wordy(value.text());
}

// A password without quotes that starts with one of these is a comment or an anchor to YAML.
bool has_secret_as_syntax(std::string_view yaml) {
  return std::ranges::any_of(secrets::find_assigned_values(yaml), [](std::string_view value) {
    return (value.starts_with('#') || value.starts_with('&')) && !secrets::is_wordy(value.substr(1));
  });
}

// YAML's parser drops its comments.
std::string comments_of(std::string_view yaml) {
  std::string comments;
  for (const std::string_view line : lines(yaml)) {
    const std::size_t start = line.starts_with('#') ? 0 : line.find(" #");
    if (start != std::string_view::npos) comments.append(line.substr(start)).append("\n");
  }
  return comments;
}

Value::Kind kind_of(json::Value value) {
  switch (value.kind()) {
    case json::Kind::kNull: return Value::Kind::kNull;
    case json::Kind::kBoolean: return Value::Kind::kBoolean;
    case json::Kind::kNumber: return Value::Kind::kNumber;
    case json::Kind::kString: return value.text().starts_with(kHidden) ? Value::Kind::kHidden : Value::Kind::kString;
    case json::Kind::kArray: return Value::Kind::kList;
    case json::Kind::kObject: return Value::Kind::kMap;
  }
  std::unreachable();
}

}  // namespace

// Masking an attribute's name because some password is "name" would hide nothing, and give that password away.
bool is_schema_key(std::string_view key, Level level) {
  static constexpr secrets::Characters kInAttribute = secrets::kLower.with("_");
  return level == Level::kResource || (level == Level::kElement && kInAttribute.covers(key));
}

void TreeBuilder::add_members(Value& map, json::Value value, Field unknown, Level level) const {
  const Members known(value);
  const Members unknowns(unknown);
  map.children.reserve(static_cast<std::size_t>(known.end() - known.begin()));
  const auto add = [&](std::string_view key, Field inner, Field mirror) {
    Value& child = map.children.emplace_back(build(inner, mirror));
    child.key = key;
    child.has_secret_key = !is_schema_key(key, level) && sensitivity_.why(key);
    child.key_would_leak = child.has_secret_key && is_worth_warning(*sensitivity_.why(key), key);
  };
  for (const json::Value inner : known) {
    if (inner.key() == kHidden) {
      map.has_hidden_members = true;
    } else {
      // Of duplicate keys the last counts, as it does for the engines.
      if (!map.children.empty() && map.children.back().key == inner.key()) map.children.pop_back();
      add(inner.key(), inner, unknowns.find(inner.key()));
    }
  }
  const auto known_count = std::ssize(map.children);
  for (const json::Value mirror : unknowns) {
    if (!known.find(mirror.key()) && has_unknown(mirror)) add(mirror.key(), {}, mirror);
  }
  std::ranges::inplace_merge(map.children, map.children.begin() + known_count, {}, &Value::key);
}

void TreeBuilder::add_elements(Value& list, json::Value value, Field unknown) const {
  const std::vector<json::Value> known = elements(value);
  const std::vector<json::Value> unknowns = elements(unknown);
  const auto at = [](const auto& values, std::size_t i) { return i < values.size() ? values[i] : Field(); };
  list.children.reserve(known.size());
  for (std::size_t i = 0; i < known.size() || has_unknown(at(unknowns, i)); ++i) {
    list.children.push_back(build(at(known, i), at(unknowns, i), Level::kElement));
  }
}

void TreeBuilder::add_document(Value& string, const Decoded& decoded) const {
  const json::Value root = decoded.document->root();
  string.encoding = decoded.encoding;
  string.document = std::make_unique<Value>(TreeBuilder(sensitivity_, Source::kPlan).build(root));
  string.document->is_stream = string.document->is_one_or_many = decoded.is_stream;
  string.is_canonical = root.raw() == string.text && is_canonical(root);
}

// A document or a text is shown with its own secrets masked, unless the secret is the whole or cannot be placed.
void TreeBuilder::add_contents(Value& string, json::Value value) const {
  const secrets::Finder& finder = sensitivity_.finder();
  const Decoded* decoded = sensitivity_.embedded(value);
  if (decoded == nullptr && !string.secret) return;
  if (finder.is_wholly_marked(value)) {
    if (decoded != nullptr) add_document(string, *decoded);  // For the rules alone.
    return;
  }
  if (const std::optional<Reason> original = finder.original_of(string.text)) {
    if (decoded == nullptr) return;
    add_document(string, *decoded);
    string.secret = Reason::kCopy;
    // A provider declares a whole attribute sensitive for what it might hold. What this one holds is known.
    string.would_leak = original != Reason::kDeclared && !string.document->holds_secret &&
                        finder.find_copy(string.text) != Reason::kShared;
    return;
  }
  const bool is_yaml = decoded != nullptr && decoded->encoding == Value::Encoding::kYaml;
  if (is_yaml && (finder.holds_secret_with_syntax(string.text) || has_secret_as_syntax(string.text))) {
    decoded = nullptr;
    string.secret = sensitivity_.why(string.text);
    string.would_leak = string.secret && is_worth_warning(*string.secret, string.text);
  }
  if (decoded != nullptr) {
    add_document(string, *decoded);
    if (string.document->holds_secret) {
      string.secret = std::nullopt;
    } else {
      string.secret = is_yaml
                          ? finder.find_copy(string.text).or_else([&] { return finder.why(comments_of(string.text)); })
                          : sensitivity_.why(string.text);
    }
    string.would_leak = string.secret && is_worth_warning(*string.secret, string.text);
  }
  if (!string.secret || (decoded != nullptr && !is_yaml)) return;
  if (std::optional<std::string> masked = finder.mask(string.text, sensitivity_.stand_in())) {
    string.masked = std::make_unique<std::string>(*std::move(masked));
  }
}

Value TreeBuilder::build(Field value, Field unknown, Level level) const {
  if (source_ == Source::kState && value && level != Level::kResource && !sensitivity_.finder().is_marked(*value)) {
    if (const std::optional<json::Value> inner = tfstate::dynamic_value(*value)) return build(inner, {}, level);
  }
  Value node;
  if (unknown.is_true() || (!value && has_unknown(unknown))) {
    node.kind = Value::Kind::kUnknown;
  } else if (value) {
    node.kind = kind_of(*value);
    node.text = value->text();
    if (!node.is(Value::Kind::kHidden)) node.secret = sensitivity_.why(*value);
    node.is_withheld = node.secret == Reason::kLabelled || node.secret == Reason::kDeclared;
    node.would_leak = node.secret && node.is_scalar() && is_worth_warning(*node.secret, node.text) &&
                      (node.secret != Reason::kNamed || !is_named_only_by_parent(*value));
    if (node.is(Value::Kind::kMap)) add_members(node, *value, unknown, level);
    if (node.is(Value::Kind::kList)) add_elements(node, *value, unknown);
    if (node.is(Value::Kind::kString)) add_contents(node, *value);
  }
  node.holds_secret =
      node.secret || (node.document && node.document->holds_secret) ||
      std::ranges::any_of(node.children, [](const Value& child) { return child.holds_secret || child.has_secret_key; });
  node.hash = hash_of(node);
  return node;
}

}  // namespace tfkeep::review
