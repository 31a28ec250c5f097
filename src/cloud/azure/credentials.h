#pragma once

#include <memory>
#include <string>

#include "cloud/bearer.h"
#include "os/environment.h"

namespace tfkeep::azure {

// The public cloud, or the national one that ARM_ENVIRONMENT names.
struct Cloud {
  std::string_view name;
  std::string_view authority;
  std::string_view blob_suffix;
};
Result<Cloud> cloud_of(const Environment& environment);

// Signs in to Microsoft Entra ID as the azurerm provider would, or else as Azure's own libraries would. `resource` is,
// for one, https://vault.azure.net. docs/reference/cloud-credentials.md has the order.
std::shared_ptr<cloud::Bearer> bearer_for(std::string resource, Environment environment,
                                          const net::Transport& transport);

}  // namespace tfkeep::azure
