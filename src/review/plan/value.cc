#include "review/plan/value.h"

#include <algorithm>
#include <utility>

#include "base/hash.h"

namespace tfkeep::review {

bool Value::is_blank() const {
  switch (kind) {
    case Kind::kNull: return true;
    case Kind::kBoolean: return text == "false";
    case Kind::kNumber: return text == "0";
    case Kind::kString: return text.empty();
    case Kind::kList:
    case Kind::kMap: return children.empty() && !has_hidden_members;
    case Kind::kUnknown:
    case Kind::kHidden: return false;
  }
  std::unreachable();
}

const Value* Value::find(std::string_view name) const {
  if (!is(Kind::kMap)) return nullptr;
  const auto found = std::ranges::lower_bound(children, name, {}, &Value::key);
  return found != children.end() && found->key == name ? &*found : nullptr;
}

const Value& Value::decoded() const {
  const bool is_base64 = encoding == Encoding::kBase64 || encoding == Encoding::kGzip;
  return is_base64 && !secret ? document->decoded() : *this;
}

std::uint64_t combine(std::uint64_t hash, std::uint64_t more) {
  constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  hash = ((hash * kGoldenRatio) ^ more) * kGoldenRatio;
  return hash ^ (hash >> 32U);
}

std::uint64_t hash_of(const Value& node) {
  if (node.document) return node.document->hash;
  if (node.meant) return combine(std::to_underlying(Value::Kind::kString), quick_hash(*node.meant));
  if (node.is_one_or_many && node.is(Value::Kind::kList) && node.children.size() == 1) return node.children[0].hash;
  std::uint64_t hash = combine(std::to_underlying(node.kind), quick_hash(node.text));
  for (const Value& child : node.children) {
    if (node.is(Value::Kind::kMap) && (child.is_blank() || child.is_default)) continue;
    hash = node.is_set ? hash + combine(1, child.hash) : combine(combine(hash, quick_hash(child.key)), child.hash);
  }
  return hash;
}

bool same(const Value& left, const Value& right) {
  return left.hash == right.hash && left.kind == right.kind && !left.is(Value::Kind::kUnknown) &&
         left.text == right.text &&
         std::ranges::equal(left.children, right.children, [](const Value& one, const Value& other) {
           return one.key == other.key && same(one, other);
         });
}

std::string plain_path(std::span<const Step> trail) {
  std::string path;
  for (const Step& step : trail) {
    if (step.into != Step::Into::kMember) continue;
    if (!path.empty()) path += '.';
    path += step.node->key;
  }
  return path;
}

}  // namespace tfkeep::review
