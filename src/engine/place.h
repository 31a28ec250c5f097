#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "engine/backend_location.h"

namespace tfkeep::engine {

// Where one workspace's state is, in terms on which its own backend block and a `terraform_remote_state` agree.
struct Place {
  std::string type;
  Location location;

  // No `workspace` means that only the engine can work it out. A relative path starts at `folder`.
  static Place of(std::string_view type, hcl::Attributes settings, const std::optional<std::string>& workspace,
                  const Path& folder);

  bool is_known() const;
  // Whether this could be `known`, once the engine has worked out the rest.
  bool may_be(const Place& known) const;
  std::string id() const;
};

// These two give none if it is not known.
std::optional<std::string> s3_key(const hcl::Attributes& settings, const std::optional<std::string>& workspace);
// What the host of a `cloud` or a `remote` block calls the workspace.
std::optional<std::string> remote_workspace(const hcl::Attributes& settings,
                                            const std::optional<std::string>& workspace);

inline constexpr std::string_view kHcpTerraform = "app.terraform.io";

// The setting's value, or `otherwise` if there is no such setting. None if it is computed.
std::optional<std::string> setting_or(const hcl::Attributes& settings, const std::string& name,
                                      std::string_view otherwise = {});

}  // namespace tfkeep::engine
