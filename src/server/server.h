#pragma once

#include <optional>
#include <string>
#include <vector>

#include "os/environment.h"
#include "os/stop_signals.h"
#include "server/certificate_source.h"
#include "server/web/router.h"

namespace tfkeep::server {

struct Options {
  std::string address = "127.0.0.1";
  std::uint16_t port = 8443;
  Path data;  // Gets the files below, which are for the operator. The server needs only `fingerprint` again.
  std::optional<CertificateFiles> certificate;
  std::vector<std::string> hosts;  // More names for a certificate of our own.
  Duration stop_delay{};           // How long to go on serving while not ready, for a load balancer to notice.
  std::optional<Environment> agent_environment;  // If set, the server starts an agent with it.
  bool is_restored = false;                      // The operator says so. A restore of our own leaves a notice.
  RouterOptions router;
  ServiceOptions services;
};

inline constexpr std::string_view kAuthorityFile = "ca.pem";
inline constexpr std::string_view kAdminTokenFile = "admin-token";
inline constexpr std::string_view kAddressFile = "address";
inline constexpr std::string_view kFingerprintFile = "pin";

// Serves until a stop is asked for, and then finishes the requests that it has begun.
Result<> run(const Options& options, const state::Context& context, const Root::KeySpecs& key_specs,
             const net::Transport& transport, const json::Log& log, StopSignals& stop);

}  // namespace tfkeep::server
