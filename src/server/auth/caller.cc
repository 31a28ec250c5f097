#include "server/auth/caller.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "net/address.h"

namespace tfkeep::server {
namespace {

constexpr std::array<std::string_view, 6> kRoles = {"none", "outputs", "read", "plan", "write", "admin"};

}  // namespace

std::string_view to_string(Role role) { return kRoles.at(std::to_underlying(role)); }

Result<Role> parse_role(std::string_view text) {
  const auto* const found = std::find(kRoles.begin() + 1, kRoles.end(), to_lower(text));
  if (found != kRoles.end()) return static_cast<Role>(found - kRoles.begin());
  return fail(Code::kInvalid, std::format("\"{}\" is not a role", text), "Use outputs, read, plan, write or admin.");
}

Result<> check_name(std::string_view what, std::string_view name, std::size_t longest) {
  if (name.size() <= longest && net::is_made_of(name, "-_.") && !name.starts_with('.')) return {};
  return fail(
      Code::kInvalid, std::format("\"{}\" cannot be the name of {}", name.substr(0, longest + 1), what),
      std::format("Use at most {} letters, digits, hyphens, underscores and dots, with no dot first.", longest));
}

Result<> check_workspace_pattern(std::string_view pattern) {
  const bool fits_a_name =
      !pattern.starts_with('.') && pattern.size() - std::ranges::count(pattern, '*') <= kLongestWorkspaceName;
  if (pattern.size() <= 256 && net::is_made_of(pattern, "-_.*") && fits_a_name) return {};
  return fail(Code::kInvalid, "that is not a pattern of workspaces", "Write a name, with * for any text: 'prod-*'");
}

}  // namespace tfkeep::server
