#pragma once

#include "base/clock.h"

namespace tfkeep {

// Lets a long-running program finish in its own time after SIGTERM or Ctrl-C. SIGHUP and SIGPIPE are ignored.
// Create it before any thread exists.
class StopSignals {
 public:
  StopSignals();

  // Whether a stop has been asked for, now or earlier. Waits up to `patience` for that.
  bool wait(Duration patience = {});

 private:
  bool was_asked_ = false;
};

}  // namespace tfkeep
