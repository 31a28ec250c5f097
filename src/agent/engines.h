#pragma once

#include <string>

#include "agent/settings.h"
#include "net/client.h"
#include "os/environment.h"

namespace tfkeep::agent {

struct Engine {
  Path program;
  std::string version;
};

// Looks in the agent's engine folders, their sub-folders and on PATH; "latest" is the highest version there. Otherwise
// it takes the release from the mirror, checks it against the mirror's checksums, and unpacks it below `scratch`. The
// download is kept, and checked again each time, because any job can write to the agent's folders.
Result<Engine> provide_engine(const Settings& settings, const std::string& name, const std::string& version,
                              const Environment& environment, net::Client& http, const Path& scratch);

}  // namespace tfkeep::agent
