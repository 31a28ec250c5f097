#pragma once

#include <memory>

#include "base/clock.h"
#include "base/console.h"
#include "net/client.h"
#include "os/environment.h"
#include "state/state.h"

namespace tfkeep::wrapper {

using state::State;

// The world outside a command.
struct Host {
  Environment environment;
  Console* console;
  Clock* clock;
  std::shared_ptr<net::Client> http;
  std::optional<std::string> default_engine;  // The name that we were started under, if that is an engine's.

  net::Transport transport() const { return {.client = http, .clock = clock, .console = console}; }
};

}  // namespace tfkeep::wrapper
