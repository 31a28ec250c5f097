#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/platform.h"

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

// A program that we have started. Dropping this neither stops nor reaps it. For one thread at a time.
class Child {
 public:
  static Result<Child> start(const Command& command);

  // Until `wait` has returned, no other process can have the child's id, so these reach nobody else.
  void signal(int number) const;
  void signal_group(int number) const;  // For a child that has its own session.

  bool has_ended() const;
  // Returns once the child has ended. Until then it calls `tick` every 20 ms, and whenever `wake_on` can be read.
  void supervise(const std::function<void()>& tick, int wake_on = -1) const;
  // Waits for the end, and gives the exit code. Call it once.
  Result<int> wait() const;

  // Reaps every child that has ended, other than `spared`. The first process of a container inherits orphans.
  static void reap_orphans(const Child* spared = nullptr);

 private:
  explicit Child(pid_t id) : id_(id) {}

  pid_t id_;
};

// As a shell reports it: 128 plus the signal for a process that was killed.
int exit_code(int wait_status);

// Turns this process into `command`. Returns only a failure.
std::unexpected<Error> become(const Command& command);

struct Captured {
  int exit_code = 0;
  std::string output;
};
// With `patience`, it runs in a session of its own, and is killed with all that it has started once that has run out.
Result<Captured> capture(Command command, std::optional<Duration> patience = {});

}  // namespace tfkeep::os
