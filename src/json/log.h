#pragma once

#include <cstdint>
#include <string_view>

#include "base/clock.h"
#include "base/console.h"
#include "json/message.h"

namespace tfkeep::json {

// The log of a long-running program: one JSON object on each line, in ASCII. Safe to call from any thread.
class Log {
 public:
  enum class Level : std::uint8_t { kDebug, kInfo, kWarn, kError };
  static Result<Level> parse_level(std::string_view text);

  Log(Console& console, Clock& clock, Level least) : console_(&console), clock_(&clock), least_(least) {}

  void write(Level level, std::string_view message, const Message& fields = Message::object()) const;
  void info(std::string_view message, const Message& fields = Message::object()) const {
    write(Level::kInfo, message, fields);
  }
  // Answers whether `result` is a success, and logs it if not.
  bool check(std::string_view doing, const Result<>& result) const;
  std::string hint_for(const Error& error) const { return console_->hint_for(error); }

 private:
  Console* console_;
  Clock* clock_;
  Level least_;
};

// Takes what other parts would tell the person at a terminal into a log. Questions still go to `terminal`.
class LogConsole final : public Console {
 public:
  LogConsole(const Log& log, Console& terminal) : log_(log), terminal_(terminal) {}

  void write(std::string_view text) override;
  Result<Secret> ask_secret(std::string_view prompt) override { return terminal_.ask_secret(prompt); }

 private:
  const Log& log_;
  Console& terminal_;
};

}  // namespace tfkeep::json
