#pragma once

#include <atomic>
#include <thread>

#include "base/clock.h"
#include "os/stop_signals.h"

namespace tfkeep::agent {

// Shares out the time between SIGTERM and SIGKILL. Create it before any thread exists. Safe to call from any thread.
class Countdown {
 public:
  Countdown(Clock& clock, Duration total)
      : clock_(clock), total_(total), watcher_(std::bind_front(&Countdown::watch, this)) {}

  bool has_begun() const { return has_used(0); }
  // A short job finishes by itself, and an interrupted engine needs time for the changes that it has begun.
  bool is_time_to_interrupt() const { return has_used(25); }
  bool is_time_to_kill() const { return has_used(80); }
  bool is_time_to_leave() const { return has_used(90); }

 private:
  bool has_used(int percent) const {
    const SteadyTime begun = begun_;
    return begun != SteadyTime() && clock_.steady_now() >= begun + (total_ * percent / 100);
  }

  void watch(const std::stop_token& stop) {
    while (!stop.stop_requested() && begun_.load() == SteadyTime()) {
      if (signals_.wait(std::chrono::milliseconds(50))) begun_ = clock_.steady_now();
    }
  }

  Clock& clock_;
  Duration total_;
  StopSignals signals_;
  std::atomic<SteadyTime> begun_;
  std::jthread watcher_;
};

}  // namespace tfkeep::agent
