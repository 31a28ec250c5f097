#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "os/environment.h"
#include "os/files.h"

namespace tfkeep::os {

struct Command {
  Path program;
  std::vector<std::string> arguments;
  Environment environment;
  std::optional<int> input;  // Descriptors to use in place of our own standard ones.
  std::optional<int> output;
  std::optional<int> errors;
  bool has_own_session = false;  // Otherwise it stays in our process group, and can use the terminal.
};

// `name` itself if it has a slash, or else the first match on PATH that is not this very program under another name.
std::optional<Path> find_program(std::string_view name, const Environment& environment);

// The running program, even if an upgrade has replaced its file.
inline Path this_program() { return "/proc/self/exe"; }

Result<pid_t> spawn(const Command& command);

// As a shell reports it: 128 plus the signal for a process that was killed.
int exit_code(int wait_status);

// Turns this process into `command`. Returns only a failure.
std::unexpected<Error> become(const Command& command);

struct Captured {
  int exit_code = 0;
  std::string output;
};
Result<Captured> capture(Command command);

}  // namespace tfkeep::os
