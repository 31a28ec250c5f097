#include "node/entry_point.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <format>
#include <thread>

#include "protocol/api/nodes.h"

namespace tfkeep::node {
namespace {

using namespace std::chrono_literals;

// Answers whether there was any.
bool take_output(const Fd& pipe, int patience, std::string& log) {
  std::array<char, 1 << 16> buffer{};
  pollfd readable{.fd = pipe.get(), .events = POLLIN};
  const ssize_t count = ::poll(&readable, 1, patience) > 0 ? ::read(pipe.get(), buffer.data(), buffer.size()) : 0;
  if (count <= 0) return false;
  log.append(buffer.data(), static_cast<std::size_t>(count));
  if (log.size() <= 2 * api::kMaxNodeLog) return true;
  log.erase(0, log.size() - api::kMaxNodeLog);
  log.erase(0, log.find('\n') + 1);  // Half a line may hold half a secret, which masking would miss.
  return true;
}

// A service that the entry point started may still write there, and would die of a closed pipe.
void discard_the_rest(Fd pipe) {
  std::thread([owned = std::move(pipe)] {
    std::array<char, 4096> buffer{};
    while (::read(owned.get(), buffer.data(), buffer.size()) > 0) {
    }
  }).detach();
}

}  // namespace

Result<Ending> run_entry_point(os::Command command, const Path& folder, Duration timeout, Clock& clock,
                               const std::function<bool()>& should_stop) {
  Pipe pipe = TRY(make_pipe());
  const Fd nothing(::open("/dev/null", O_RDONLY | O_CLOEXEC));
  command.input = nothing.get();
  command.output = command.errors = pipe.write.get();
  command.has_own_session = true;
  if (::chdir(folder.c_str()) != 0) return fail_errno("enter", folder);
  const Result<pid_t> child = os::spawn(command);
  if (!child) return Ending{.failure = child.error().message + "; it needs a #! line and the executable bit"};

  Ending ending;
  int status = 0;
  for (SteadyTime deadline = clock.steady_now() + timeout; ::waitpid(*child, &status, WNOHANG) == 0;) {
    if (ending.failure.empty() && (clock.steady_now() > deadline || should_stop())) {
      ending.failure = std::format("ended after its time-out of {}", std::chrono::floor<std::chrono::seconds>(timeout));
      ::kill(-*child, SIGTERM);
      deadline = clock.steady_now() + 10s;
    }
    if (!ending.failure.empty() && clock.steady_now() > deadline) ::kill(-*child, SIGKILL);
    take_output(pipe.read, 20, ending.log);
  }
  if (!ending.failure.empty()) ::kill(-*child, SIGKILL);
  if (ending.failure.empty() && status != 0) ending.failure = std::format("exit code {}", os::exit_code(status));
  for (int reads = 0; reads < 16 && take_output(pipe.read, 0, ending.log);) ++reads;
  discard_the_rest(std::move(pipe.read));
  return ending;
}

}  // namespace tfkeep::node
