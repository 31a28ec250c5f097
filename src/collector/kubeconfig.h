#pragma once

#include <optional>
#include <string>

#include "base/secret.h"
#include "net/client.h"
#include "os/environment.h"
#include "os/process.h"

namespace tfkeep::collector {

inline constexpr std::size_t kMaxToken = std::size_t{1} << 20;

struct Credentials {
  Secret token;
  std::string certificate;  // These two are PEM.
  Secret key;
};

// Where an API server is, and how to prove oneself to it.
struct Kubeconfig {
  std::string server;
  std::string proxy;
  net::Tls tls;
  std::string authority;  // PEM, in place of `tls.ca_file`.
  Credentials credentials;
  Path token_file;
  std::optional<os::Command> plugin;

  // From `file`, or else KUBECONFIG, a pod's service account or ~/.kube/config.
  static Result<Kubeconfig> load(const std::optional<Path>& file, const std::optional<std::string>& context,
                                 const Environment& environment);
};

// Runs a credential plugin. What it gives is used until the server refuses it.
Result<Credentials> ask_plugin(const os::Command& plugin);

}  // namespace tfkeep::collector
