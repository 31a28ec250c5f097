#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <deque>
#include <mutex>
#include <optional>
#include <ostream>
#include <source_location>
#include <stdexcept>
#include <string>

#include "base/clock.h"
#include "base/console.h"
#include "base/result.h"
#include "os/files.h"

namespace tfkeep {

std::ostream& operator<<(std::ostream& out, const Error& error);

// The value of a Result that the test needs in order to go on.
template <typename T>
T must(Result<T> result, std::source_location at = std::source_location::current()) {
  if (!result) {
    throw std::runtime_error(std::string(at.file_name()) + ":" + std::to_string(at.line()) + ": " +
                             result.error().message);
  }
  return *std::move(result);
}

MATCHER(Succeeds, "") {
  if (!arg) *result_listener << arg.error();
  return arg.has_value();
}

MATCHER_P(FailsWith, code, "") {
  if (!arg) *result_listener << arg.error();
  return failed_with(arg, code);
}

// The message or the hint contains `text`.
MATCHER_P(FailsSaying, text, "") {
  if (!arg) *result_listener << arg.error();
  return !arg && (arg.error().message + "\n" + arg.error().hint).contains(text);
}

class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  const Path& path() const { return path_; }
  Path operator/(const Path& below) const { return path_ / below; }

 private:
  Path path_;
};

// Time moves only when someone sleeps, or sets the clock.
class FakeClock final : public Clock {
 public:
  Time now() override { return Time(Duration(offset_ + elapsed_)); }
  SteadyTime steady_now() override { return SteadyTime(Duration(elapsed_)); }
  void sleep(Duration duration) override { elapsed_ += duration.count(); }
  void step(Duration by) { offset_ += by.count(); }

 private:
  std::atomic<Duration::rep> elapsed_ = 1000;
  std::atomic<Duration::rep> offset_ = 1'767'225'600'000 - 1000;  // It starts on 2026-01-01.
};

class FakeConsole final : public Console {
 public:
  void write(std::string_view text) override;
  Result<Secret> ask_secret(std::string_view prompt) override;

  std::string text();
  void will_answer(std::string answer) { answers_.push_back(std::move(answer)); }

 private:
  std::mutex mutex_;
  std::string text_;  // Guarded by mutex_.
  std::deque<std::string> answers_;
};

// A file below tests/fixtures. The checkout is found from the program's own place, build/PRESET/unit_tests.
Path fixture(const Path& name);

// A folder of the third-party corpus, which lies beside the checkout and may be absent.
std::optional<Path> corpus(const Path& name);
inline constexpr std::string_view kNoCorpus = "there is no ../shared/corpus beside this checkout";

}  // namespace tfkeep
