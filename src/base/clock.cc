#include "base/clock.h"

#include <algorithm>
#include <condition_variable>
#include <ctime>
#include <format>
#include <map>
#include <random>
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

std::optional<Duration> offset_of(std::string_view zone) {
  if (zone.starts_with('Z') || zone == "UTC") return Duration();
  if (zone.size() != 6 || (zone[0] != '+' && zone[0] != '-') || zone[3] != ':') return std::nullopt;
  const std::uint64_t hours = parse_unsigned(zone.substr(1, 2)).value_or(24);
  const std::uint64_t minutes = parse_unsigned(zone.substr(4)).value_or(60);
  if (hours > 23 || minutes > 59) return std::nullopt;
  return (zone[0] == '+' ? 1min : -1min) * static_cast<int>((hours * 60) + minutes);
}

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
  const std::string whole(text);
  std::tm fields{};
  const char* const end = ::strptime(whole.c_str(), "%Y-%m-%dT%H:%M:%S", &fields);
  if (end == nullptr || fields.tm_sec > 59) return std::nullopt;
  std::string_view rest = end;
  std::string fraction;
  if (take(rest, ".")) fraction = rest.substr(0, rest.find_first_not_of("0123456789"));
  const auto day = std::chrono::year(fields.tm_year + 1900) / (fields.tm_mon + 1) / fields.tm_mday;
  const std::optional<Duration> offset = offset_of(rest.substr(fraction.size()));
  if (!day.ok() || fraction.size() > 9 || !offset) return std::nullopt;
  fraction.resize(3, '0');
  return std::chrono::sys_days(day) + std::chrono::hours(fields.tm_hour) + std::chrono::minutes(fields.tm_min) +
         std::chrono::seconds(fields.tm_sec) + Duration(parse_unsigned(fraction).value_or(0)) - *offset;
}

Result<Duration> parse_duration(std::string_view text) {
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
