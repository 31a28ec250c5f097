#include "base/clock.h"

#include <algorithm>
#include <condition_variable>
#include <format>
#include <map>
#include <random>
#include <sstream>
#include <thread>

#include "base/text.h"

namespace tfkeep {
namespace {

class SystemClock final : public Clock {
 public:
  Time now() override { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }
  SteadyTime steady_now() override { return std::chrono::floor<Duration>(std::chrono::steady_clock::now()); }
  void sleep(Duration duration) override { std::this_thread::sleep_for(duration); }
};

}  // namespace

Clock& system_clock() {
  static SystemClock clock;
  return clock;
}

bool sleep_unless_stopped(const std::stop_token& stop, Duration duration) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, duration, [] { return false; });
  return !stop.stop_requested();
}

std::string format_time(Time time) { return std::format("{:%FT%T}Z", time); }

std::string to_the_second(Time time) {
  return std::format("{:%FT%T}Z", std::chrono::floor<std::chrono::seconds>(time));
}

std::optional<Time> parse_time(std::string_view text) {
  std::istringstream in{std::string(text)};
  // Apart, because nanoseconds since 1970 overflow in 2262.
  std::chrono::sys_days day;
  std::chrono::nanoseconds time_of_day{};
  if (!(in >> std::chrono::parse("%FT", day) >> std::chrono::parse("%TZ", time_of_day))) return std::nullopt;
  if (time_of_day >= std::chrono::days(1)) return std::nullopt;  // The library takes up to 99 seconds.
  return day + std::chrono::floor<Duration>(time_of_day);
}

Result<Duration> parse_duration(std::string_view text) {
  using namespace std::chrono_literals;
  constexpr std::uint64_t kMaxCount = 1'000'000;
  const std::map<std::string, Duration> units = {{"s", 1s}, {"m", 1min}, {"h", 1h}, {"d", 24h}, {"w", 168h}};
  const std::size_t digits = text.empty() ? 0 : text.size() - 1;
  const std::optional<std::uint64_t> count = parse_unsigned(text.substr(0, digits));
  const auto unit = units.find(to_lower(text.substr(digits)));
  if (count && *count <= kMaxCount && unit != units.end()) return unit->second * static_cast<int>(*count);
  return fail(Code::kInvalid, std::format("\"{}\" is not a length of time", text),
              "Write a number and s, m, h, d or w: 90d");
}

Duration Backoff::next() {
  std::random_device random;
  const Duration pause{std::uniform_int_distribution(ceiling_.count() / 2, ceiling_.count())(random)};
  ceiling_ = std::min(ceiling_ * 2, longest_);
  return pause;
}

}  // namespace tfkeep
