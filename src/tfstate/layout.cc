#include "tfstate/layout.h"

#include <algorithm>
#include <array>
#include <format>
#include <ranges>
#include <span>

namespace tfkeep::tfstate {
namespace {

using json::Kind;
using enum Part;

struct Member {
  std::string_view key;
  Part part;
};

constexpr auto kStateMembers = std::to_array<Member>({
    {"version", kLiteral},
    {"terraform_version", kLiteral},
    {"serial", kLiteral},
    {"lineage", kLiteral},
    {"outputs", kOutputs},
    {"resources", kResource},
    {"check_results", kCheck},
    {"modules", kLegacyModule},
    {"backend", kData},
    {"remote", kData},
});
constexpr auto kOutputMembers = std::to_array<Member>({
    {"value", kData},
    {"type", kType},
    {"sensitive", kLiteral},
    {"deprecated", kData},
});
constexpr auto kResourceMembers = std::to_array<Member>({
    {"module", kAddress},
    {"mode", kLiteral},
    {"type", kLiteral},
    {"name", kLiteral},
    {"provider", kAddress},
    {"instances", kInstance},
    {"each", kLiteral},
});
constexpr auto kInstanceMembers = std::to_array<Member>({
    {"schema_version", kLiteral},
    {"attributes", kAttributes},
    {"sensitive_attributes", kLabels},
    {"identity_schema_version", kLiteral},
    {"private", kPrivate},
    {"dependencies", kAddress},
    {"index_key", kData},
    {"identity", kAttributes},
    {"attributes_flat", kFlatAttributes},
    {"status", kLiteral},
    {"deposed", kLiteral},
    {"create_before_destroy", kLiteral},
    {"skip_destroy", kLiteral},
    {"depends_on", kAddress},
    {"provider", kAddress},
    // Versions 1 to 3.
    {"id", kData},
    {"meta", kData},
    {"tainted", kLiteral},
});
constexpr auto kCheckMembers = std::to_array<Member>({
    {"object_kind", kLiteral},
    {"config_addr", kAddress},
    {"status", kLiteral},
    {"objects", kCheck},
    {"object_addr", kAddress},
    {"failure_messages", kData},
});
constexpr auto kLegacyModuleMembers = std::to_array<Member>({
    {"path", kLiteral},
    {"outputs", kOutputs},
    {"resources", kLegacyResources},
    {"depends_on", kAddress},
});
constexpr auto kLegacyResourceMembers = std::to_array<Member>({
    {"type", kLiteral},
    {"depends_on", kAddress},
    {"primary", kInstance},
    {"deposed", kInstance},
    {"tainted", kInstance},
    {"provider", kAddress},
});

std::span<const Member> members_of(Part part) {
  switch (part) {
    case kState: return kStateMembers;
    case kOutput: return kOutputMembers;
    case kResource: return kResourceMembers;
    case kInstance: return kInstanceMembers;
    case kCheck: return kCheckMembers;
    case kLegacyModule: return kLegacyModuleMembers;
    case kLegacyResource: return kLegacyResourceMembers;
    default: return {};
  }
}

const Member* find_member(Part parent, std::string_view key) {
  const std::span<const Member> members = members_of(parent);
  const auto found = std::ranges::find_if(members, [&](const Member& one) { return is_same_text(one.key, key); });
  return found == members.end() ? nullptr : &*found;
}

Part expected_part(json::Value member, Part parent) {
  if (parent == kOutputs) return kOutput;
  if (parent == kLegacyResources) return kLegacyResource;
  const Member* const found = find_member(parent, member.key());
  return found == nullptr ? kData : found->part;
}

bool can_be(Part part, json::Value value) {
  switch (part) {
    case kType:
    case kLabels:
    case kPrivate:
    case kData: return true;
    case kLiteral:
    case kAddress: return !value.is(Kind::kObject);
    case kResource:
    case kInstance:
    case kCheck:
    case kLegacyModule: return value.is_container();
    default: return value.is(Kind::kObject);
  }
}

bool is_type(json::Value value) {
  constexpr std::array<std::string_view, 4> kPrimitives = {"string", "number", "bool", "dynamic"};
  constexpr std::array<std::string_view, 5> kCollections = {"list", "set", "map", "tuple", "object"};
  if (!value.is(Kind::kArray)) return std::ranges::contains(kPrimitives, value.text());
  return value.has_children() && std::ranges::contains(kCollections, (*value.begin()).text());
}

}  // namespace

Result<json::Document> parse_state(std::string_view state) {
  Result<json::Document> document = json::Document::parse(state);
  if (!document) return fail("cannot interpret the state", document.error());
  if (is_encrypted_envelope(document->root())) {
    return fail(Code::kInvalid, "cannot interpret the state: OpenTofu has encrypted it with a key of its own",
                "tfkeep already encrypts the state. To let it look inside, migrate off OpenTofu's state encryption.");
  }
  const std::uint64_t version = document->root().find("version").and_then(&json::Value::to_unsigned).value_or(0);
  if (version == 0) return fail(Code::kInvalid, "cannot interpret the state: it names no format version");
  if (version > kCurrentFormat) {
    return fail(Code::kInvalid, std::format("cannot interpret the state: format version {} is unknown", version));
  }
  return document;
}

bool is_encrypted_envelope(json::Value root) { return root.find("encrypted_data") && root.find("encryption_version"); }

Part part_of(json::Value child, json::Value parent, Part parent_part) {
  const Part part = parent.is(Kind::kArray) ? parent_part : expected_part(child, parent_part);
  if (!can_be(part, child)) return kData;
  // Only instances of versions 1 to 3 have an id of their own, and their attributes are flat.
  if (part == kAttributes && parent.find("id")) return kFlatAttributes;
  return part;
}

bool is_defined_member(Part parent, std::string_view key) { return find_member(parent, key) != nullptr; }

bool is_sensitive_output(json::Value output) {
  return std::ranges::any_of(output,
                             [](json::Value member) { return member.key() == "sensitive" && member.is_true(); });
}

std::string module_prefix(json::Value legacy_module) {
  std::string prefix;
  if (const std::optional<json::Value> path = legacy_module.find("path", Kind::kArray)) {
    for (const json::Value name : *path | std::views::drop(1)) prefix += std::format("module.{}.", name.text());
  }
  return prefix;
}

std::optional<json::Value> dynamic_value(json::Value value) {
  if (!value.is(Kind::kObject) || std::ranges::distance(value | std::views::take(3)) != 2) return std::nullopt;
  const std::optional<json::Value> type = value.find("type");
  return type && is_type(*type) ? value.find("value") : std::nullopt;
}

}  // namespace tfkeep::tfstate
