#include "review/plan/tree.h"

#include <algorithm>

#include "review/plan/placeholders.h"
#include "secrets/characters.h"
#include "secrets/harmless.h"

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

// Masking an attribute's name because some password is "name" would hide nothing, and give that password away.
bool is_schema_key(std::string_view key, Level level) {
  static constexpr secrets::Characters kInAttribute = secrets::kLower.with("_");
  return level == Level::kResource || (level == Level::kElement && kInAttribute.covers(key));
}

bool has_unknown(Field mirror) { return mirror && (mirror->is_true() || std::ranges::any_of(*mirror, has_unknown)); }

void add_members(Value& map, json::Value value, Field unknown, Level level, Sensitivity& sensitivity) {
  const Members known(value);
  const Members unknowns(unknown);
  const auto add = [&](std::string_view key, Field inner, Field mirror) {
    Value& child = map.children.emplace_back(build_tree(inner, mirror, Level::kValue, sensitivity));
    child.key = key;
    child.has_secret_key = !is_schema_key(key, level) && sensitivity.why(key);
  };
  for (const json::Value inner : known) {
    if (inner.key() == kHidden) {
      map.has_hidden_members = true;
    } else {
      add(inner.key(), inner, unknowns.find(inner.key()));
    }
  }
  const auto known_count = std::ssize(map.children);
  for (const json::Value mirror : unknowns) {
    if (!known.find(mirror.key()) && has_unknown(mirror)) add(mirror.key(), {}, mirror);
  }
  std::ranges::inplace_merge(map.children, map.children.begin() + known_count, {}, &Value::key);
}

void add_elements(Value& list, json::Value value, Field unknown, Sensitivity& sensitivity) {
  const std::vector<json::Value> known = elements(value);
  const std::vector<json::Value> unknowns = elements(unknown);
  const auto at = [](const auto& values, std::size_t i) { return i < values.size() ? values[i] : Field(); };
  list.children.reserve(known.size());
  for (std::size_t i = 0; i < known.size() || has_unknown(at(unknowns, i)); ++i) {
    list.children.push_back(build_tree(at(known, i), at(unknowns, i), Level::kElement, sensitivity));
  }
}

// Nobody can act on a provider's hash of a secret, or on an id that also went into a secret parameter.
bool is_worth_warning(Reason reason, std::string_view text) {
  return reason != Reason::kHash && reason != Reason::kTooDeeplyEncoded &&
         (reason != Reason::kCopy || !secrets::is_harmless(text));
}

// A document is shown with its own secrets masked, unless the secret is the whole or cannot be placed.
void add_document(Value& string, json::Value document, Sensitivity& sensitivity) {
  string.document = std::make_unique<Value>(build_tree(document, {}, Level::kValue, sensitivity));
  string.is_canonical = document.raw() == string.text && is_canonical(document);
  if (string.is_withheld || string.secret == Reason::kNamed) return;
  const std::optional<Reason> original = sensitivity.original_of(string.text);
  if (original) {
    string.secret = Reason::kCopy;
  } else {
    string.secret = string.document->holds_secret ? std::nullopt : sensitivity.why(string.text);
  }
  // A provider declares a whole attribute sensitive for what it might hold. What this one holds is known.
  string.would_leak = string.secret && original != Reason::kDeclared && !string.document->holds_secret &&
                      is_worth_warning(*string.secret, string.text);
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

Value build_tree(Field value, Field unknown, Level level, Sensitivity& sensitivity) {
  Value node;
  if (unknown.is_true() || (!value && has_unknown(unknown))) {
    node.kind = Value::Kind::kUnknown;
  } else if (value) {
    node.kind = kind_of(*value);
    node.text = value->text();
    if (!node.is(Value::Kind::kHidden)) node.secret = sensitivity.why(*value);
    node.is_withheld = node.secret == Reason::kLabelled || node.secret == Reason::kDeclared;
    node.would_leak = node.secret && node.is_scalar() && is_worth_warning(*node.secret, node.text);
    if (node.is(Value::Kind::kMap)) add_members(node, *value, unknown, level, sensitivity);
    if (node.is(Value::Kind::kList)) add_elements(node, *value, unknown, sensitivity);
    if (const Field document = sensitivity.embedded(*value)) add_document(node, *document, sensitivity);
  }
  node.holds_secret =
      node.secret || (node.document && node.document->holds_secret) ||
      std::ranges::any_of(node.children, [](const Value& child) { return child.holds_secret || child.has_secret_key; });
  node.hash = hash_of(node);
  return node;
}

}  // namespace tfkeep::review
