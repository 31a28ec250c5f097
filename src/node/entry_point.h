#pragma once

#include <functional>
#include <string>

#include "base/clock.h"
#include "os/process.h"

namespace tfkeep::node {

struct Ending {
  std::string failure;  // Empty if it exited with 0.
  std::string log;      // The end of its output and errors.
};

// Runs `command` in `folder`. At the time-out, or once `should_stop`, its whole process group is ended. What it leaves
// running after an exit of its own is left alone.
Result<Ending> run_entry_point(os::Command command, const Path& folder, Duration timeout, Clock& clock,
                               const std::function<bool()>& should_stop);

}  // namespace tfkeep::node
