#include "secrets/references.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "secrets/harmless.h"
#include "secrets/names.h"
#include "secrets/scan/characters.h"

namespace tfkeep::secrets {
namespace {

// Before "secret", these make it a Secret of Kubernetes. An OAuth `token_secret` is not one.
constexpr auto kKindsOfSecret = std::to_array<std::string_view>(
    {"password", "credential", "credentials", "creds", "tls", "cert", "certificate", "pull"});
// Settings that stand beside secrets end in one of these.
constexpr auto kSettingEndings = std::to_array<std::string_view>({
    "name",      "names",    "namespace", "user",   "database", "host",   "region",  "path", "file",
    "type",      "kind",     "mode",      "method", "provider", "driver", "version", "role", "issuer",
    "mechanism", "strategy", "engine",    "header", "scope",    "scopes", "ref",
});

std::string squeezed(std::string_view name) {
  std::string letters = to_lower(name.substr(name.rfind('.') + 1));
  std::erase_if(letters, [](char c) { return !kLetter(c); });
  return letters;
}

bool ends_in_any(std::string_view text, std::span<const std::string_view> endings) {
  return std::ranges::any_of(endings, [&](std::string_view ending) { return text.ends_with(ending); });
}

}  // namespace

bool names_a_secret(std::string_view name, std::string_view value) {
  if (!is_wordy(value)) return false;
  const std::string whole = squeezed(name);
  if (whole.contains("existing") && whole.contains("secret")) return true;
  const std::size_t secret = whole.rfind("secret");
  return (whole.ends_with("secret") || whole.ends_with("secrets")) &&
         ends_in_any(std::string_view(whole).substr(0, secret), kKindsOfSecret);
}

bool is_about_a_secret(json::Value member, json::Value object) {
  if (names_a_secret(member.key(), member.text())) return !member.is_container();
  if (member.is_container() || !is_wordy(member.text())) return false;
  const std::string name = squeezed(member.key());
  const std::string parent = squeezed(object.key());
  if (name == "secret" || name == "secretkey" || name == "key") {
    // As in Cloud Run's secret_key_ref, an ExternalSecret, or a selector of one key of a Secret.
    constexpr std::ptrdiff_t kMostMembers = 8;
    if (std::ranges::next(object.begin(), kMostMembers, object.end()) != object.end()) return false;
    if (parent.ends_with("ref") || object.find("remoteRef")) return true;
    const auto members = std::ranges::distance(object);
    const bool is_version_of_google =
        object.find("version") && (object.find("project_id") || (members == 2 && parent.empty()));
    if (name == "key") return parent.ends_with("secret") && object.find("name");
    return name == "secret" && (object.find("items") || is_version_of_google);
  }
  if (is_secret_name(member.key())) return false;
  const bool selects_key = name.ends_with("key") && is_secret_name(member.key().substr(0, member.key().size() - 3));
  // In a map of passwords, `database` is the database's.
  const bool is_collection = parent.ends_with('s') && !parent.ends_with("credentials");
  return selects_key || (!is_collection && ends_in_any(name, kSettingEndings));
}

std::string_view closing_of_placeholder(std::string_view text) {
  if (text.starts_with("{{")) return "}}";
  if (text.starts_with("${")) return "}";
  if (text.starts_with("$(") || text.starts_with("@Microsoft.KeyVault(")) return ")";
  return text.starts_with('`') ? "`" : "";
}

bool is_placeholder(std::string_view value) {
  static constexpr Characters kInVariable = kLetter.with("_");
  if (const std::string_view closing = closing_of_placeholder(value); !closing.empty()) {
    // It may have a default, or spell the secret out.
    const bool has_more =
        value.contains(":-") || value.contains(":=") || value.contains("echo ") || value.contains("printf ");
    return value.size() > 2 && value.ends_with(closing) && !has_more && mask_random_words(value, "") == value;
  }
  if (!take(value, "$") || !kInVariable.covers(value)) return false;
  return is_secret_name(value) || (value == to_upper(value) && (value.contains('_') || value.size() <= 4));
}

}  // namespace tfkeep::secrets
