#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

#include "agent/link.h"
#include "secrets/masker.h"

namespace tfkeep::agent {

// Sends a job's log and heartbeats from a thread of its own, so that the engine never waits for the server.
// Nothing reaches the server but through `masker`. For one thread at a time.
class Reporter {
 public:
  Reporter(Link& link, Duration heartbeat, const secrets::Masker& masker);

  void write(std::string_view text);
  // Waits until the whole log has been sent, or `gives_up`.
  void flush(const Link::GivesUp& gives_up);

  // The run has been canceled, or the server has given up on this job. Safe to call from any thread.
  bool is_interrupt_wanted() const { return is_interrupt_wanted_; }

 private:
  void enqueue(std::string_view masked);
  void report(const std::stop_token& stop);

  Link& link_;
  Duration heartbeat_;
  const secrets::Masker& masker_;
  std::string unmasked_;
  std::size_t enqueued_ = 0;
  std::atomic<bool> is_interrupt_wanted_ = false;

  std::condition_variable_any changed_;
  std::mutex mutex_;  // Guards these three.
  std::string outbox_;
  bool is_flushing_ = false;
  bool is_unwanted_ = false;

  std::jthread thread_;
};

}  // namespace tfkeep::agent
