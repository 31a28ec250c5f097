#pragma once

#include <string_view>

#include "base/result.h"
#include "base/secret.h"

namespace tfkeep {

// Where tfkeep's own messages go. Standard output belongs to the engine and to results. Safe to call from any thread.
class Console {
 public:
  virtual ~Console() = default;

  // These escape control characters in what they are given. Only a hint may have several lines.
  void notice(std::string_view message, std::string_view hint = {});
  void warning(std::string_view message, std::string_view hint = {});
  void error(const Error& error);

  // What to try next, in the words of this front end.
  std::string (*hint_for)(const Error&) = [](const Error& error) { return error.hint; };

  virtual void write(std::string_view text) = 0;

  // Asks the person at the terminal, without echo. kWrongKey if there is nobody to ask.
  virtual Result<Secret> ask_secret(std::string_view prompt) = 0;
};

}  // namespace tfkeep
