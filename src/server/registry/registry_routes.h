#pragma once

#include <string>
#include <vector>

#include "server/registry/registry.h"
#include "server/web/mount.h"

namespace tfkeep::server {

void mount_registry(Mount& mount);

// One function for each other file of routes.
std::vector<Route> tfe_module_routes(Registry& registry);
std::vector<Route> registry_pages(Registry& registry);

Result<> check_reads_modules(const Call& call);
Result<> check_publishes_modules(const Call& call);
// By the path's {module} and {provider}. It is for a caller who may read modules.
Result<Module> named_module(Registry& registry, const Call& call);

// A workspace that the caller may read, whose current state was applied with the module.
struct ModuleUser {
  std::string workspace;
  std::string address;  // Of the `module` block.
  std::string version;
};
TFKEEP_FIELDS(ModuleUser, workspace, address, version)
Result<std::vector<ModuleUser>> users_of(const Call& call, const Module& module);

// What a `module` block has as its source.
std::string source_of(const Call& call, const Module& module);

}  // namespace tfkeep::server
