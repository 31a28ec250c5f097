#pragma once

#include <memory>

#include "json/log.h"
#include "os/environment.h"
#include "os/process.h"
#include "server/agents/pools.h"
#include "server/auth/tokens.h"

namespace tfkeep::server {

// An agent on the server's own host, for a first try: a child process in the pool `embedded` of the organization
// `default`. Destroying this stops it, waits for its job, and revokes its token.
class EmbeddedAgent {
 public:
  // `ca_file` may be empty.
  static Result<std::unique_ptr<EmbeddedAgent>> start(Pools& pools, Tokens& tokens, const json::Log& log,
                                                      Environment environment, const std::string& url,
                                                      const Path& ca_file, const Path& data);
  EmbeddedAgent(Tokens& tokens, const json::Log& log, Token token, os::Child process)
      : tokens_(tokens), log_(log), token_(std::move(token)), process_(process) {}
  EmbeddedAgent(const EmbeddedAgent&) = delete;
  EmbeddedAgent& operator=(const EmbeddedAgent&) = delete;
  ~EmbeddedAgent();

 private:
  Tokens& tokens_;
  const json::Log& log_;
  Token token_;
  os::Child process_;
};

}  // namespace tfkeep::server
