#pragma once

#include "server/web/services.h"
#include "state/state_testing.h"

namespace tfkeep::server {

// A server without its routes, on a store in memory.
class ServerTest : public state::StateTest {
 protected:
  Workspace new_workspace(const std::string& name, const std::string& organization = "org") {
    return must(services.workspaces.create({}, {.organization = organization, .name = name}));
  }

  json::Log log{console, clock, json::Log::Level::kError};
  Root root{create(std::string(Root::kName)), crypto::make_authority("test", clock.now())};
  ServiceOptions options;
  Storage storage{root};
  Services services{storage, {.clock = &clock}, log, options};
};

}  // namespace tfkeep::server
