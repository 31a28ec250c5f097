#include "json/log.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace tfkeep::json {
namespace {

constexpr std::array<std::string_view, 4> kLevels = {"debug", "info", "warn", "error"};

}  // namespace

Result<Log::Level> Log::parse_level(std::string_view text) {
  const std::string lower = to_lower(text);
  const auto* const found = std::ranges::find(kLevels, lower == "trace" ? "debug" : lower);
  if (found != kLevels.end()) return static_cast<Level>(found - kLevels.begin());
  return fail(Code::kInvalid, std::format("\"{}\" is not a log level", text), "Use debug, info, warn or error.");
}

void Log::write(Level level, std::string_view message, const Message& fields) const {
  if (level < least_) return;
  Message line = {
      {"time", format_time(clock_->now())}, {"level", kLevels.at(std::to_underlying(level))}, {"message", message}};
  line.update(fields);
  console_->write(to_ascii_text(line) + '\n');
}

bool Log::check(std::string_view doing, const Result<>& result) const {
  if (!result) write(Level::kError, doing, {{"error", result.error().message}, {"hint", hint_for(result.error())}});
  return result.has_value();
}

void LogConsole::write(std::string_view text) {
  take(text, "tfkeep: ");
  log_.write(Log::Level::kWarn, trim(text));
}

}  // namespace tfkeep::json
