#pragma once

#include <mutex>

#include "base/clock.h"

namespace tfkeep {

// Notices when the time of day steps, by comparing it with the steady clock. Safe to call from any thread.
class ClockWatch {
 public:
  explicit ClockWatch(Clock& clock);

  // When a step was last noticed, or else when watching began.
  SteadyTime last_step();

  // Whether the time of day can be believed far enough to destroy something for its age. That takes an hour from the
  // start, because a machine may boot with a wrong clock, and a day from any step, which may yet be taken back.
  bool is_settled();

 private:
  Clock& clock_;
  std::mutex mutex_;  // Guards all below.
  Duration offset_;
  SteadyTime last_step_;
  Duration time_to_settle_ = std::chrono::hours(1);
};

}  // namespace tfkeep
