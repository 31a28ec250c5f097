#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>

#include "agent/link.h"
#include "net/server.h"
#include "protocol/backend/remote_backend.h"

namespace tfkeep::agent {

// The backend of a job's engine, on loopback. The run has the real lock. An apply's write always succeeds: it is
// encrypted to the disk at once, and sent on from another thread until a server has it.
// NOLINTNEXTLINE(misc-multiple-inheritance): both are interfaces.
class StateKeeper final : private net::Handler, private backend::Endpoint {
 public:
  // `state` is empty if there is none yet.
  static Result<std::unique_ptr<StateKeeper>> start(const Assignment& assignment, Link& link, const json::Log& log,
                                                    std::string state);
  StateKeeper(const Assignment& assignment, Link& link, const json::Log& log, std::string state);

  // A secret.
  std::string api_url() const;

  // NOLINTNEXTLINE(misc-override-with-different-visibility): the job also saves a state that the engine left behind.
  Result<> write(std::string bytes, const std::string& lock_id) override;
  // Waits until a server has the latest state or refuses it, and answers whether one has it. If not, the state is
  // printed, encrypted, and its file is left for the agent to hand over.
  bool settle(Console& console, const Link::GivesUp& gives_up);

 private:
  std::expected<std::size_t, net::Response> admit(const net::Request& request) override;
  net::Response handle(net::Request request) override;
  Result<std::optional<std::string>> read() override;
  Result<state::Lock> lock(const state::Lock& wanted) override { return wanted; }
  Result<> unlock(const std::optional<std::string>& /*lock_id*/) override { return {}; }
  void send(const std::stop_token& stop);

  const api::Job& job_;
  Path file_;
  Link& link_;
  const json::Log& log_;
  Secret path_;
  std::optional<backend::RemoteBackend> api_;

  std::condition_variable_any changed_;
  std::mutex mutex_;  // Guards these three, and the file.
  std::shared_ptr<const std::string> latest_;
  bool is_saved_ = true;
  bool is_refused_ = false;

  std::jthread sender_;
  std::unique_ptr<net::Server> server_;  // Last, so that it stops first.
};

}  // namespace tfkeep::agent
