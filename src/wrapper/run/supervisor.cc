#include "wrapper/run/supervisor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

namespace tfkeep::wrapper {
namespace {

using namespace std::chrono_literals;

constexpr std::array kStopSignals = {SIGINT, SIGTERM, SIGQUIT};
constexpr int kAbandoned = SIGUSR1;

// Some callers signal the process and then its group, as timeout(1) does. This long, we wait for the second.
constexpr auto kGrace = 250ms;

// Carries a signal that the front got. Real-time signals queue, so it cannot merge with our own copy.
int relay_signal() { return SIGRTMIN; }

struct Event {
  int signal;
  int relayed;  // The signal that the front got, or zero.
};

int event_sink = -1;  // A signal handler can reach only globals.

void record_event(int signal, siginfo_t* info, void* /*context*/) {
  const int saved = errno;
  const Event event{.signal = signal, .relayed = signal == relay_signal() ? info->si_value.sival_int : 0};
  [[maybe_unused]] const ssize_t written = ::write(event_sink, &event, sizeof event);
  errno = saved;
}

[[noreturn]] void stand_in_front(pid_t supervisor, const sigset_t& awaited) {
  int last_signal = 0;
  for (;;) {
    const int signal = ::sigwaitinfo(&awaited, nullptr);
    if (int status = 0; ::waitpid(supervisor, &status, WNOHANG) == supervisor) {
      ::_exit(WIFSIGNALED(status) && last_signal != 0 ? 128 + last_signal : os::exit_code(status));
    }
    if (signal < 0 || signal == SIGCHLD) continue;
    last_signal = signal;
    ::sigqueue(supervisor, signal == SIGHUP ? kAbandoned : relay_signal(), {.sival_int = signal});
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
  const pid_t front = ::getpid();
  const pid_t supervisor = ::fork();
  if (supervisor < 0) return fail_errno("start a process");
  if (supervisor > 0) stand_in_front(supervisor, awaited);

  ::prctl(PR_SET_NAME, "keep-state");  // Out of the way of `pkill -9 tfkeep`.
  ::prctl(PR_SET_PDEATHSIG, kAbandoned);
  if (::getppid() != front) ::_exit(1);
  ::pthread_sigmask(SIG_SETMASK, &original, nullptr);
  return {};
}

Result<Supervisor> Supervisor::arm() {
  Pipe events = TRY(make_pipe(O_NONBLOCK));
  event_sink = ::fcntl(events.write.get(), F_DUPFD_CLOEXEC, 0);  // Open for good: a signal may come at any time.

  struct sigaction action{};
  action.sa_sigaction = record_event;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  for (const int signal : kStopSignals) ::sigaction(signal, &action, nullptr);
  for (const int signal : {kAbandoned, relay_signal(), SIGCHLD}) ::sigaction(signal, &action, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  return Supervisor(std::move(events.read));
}

void Supervisor::read_events() {
  for (Event event{}; ::read(events_.get(), &event, sizeof event) == sizeof event;) {
    if (event.signal == SIGCHLD) continue;
    if (event.signal == kAbandoned) {
      abandoned_ = true;
    } else if (event.relayed != 0) {
      ++seen_by_front_;
      last_signal_ = event.relayed;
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

void Supervisor::pass_on(pid_t child) {
  pass_on_at_.reset();
  if (seen_by_front_ > seen_by_child_ || (abandoned_ && seen_by_child_ == 0)) {
    ::kill(child, seen_by_front_ > 0 ? last_signal_ : SIGINT);
    seen_by_child_ = std::max(seen_by_front_, 1);
  }
}

Result<int> Supervisor::run(const os::Command& command) {
  if (was_signalled()) return 128 + (last_signal_ != 0 ? last_signal_ : SIGHUP);
  const pid_t child = TRY(os::spawn(command));
  for (;;) {
    read_events();
    int status = 0;
    const pid_t ended = ::waitpid(child, &status, WNOHANG);
    if (ended == child) return os::exit_code(status);
    if (ended < 0) return fail_errno("wait for", command.program);
    if (pass_on_at_ && std::chrono::steady_clock::now() >= *pass_on_at_) pass_on(child);

    constexpr int kTickMs = 20;
    pollfd events{.fd = events_.get(), .events = POLLIN};
    ::poll(&events, 1, pass_on_at_ ? kTickMs : -1);
  }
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

}  // namespace tfkeep::wrapper
