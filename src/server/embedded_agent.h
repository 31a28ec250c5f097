#pragma once

#include <memory>

#include "os/environment.h"
#include "os/process.h"
#include "server/web/services.h"

namespace tfkeep::server {

// An agent on the server's own host, for a first try: a child process in the pool `embedded` of the organization
// `default`. Destroying this stops it, waits for its job, and revokes its token.
class EmbeddedAgent {
 public:
  // `ca_file` may be empty.
  static Result<std::unique_ptr<EmbeddedAgent>> start(Services& services, Environment environment,
                                                      const std::string& url, const Path& ca_file, const Path& data);
  EmbeddedAgent(Services& services, Token token, os::Child process)
      : services_(services), token_(std::move(token)), process_(process) {}
  EmbeddedAgent(const EmbeddedAgent&) = delete;
  EmbeddedAgent& operator=(const EmbeddedAgent&) = delete;
  ~EmbeddedAgent();

 private:
  Services& services_;
  Token token_;
  os::Child process_;
};

}  // namespace tfkeep::server
