#pragma once

#include <chrono>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/result.h"

namespace tfkeep {

using namespace std::chrono_literals;

using Duration = std::chrono::milliseconds;
using Time = std::chrono::sys_time<Duration>;
// Means something only within this process.
using SteadyTime = std::chrono::time_point<std::chrono::steady_clock, Duration>;

// Safe to call from any thread.
class Clock {
 public:
  virtual ~Clock() = default;
  // The time of day, for what is stored or shown. It may be wrong, and may step in either direction.
  virtual Time now() = 0;
  // A clock that never steps. Every wait and every time-out uses it.
  virtual SteadyTime steady_now() = 0;
  virtual void sleep(Duration duration) = 0;
};

Clock& system_clock();

// Sleeps by the real clock. Answers false, at once, when a stop is asked for.
bool sleep_unless_stopped(const std::stop_token& stop, Duration duration);

// RFC 3339 in UTC, to the millisecond: 2026-01-02T03:04:05.678Z.
std::string format_time(Time time);
std::string to_the_second(Time time);

// Reads RFC 3339 with up to nine fractional digits. The zone may also be "UTC", as old AWS tools wrote it.
std::optional<Time> parse_time(std::string_view text);

// A whole number and a unit: 90d.
Result<Duration> parse_duration(std::string_view text);

// Pauses between attempts: exponential, with jitter so that rivals fall out of step.
class Backoff {
 public:
  Backoff(Duration first, Duration longest) : ceiling_(first), longest_(longest) {}
  Duration next();

 private:
  Duration ceiling_;
  Duration longest_;
};

}  // namespace tfkeep
