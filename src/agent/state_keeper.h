#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>

#include "agent/link.h"
#include "protocol/backend/journal.h"
#include "protocol/backend/loopback.h"

namespace tfkeep::agent {

// The backend of a job's engine, on loopback. The run has the real lock. An apply's write always succeeds: it is
// encrypted to the disk at once, and sent on from another thread until a server has it.
class StateKeeper final : private backend::Endpoint {
 public:
  // `state` is empty if there is none yet.
  static Result<std::unique_ptr<StateKeeper>> start(const Assignment& assignment, Link& link, const json::Log& log,
                                                    std::string state);
  StateKeeper(const Assignment& assignment, Link& link, const json::Log& log, std::string state);

  // A secret.
  std::string api_url() const { return server_->api_url(); }

  // NOLINTNEXTLINE(misc-override-with-different-visibility): the job also saves a state that the engine left behind.
  Result<> write(std::string bytes, const std::string& lock_id) override;
  // Waits until a server has the latest state or refuses it, and answers whether one has it. If not, the state is
  // printed, encrypted, and its file is left for the agent to hand over.
  bool settle(Console& console, const Link::GivesUp& gives_up);

 private:
  Result<std::optional<std::string>> read() override;
  Result<state::Lock> lock(const state::Lock& wanted) override { return wanted; }
  Result<> unlock(const std::optional<std::string>& /*lock_id*/) override { return {}; }
  void send(const std::stop_token& stop);

  const api::Job& job_;
  backend::Journal journal_;
  Link& link_;
  const json::Log& log_;

  std::condition_variable_any changed_;
  std::mutex mutex_;  // Guards these three, and the journal.
  std::shared_ptr<const std::string> latest_;
  bool is_saved_ = true;
  bool is_refused_ = false;

  std::jthread sender_;
  std::unique_ptr<backend::Loopback> server_;  // Last, so that it stops first.
};

}  // namespace tfkeep::agent
