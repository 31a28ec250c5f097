#pragma once

#include <atomic>
#include <functional>
#include <string>
#include <vector>

#include "agent/settings.h"
#include "json/log.h"
#include "protocol/api/client.h"

namespace tfkeep::agent {

// The servers, under one token. Safe to call from any thread.
class Link {
 public:
  using GivesUp = std::function<bool()>;

  Link(const Settings& settings, std::string_view token, const net::Transport& transport, const json::Log& log);

  // `path` follows /api/tfkeep/v1/. After a failure, the next attempt goes to the next server.
  Result<std::string> attempt(std::string_view method, std::string_view path, std::string_view body,
                              const GivesUp& gives_up);
  // Tries until a server answers for good or for ill, or until `gives_up`.
  Result<std::string> call_with_retry(std::string_view method, std::string_view path, std::string_view body,
                                      const GivesUp& gives_up);

  // Whether a server has said no, and would say so again.
  static bool is_refusal(const Error& error);

 private:
  std::vector<api::Client> servers_;
  std::atomic<std::size_t> failures_ = 0;
  Clock& clock_;
  const json::Log& log_;
};

}  // namespace tfkeep::agent
