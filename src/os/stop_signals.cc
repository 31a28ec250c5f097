#include "os/stop_signals.h"

#include <csignal>
#include <initializer_list>

#include "os/platform.h"

namespace tfkeep {
namespace {

sigset_t set_of(std::initializer_list<int> numbers) {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : numbers) sigaddset(&set, number);
  return set;
}

}  // namespace

StopSignals::StopSignals() {
  const sigset_t held = set_of({SIGINT, SIGTERM, SIGHUP, SIGPIPE});
  ::pthread_sigmask(SIG_BLOCK, &held, nullptr);
}

bool StopSignals::wait(Duration patience) {
  const sigset_t stops = set_of({SIGINT, SIGTERM});
  was_asked_ = was_asked_ || os::take_signal(stops, patience);
  return was_asked_;
}

}  // namespace tfkeep
