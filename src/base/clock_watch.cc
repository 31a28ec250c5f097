#include "base/clock_watch.h"

#include <utility>

namespace tfkeep {
namespace {

Duration offset_of(Clock& clock) { return clock.now().time_since_epoch() - clock.steady_now().time_since_epoch(); }

}  // namespace

ClockWatch::ClockWatch(Clock& clock) : clock_(clock), offset_(offset_of(clock)), last_step_(clock.steady_now()) {}

SteadyTime ClockWatch::last_step() {
  const std::scoped_lock lock(mutex_);
  const Duration before = std::exchange(offset_, offset_of(clock_));
  if (std::chrono::abs(offset_ - before) > 10s) {
    last_step_ = clock_.steady_now();
    time_to_settle_ = 24h;
  }
  return last_step_;
}

bool ClockWatch::is_settled() {
  const SteadyTime since = last_step();
  const std::scoped_lock lock(mutex_);
  return clock_.steady_now() - since >= time_to_settle_;
}

}  // namespace tfkeep
