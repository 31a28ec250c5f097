#pragma once

#include <functional>
#include <string>

#include "json/log.h"
#include "node/options.h"
#include "protocol/api/nodes.h"
#include "wrapper/project/host.h"

namespace tfkeep::node {

// The servers, as this node: its key, its certificate, and joining when it has none that they accept.
class Uplink {
 public:
  using GivesUp = std::function<bool()>;

  // Makes the key if there is none.
  static Result<Uplink> open(const Options& options, const wrapper::Host& host, const json::Log& log, GivesUp gives_up);

  // Also renews the certificate.
  Result<api::CheckInReply> check_in(const api::CheckIn& news);
  Result<std::string> bundle(std::uint64_t version) { return call("GET", "bundles/" + std::to_string(version), {}); }
  Result<std::string> outputs() { return call("GET", "outputs", {}); }

 private:
  Uplink(const Options& options, const wrapper::Host& host, const json::Log& log, GivesUp gives_up);

  Result<std::string> call(std::string_view method, const std::string& route, std::string_view body);
  Result<std::string> send(std::string_view method, const std::string& path, std::string_view body, std::string token);
  Result<> join();
  Result<> keep_certificate(std::string certificate);

  const Options& options_;
  const wrapper::Host& host_;
  const json::Log& log_;
  GivesUp gives_up_;
  std::size_t server_;
  Secret key_;
  std::string certificate_;
};

}  // namespace tfkeep::node
