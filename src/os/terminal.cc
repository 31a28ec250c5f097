#include "os/terminal.h"

#include <fcntl.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.h"
#include "os/files.h"

namespace tfkeep {
namespace {

constexpr std::size_t kLongestLine = 4096;  // The terminal driver's own limit.

class TerminalConsole final : public Console {
 public:
  void write(std::string_view text) override {
    // A terminal that has gone away must not stop a state from being saved.
    best_effort(write_all(STDERR_FILENO, text, "standard error"));
  }

  Result<Secret> ask_secret(std::string_view prompt) override {
    const Fd terminal(::open("/dev/tty", O_RDWR | O_CLOEXEC));
    termios normal{};
    if (!terminal || ::tcgetattr(terminal.get(), &normal) != 0)
      return fail(Code::kWrongKey, "there is no terminal to ask on");

    // Ctrl-C ends the line instead of the process, so that echo comes back and any lock is released.
    termios hidden = normal;
    hidden.c_lflag &= ~static_cast<tcflag_t>(ECHO | ISIG);
    hidden.c_lflag |= ICANON;
    hidden.c_cc[VEOL] = normal.c_cc[VINTR];
    ::tcsetattr(terminal.get(), TCSAFLUSH, &hidden);
    best_effort(write_all(terminal.get(), printable(prompt), "the terminal"));
    std::string line(kLongestLine, '\0');
    const ssize_t count = despite_signals([&] { return ::read(terminal.get(), line.data(), line.size()); });
    ::tcsetattr(terminal.get(), TCSANOW, &normal);
    best_effort(write_all(terminal.get(), "\n", "the terminal"));

    const Secret typed(std::move(line));
    const std::string_view text = typed.expose().substr(0, static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    if (!text.ends_with('\n')) return fail(Code::kWrongKey, "the question was cancelled");
    return Secret::copy_of(text.substr(0, text.size() - 1));
  }
};

}  // namespace

Console& terminal_console() {
  static TerminalConsole console;
  return console;
}

}  // namespace tfkeep
