#include "node/entry_point.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <format>
#include <thread>

#include "protocol/api/nodes.h"

namespace tfkeep::node {
namespace {

void add_to_log(std::string& log, std::string_view output) {
  log += output;
  if (log.size() <= 2 * api::kMaxNodeLog) return;
  log.erase(0, log.size() - api::kMaxNodeLog);
  log.erase(0, log.find('\n') + 1);  // Half a line may hold half a secret, which masking would miss.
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
  const Result<os::Child> child = os::Child::start(command);
  if (!child) return Ending{.failure = child.error().message + "; it needs a #! line and the executable bit"};

  Ending ending;
  const Sink to_log = std::bind_front(add_to_log, std::ref(ending.log));
  SteadyTime deadline = clock.steady_now() + timeout;
  const auto tick = [&] {
    read_available(pipe.read.get(), to_log);
    if (child->has_ended()) return;
    if (ending.failure.empty() && (clock.steady_now() > deadline || should_stop())) {
      ending.failure = std::format("ended after its time-out of {}", std::chrono::floor<std::chrono::seconds>(timeout));
      child->signal_group(SIGTERM);
      deadline = clock.steady_now() + 10s;
    }
    if (!ending.failure.empty() && clock.steady_now() > deadline) child->signal_group(SIGKILL);
  };
  child->supervise(tick, pipe.read.get());
  if (!ending.failure.empty()) child->signal_group(SIGKILL);
  const int code = TRY(child->wait());
  if (ending.failure.empty() && code != 0) ending.failure = std::format("exit code {}", code);
  for (int reads = 0; reads < 16 && read_available(pipe.read.get(), to_log);) ++reads;
  discard_the_rest(std::move(pipe.read));
  return ending;
}

}  // namespace tfkeep::node
