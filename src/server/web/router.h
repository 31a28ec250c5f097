#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "server/web/metrics.h"
#include "server/web/pollers.h"
#include "server/web/route.h"

namespace tfkeep::server {

struct RouterOptions {
  std::string url;  // How clients reach the server. If empty, by the scheme below and the Host that they send.
  bool has_tls = true;
  bool trusts_proxy = false;  // The last X-Forwarded-For is then the client's address.
};

// Takes each request to its route, turns failures into answers, and logs and counts them all.
class Router final : public net::Handler {
 public:
  Router(Services& services, RouterOptions options, std::vector<Route> routes);

  std::optional<Response> answer_at_once(const net::Request& request) override;
  std::expected<std::size_t, Response> admit(const net::Request& request) override;
  Response handle(net::Request request) override;

  // From now on the server says that it is not ready.
  void begin_to_stop() { is_stopping_ = true; }

 private:
  using Started = std::chrono::steady_clock::time_point;

  Call call_for(net::Request request) const;
  const Route* match(Call& call) const;
  Result<> let_in(const Route& route, Call& call);
  Response refuse(const Call& call, const Route* route, const Error& error);
  Response finish(const Call& call, const Route* route, Response response, Started started);

  Services& services_;
  RouterOptions options_;
  std::vector<Route> routes_;
  Metrics metrics_;
  Pollers pollers_;
  std::atomic<bool> is_stopping_ = false;
};

}  // namespace tfkeep::server
