#pragma once

#include <thread>
#include <vector>

#include "os/files.h"
#include "os/process.h"

namespace tfkeep::os {

// An engine dies, with its state unsaved, when the reader of its output goes away (`| head`, a cancelled CI job).
// So where our standard output or error is a pipe, the engine gets one of ours, which never closes on it.
class OutputRelay {
 public:
  // Changes `command`. Destroying the result waits until the command's output has all been passed on.
  static Result<OutputRelay> attach(Command& command);

 private:
  Result<int> relay_to(int destination);

  std::vector<std::jthread> copiers_;
  std::vector<Fd> inlets_;  // Closed first, which lets the copiers end.
};

}  // namespace tfkeep::os
