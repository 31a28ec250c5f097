#include "os/output_relay.h"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <optional>

namespace tfkeep::os {
namespace {

// Identifies the pipe or socket behind `fd`; none for a terminal or a file.
std::optional<ino_t> pipe_behind(int fd) {
  struct stat status{};
  if (::fstat(fd, &status) != 0 || (!S_ISFIFO(status.st_mode) && !S_ISSOCK(status.st_mode))) return std::nullopt;
  return status.st_ino;
}

void copy(const Fd& source, int destination) {
  std::array<char, std::size_t{64} << 10> buffer{};
  for (;;) {
    const ssize_t count = despite_signals([&] { return ::read(source.get(), buffer.data(), buffer.size()); });
    if (count <= 0) return;
    best_effort(write_all(destination, {buffer.data(), static_cast<std::size_t>(count)}, "the output"));
  }
}

}  // namespace

Result<int> OutputRelay::relay_to(int destination) {
  Pipe pipe = TRY(make_pipe());
  copiers_.emplace_back(copy, std::move(pipe.read), destination);
  return inlets_.emplace_back(std::move(pipe.write)).get();
}

Result<OutputRelay> OutputRelay::attach(Command& command) {
  OutputRelay relay;
  const std::optional<ino_t> output = pipe_behind(STDOUT_FILENO);
  const std::optional<ino_t> errors = pipe_behind(STDERR_FILENO);
  if (output) command.output = TRY(relay.relay_to(STDOUT_FILENO));
  // Under 2>&1 the two stay one pipe, and so stay in order.
  if (errors) command.errors = errors == output ? *command.output : TRY(relay.relay_to(STDERR_FILENO));
  return relay;
}

}  // namespace tfkeep::os
