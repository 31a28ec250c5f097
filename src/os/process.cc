#include "os/process.h"

#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <thread>

#include "base/handle.h"
#include "base/text.h"

namespace tfkeep::os {
namespace {

// Strings in the form that exec takes.
class CStrings {
 public:
  explicit CStrings(std::vector<std::string> strings) : strings_(std::move(strings)) {
    for (std::string& text : strings_) pointers_.push_back(text.data());
    pointers_.push_back(nullptr);
  }
  char* const* get() const { return pointers_.data(); }

 private:
  std::vector<std::string> strings_;
  std::vector<char*> pointers_;
};

CStrings argv_of(const Command& command) {
  std::vector<std::string> words = {command.program == this_program() ? "tfkeep" : command.program};
  words.append_range(command.arguments);
  return CStrings(std::move(words));
}

bool is_executable(const Path& path) { return is_file(path) && ::access(path.c_str(), X_OK) == 0; }

}  // namespace

std::optional<Path> find_program(std::string_view name, const Environment& environment) {
  if (name.contains('/')) return is_executable(name) ? std::optional<Path>(name) : std::nullopt;
  const std::string path = environment.get("PATH").value_or("/usr/local/bin:/usr/bin:/bin");
  for (const std::string_view folder : split(path, ':')) {
    Path candidate = Path(folder) / name;
    std::error_code ignored;
    if (is_executable(candidate) && !std::filesystem::equivalent(candidate, this_program(), ignored)) return candidate;
  }
  return std::nullopt;
}

Result<Child> Child::start(const Command& command) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const Handle<posix_spawn_file_actions_t, posix_spawn_file_actions_destroy> own_actions(&actions);
  if (command.input) posix_spawn_file_actions_adddup2(&actions, *command.input, STDIN_FILENO);
  if (command.output) posix_spawn_file_actions_adddup2(&actions, *command.output, STDOUT_FILENO);
  if (command.errors) posix_spawn_file_actions_adddup2(&actions, *command.errors, STDERR_FILENO);

  // We may ignore SIGPIPE and hold other signals back. The child should inherit neither.
  sigset_t reset;
  sigemptyset(&reset);
  sigaddset(&reset, SIGPIPE);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  const Handle<posix_spawnattr_t, posix_spawnattr_destroy> own_attributes(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &reset);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  constexpr short kAlways = POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK;
  posix_spawnattr_setflags(&attributes, command.has_own_session ? kAlways | POSIX_SPAWN_SETSID : kAlways);

  pid_t child = 0;
  errno = ::posix_spawn(&child, command.program.c_str(), &actions, &attributes, argv_of(command).get(),
                        CStrings(command.environment.entries()).get());
  if (errno != 0) return fail_errno("run", command.program);
  return Child(child);
}

void Child::signal(int number) const { ::kill(id_, number); }
void Child::signal_group(int number) const { ::kill(-id_, number); }

bool Child::has_ended() const {
  siginfo_t ended{};
  if (::waitid(P_PID, static_cast<id_t>(id_), &ended, WEXITED | WNOHANG | WNOWAIT) != 0) return true;
  return ended.si_pid != 0 && ended.si_code != CLD_STOPPED;  // macOS also reports a child that Ctrl-Z has stopped.
}

void Child::supervise(const std::function<void()>& tick, int wake_on) const {
  for (tick(); !has_ended(); tick()) {
    pollfd readable{.fd = wake_on, .events = POLLIN};
    ::poll(&readable, 1, 20);
  }
}

Result<int> Child::wait() const {
  int status = 0;
  if (despite_signals([&] { return ::waitpid(id_, &status, 0); }) < 0) return fail_errno("wait for a program");
  return exit_code(status);
}

void Child::reap_orphans(const Child* spared) {
  for (siginfo_t ended{}; ::waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && ended.si_pid != 0;
       ended = {}) {
    if (spared != nullptr && ended.si_pid == spared->id_) return;
    ::waitpid(ended.si_pid, nullptr, 0);
  }
}

int exit_code(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

std::unexpected<Error> become(const Command& command) {
  ::execve(command.program.c_str(), argv_of(command).get(), CStrings(command.environment.entries()).get());
  return fail_errno("run", command.program);
}

Result<Captured> capture(Command command, std::optional<Duration> patience) {
  Pipe pipe = TRY(make_pipe());
  command.output = pipe.write.get();
  command.has_own_session = command.has_own_session || patience;
  const Child child = TRY(Child::start(command));
  pipe.write.close();
  std::optional<std::jthread> timer;
  if (patience) {
    timer.emplace([&](const std::stop_token& stop) {
      if (sleep_unless_stopped(stop, *patience)) child.signal_group(SIGKILL);
    });
  }
  Result<std::string> output = read_all(pipe.read.get(), "the output of " + command.program.string());
  timer.reset();
  pipe.read.close();
  const int code = TRY(child.wait());
  std::string text = TRY(std::move(output));
  return Captured{.exit_code = code, .output = std::move(text)};
}

}  // namespace tfkeep::os
