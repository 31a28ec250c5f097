#include "review/rules/pods.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "compliance/kinds.h"
#include "json/writer.h"

namespace tfkeep::review {
namespace {

// The API's name for a block of the provider's that is a list there. Every other block occurs once.
std::optional<std::string> repeated_name(std::string_view block) {
  if (block == "init_container") return "initContainers";
  const bool is_repeated = block == "container" || block == "port" || block == "sysctl" || block == "volume";
  return is_repeated ? std::optional(std::string(block) + 's') : std::nullopt;
}

std::string api_name(std::string_view name) {
  std::string result;
  for (const std::string_view word : split(name, '_')) {
    const std::size_t capitals = word == "pid" || word == "ipc" || word == "api" ? word.size() : 1;
    result += result.empty() || word.empty() ? std::string(word)
                                             : to_upper(word.substr(0, capitals)).append(word.substr(capitals));
  }
  return result;
}

// A resource's value as the API server would be sent it, as far as the checks can tell.
class Manifest {
 public:
  Manifest(const Value& value, bool has_blocks) {
    write(value, has_blocks, false);
    text = std::move(out_).finish();
  }

  std::string text;
  std::set<std::string_view> secrets;
  bool is_incomplete = false;  // A setting that seems to be missing may only be unknown.

 private:
  static bool is_unknown(const Value& node) { return node.is(Value::Kind::kUnknown) || node.is(Value::Kind::kHidden); }
  static bool has_unknown(const Value& node) {
    return is_unknown(node) || std::ranges::any_of(node.children, has_unknown);
  }
  // Plan text leaves out what is null.
  static bool lacks(const Value& block, std::string_view name) {
    const Value* const member = block.find(name);
    return member == nullptr ? !block.has_hidden_members : member->is(Value::Kind::kNull);
  }
  static bool is_unset(const Value& node) {
    return node.is(Value::Kind::kNull) || is_unknown(node) ||
           (node.is_blank() && !node.is(Value::Kind::kMap) && node.text.empty());
  }

  void write(const Value& node, bool has_blocks, bool is_secret, bool is_context_block = false) {
    is_secret = is_secret || node.secret;
    is_incomplete = is_incomplete || node.has_hidden_members;
    if (node.is_scalar()) {
      if (is_secret) secrets.insert(node.text);
      out_.string(node.text);
    } else if (node.is(Value::Kind::kList)) {
      out_.open(json::Kind::kArray);
      for (const Value& element : node.children) {
        if (!is_unset(element)) write(element, has_blocks, is_secret);
      }
      out_.close(json::Kind::kArray);
    } else {
      out_.open(json::Kind::kObject);
      for (const Value& member : node.children) write_member(member, has_blocks, is_secret);
      if (is_context_block && lacks(node, "run_as_non_root")) out_.key("runAsNonRoot").raw("false");
      out_.close(json::Kind::kObject);
    }
  }

  void write_member(const Value& member, bool has_blocks, bool is_secret) {
    if (is_secret || member.has_secret_key) secrets.insert(member.key);
    if ((member.key == "security_context" || member.key == "securityContext") && has_unknown(member))
      is_incomplete = true;
    if (is_unset(member)) return;
    if (!has_blocks || member.key == "annotations") {
      out_.key(member.key);
      write(member, false, is_secret);
      return;
    }
    const bool is_repeated = member.is(Value::Kind::kList) && repeated_name(member.key);
    out_.key(is_repeated ? *repeated_name(member.key) : api_name(member.key));
    const bool is_block = member.is(Value::Kind::kList) && !is_repeated && !member.children[0].is_scalar() &&
                          !is_unknown(member.children[0]);
    // The provider sends run_as_non_root as false if the block leaves it out, which overrides what the pod says.
    write(is_block ? member.children[0] : member, true, is_secret || member.secret, member.key == "security_context");
  }

  json::Writer out_{json::Writer::Style::kCompact};
};

std::vector<compliance::Violation> violations_in(const Manifest& manifest, const compliance::Kind* kind) {
  const Result<json::Document> document = json::Document::parse(manifest.text);
  if (document && kind == nullptr) kind = compliance::kind_called(document->root().string_at("kind"));
  if (!document || kind == nullptr) return {};
  return compliance::check_pod(kind->pod_in(document->root()));
}

}  // namespace

std::vector<compliance::Violation> new_violations(const Subject& resource, Sensitivity& sensitivity) {
  const compliance::Kind* const kind = compliance::kind_of_resource_type(resource.type);
  if (resource.is_data || (kind == nullptr ? resource.type != "kubernetes_manifest" : !kind->pod)) return {};
  const auto manifest_of = [&](const Value& side) {
    const Value* const inner = kind == nullptr ? side.find("manifest") : nullptr;
    return Manifest(inner == nullptr ? side : *inner, kind != nullptr);
  };
  const Manifest after = manifest_of(resource.after);
  const std::set old(std::from_range, violations_in(manifest_of(resource.before), kind));
  std::vector<compliance::Violation> added = violations_in(after, kind);
  std::erase_if(added, [&](const compliance::Violation& one) {
    return old.contains(one) || (after.is_incomplete && one.standard == compliance::Standard::kRestricted);
  });
  std::ranges::stable_sort(added, {}, &compliance::Violation::standard);
  for (compliance::Violation& one : added) {
    const auto is_shown = [&](std::string_view secret) { return one.detail.contains(secret); };
    if (std::ranges::any_of(after.secrets, is_shown) || sensitivity.why(one.detail)) one.detail = kSensitiveText;
  }
  return added;
}

}  // namespace tfkeep::review
