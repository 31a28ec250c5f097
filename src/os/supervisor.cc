#include "os/supervisor.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <thread>

namespace tfkeep::os {
namespace {

constexpr std::array kStopSignals = {SIGINT, SIGTERM, SIGQUIT};

// Some callers signal the process and then its group, as timeout(1) does. This long, we wait for the second.
constexpr auto kGrace = 250ms;

// A SIGHUP that is relayed stands for the front's death too.
struct Event {
  int signal;
  bool is_relayed;  // The front got it, and we did not.
};

std::atomic<int> event_sink = -1;  // A signal handler can reach only globals.

void record(Event event) {
  const int saved = errno;
  [[maybe_unused]] const ssize_t written = ::write(event_sink, &event, sizeof event);
  errno = saved;
}

// The front writes each signal that it gets into a pipe, where it cannot merge with the supervisor's own copy.
[[noreturn]] void stand_in_front(pid_t supervisor, const sigset_t& awaited, const Fd& relay) {
  std::signal(SIGPIPE, SIG_IGN);
  // macOS drops a signal that would be ignored, even while it is blocked.
  for (const int signal : {SIGINT, SIGTERM, SIGQUIT, SIGHUP, SIGCHLD}) {
    if (sigismember(&awaited, signal) == 1) std::signal(signal, [](int) {});
  }
  for (int signal = SIGCHLD, last_signal = 0;; ::sigwait(&awaited, &signal)) {
    if (int status = 0; ::waitpid(supervisor, &status, WNOHANG) == supervisor) {
      ::_exit(WIFSIGNALED(status) && last_signal != 0 ? 128 + last_signal : exit_code(status));
    }
    if (signal == SIGCHLD) continue;
    last_signal = signal;
    [[maybe_unused]] const ssize_t written = ::write(relay.get(), &signal, sizeof signal);
  }
}

// Until the supervisor is armed it has nothing to save, so a signal just ends it.
void listen_to_front(const Fd& relay) {
  for (bool is_alive = true; is_alive;) {
    int signal = SIGHUP;
    is_alive = despite_signals([&] { return ::read(relay.get(), &signal, sizeof signal); }) > 0;
    if (event_sink < 0) ::kill(::getpid(), SIGKILL);
    record({.signal = signal, .is_relayed = true});
  }
}

}  // namespace

Result<> fork_supervisor() {
  sigset_t awaited;
  sigemptyset(&awaited);
  for (const int signal : kStopSignals) sigaddset(&awaited, signal);
  sigaddset(&awaited, SIGCHLD);
  std::signal(SIGCHLD, SIG_DFL);
  // The supervisor and the engine ignore a hang-up. The front acts on it, unless it is under nohup.
  const bool under_nohup = std::signal(SIGHUP, SIG_IGN) == SIG_IGN;
  if (!under_nohup) sigaddset(&awaited, SIGHUP);

  sigset_t original;
  ::pthread_sigmask(SIG_BLOCK, &awaited, &original);
  Pipe relay = TRY(make_pipe());
  const pid_t supervisor = ::fork();
  if (supervisor < 0) return fail_errno("start a process");
  if (supervisor > 0) stand_in_front(supervisor, awaited, relay.write);

  set_process_name("keep-state");                                // Out of the way of `pkill -9 tfkeep`.
  std::thread(listen_to_front, std::move(relay.read)).detach();  // It inherits the mask, and so takes no signal.
  ::pthread_sigmask(SIG_SETMASK, &original, nullptr);
  return {};
}

Result<Supervisor> Supervisor::arm() {
  Pipe events = TRY(make_pipe(O_NONBLOCK));
  event_sink = ::fcntl(events.write.get(), F_DUPFD_CLOEXEC, 0);  // Open for good: a signal may come at any time.
  struct sigaction action{};
  action.sa_handler = [](int signal) { record({.signal = signal}); };
  action.sa_flags = SA_RESTART;
  for (const int signal : kStopSignals) ::sigaction(signal, &action, nullptr);
  ::sigaction(SIGCHLD, &action, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  return Supervisor(std::move(events.read));
}

void Supervisor::read_events() {
  for (Event event{}; ::read(events_.get(), &event, sizeof event) == sizeof event;) {
    if (event.signal == SIGCHLD) continue;
    if (event.signal == SIGHUP) {
      abandoned_ = true;
    } else if (event.is_relayed) {
      ++seen_by_front_;
      last_signal_ = event.signal;
    } else {
      ++seen_by_child_;
      last_signal_ = event.signal;
    }
    if (!pass_on_at_) pass_on_at_ = std::chrono::steady_clock::now() + kGrace;
  }
}

bool Supervisor::was_signalled() {
  read_events();
  return abandoned_ || last_signal_ != 0;
}

void Supervisor::pass_on(const Child& child) {
  pass_on_at_.reset();
  if (seen_by_front_ > seen_by_child_ || (abandoned_ && seen_by_child_ == 0)) {
    child.signal(seen_by_front_ > 0 ? last_signal_ : SIGINT);
    seen_by_child_ = std::max(seen_by_front_, 1);
  }
}

Result<int> Supervisor::run(const Command& command) {
  if (was_signalled()) return 128 + (last_signal_ != 0 ? last_signal_ : SIGHUP);
  const Child child = TRY(Child::start(command));
  const auto tick = [&] {
    read_events();
    if (pass_on_at_ && std::chrono::steady_clock::now() >= *pass_on_at_) pass_on(child);
  };
  child.supervise(tick, events_.get());
  return child.wait();
}

Uninterrupted::Uninterrupted() {
  sigset_t held;
  sigemptyset(&held);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&held, signal);
  ::pthread_sigmask(SIG_BLOCK, &held, &original_);
}

bool Uninterrupted::is_stop_wanted() {
  sigset_t pending;
  ::sigpending(&pending);
  return sigismember(&pending, SIGINT) == 1 || sigismember(&pending, SIGTERM) == 1;
}

Uninterrupted::~Uninterrupted() { ::pthread_sigmask(SIG_SETMASK, &original_, nullptr); }

}  // namespace tfkeep::os
