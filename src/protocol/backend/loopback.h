#pragma once

#include <memory>
#include <optional>

#include "net/server.h"
#include "os/environment.h"
#include "protocol/backend/remote_backend.h"

namespace tfkeep::backend {

// The backend for one run: on the loopback address, behind a password that dies with it.
// It calls `endpoint` from one thread of its own, and no more once it is destroyed.
class Loopback final : private net::Handler {
 public:
  struct Options {
    std::uint16_t port = 0;  // Any free one.
    std::string workspace;
    // What the run takes when it asks for a lock through the TFE API, whose clients do not describe their locks.
    std::function<state::Lock()> lock;
    // These two may be empty. The first gives another stack's outputs. The second is told of each failure, because the
    // engines do not show it.
    std::function<Result<std::string>(const std::string& stack)> read_outputs;
    std::function<void(const Error&)> report;
  };

  static Result<std::unique_ptr<Loopback>> start(Endpoint& endpoint, Options options);
  Loopback(Endpoint& endpoint, Options options);

  // Points an engine's http backend here, whatever TF_HTTP_ variables it had.
  void configure(Environment& environment) const;
  // Where `backend "remote"` finds the same state. It is a secret.
  std::string api_url() const;

 private:
  std::expected<std::size_t, net::Response> admit(const net::Request& request) override;
  net::Response handle(net::Request request) override;

  bool is_for_api(const net::Request& request) const;
  Result<net::Response> serve_api(net::Request request);
  Result<net::Response> serve_http(net::Request request);

  Endpoint& endpoint_;
  Options options_;
  Secret password_;
  Secret api_path_;
  std::optional<RemoteBackend> api_;
  std::string last_error_;
  std::unique_ptr<net::Server> server_;  // Last, so that it stops first.
};

}  // namespace tfkeep::backend
