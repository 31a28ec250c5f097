#pragma once

#include <chrono>
#include <csignal>
#include <optional>

#include "os/files.h"
#include "os/process.h"

// Keeps the backend alive for as long as the engine needs it, whatever happens to the process that the user started.
//
// That process, the front, only waits and passes signals on. Its child, the supervisor, does the work and starts the
// engine; `ps` shows it as `keep-state`. All three share a process group. An engine stops cleanly on one interrupt but
// abandons its state on two, so each signal must reach it exactly once: one that the supervisor also got itself went to
// the whole group (Ctrl-C) and is not passed on. A hang-up, or the front's death, becomes one interrupt.
namespace tfkeep::os {

// Returns in the supervisor. The front exits as the supervisor does. Call it before any thread exists.
Result<> fork_supervisor();

// From its creation on, the signals that would end the supervisor go to its child instead. One for each process.
class Supervisor {
 public:
  static Result<Supervisor> arm();

  // Gives the exit code. Starts nothing if a signal has already come.
  Result<int> run(const Command& command);

  bool was_signalled();

 private:
  explicit Supervisor(Fd events) : events_(std::move(events)) {}

  void read_events();
  void pass_on(const Child& child);

  Fd events_;
  int seen_by_front_ = 0;
  int seen_by_child_ = 0;  // Sent to the group, or passed on by us.
  int last_signal_ = 0;
  bool abandoned_ = false;
  std::optional<std::chrono::steady_clock::time_point> pass_on_at_;
};

// Holds back Ctrl-C and its kin while it exists, so that a short command cannot leave its lock behind.
class Uninterrupted {
 public:
  Uninterrupted();
  Uninterrupted(const Uninterrupted&) = delete;
  Uninterrupted& operator=(const Uninterrupted&) = delete;
  ~Uninterrupted();

  // Whether one of them is waiting, so that a long command can stop at a clean point.
  static bool is_stop_wanted();

 private:
  sigset_t original_{};
};

}  // namespace tfkeep::os
