#pragma once

#include <memory>
#include <optional>

#include "net/server.h"
#include "protocol/backend/remote_backend.h"
#include "wrapper/project/project.h"

namespace tfkeep::wrapper {

// The backend for one run: on the loopback address, behind a password that dies with it.
// It calls `endpoint` from one thread of its own, and no more once it is destroyed.
class Loopback final : private net::Handler {
 public:
  // `operation` describes a lock that is taken through the TFE API, whose clients do not.
  static Result<std::unique_ptr<Loopback>> start(const Project& project, backend::Endpoint& endpoint,
                                                 std::string operation);
  Loopback(const Project& project, backend::Endpoint& endpoint, std::string operation);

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

  const Project& project_;
  backend::Endpoint& endpoint_;
  std::string operation_;
  Secret password_;
  Secret api_path_;
  std::optional<backend::RemoteBackend> api_;
  std::string last_error_;
  std::unique_ptr<net::Server> server_;  // Last, so that it stops first.
};

}  // namespace tfkeep::wrapper
