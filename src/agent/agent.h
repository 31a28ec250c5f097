#pragma once

#include <string>
#include <vector>

#include "agent/settings.h"
#include "base/console.h"
#include "base/secret.h"
#include "net/client.h"
#include "os/environment.h"

namespace tfkeep::agent {

struct Options {
  Settings settings;
  Secret token;
  api::AgentStatus status;
  bool is_single = false;           // Leave after one job.
  std::vector<std::string> passed;  // More names of variables that jobs may see. A * stands for any text.
};

// Takes jobs, one at a time and each in a process of its own, until it is asked to stop. It only ever connects outward.
// Call it before any thread exists.
Result<> run(const Options& options, const Environment& environment, const net::Transport& transport, Console& console);

}  // namespace tfkeep::agent
