#pragma once

#include <string>

#include "base/secret.h"
#include "net/client.h"
#include "protocol/api/workload_identity.h"

namespace tfkeep::agent {

// A Vault token that a job has traded its workload identity for. It is revoked when this goes.
class VaultSession {
 public:
  // `ca_file` may be empty. `identity` must outlive this.
  VaultSession(const api::WorkloadIdentity& identity, std::string ca_file, net::Transport transport)
      : identity_(identity), ca_file_(std::move(ca_file)), transport_(std::move(transport)) {}
  VaultSession(const VaultSession&) = delete;
  VaultSession& operator=(const VaultSession&) = delete;
  ~VaultSession();

  Result<> log_in(std::string_view jwt);
  std::string_view token() const { return token_.expose(); }
  // Renews the token once half of its lease has passed, as far as its role allows.
  Result<> keep_fresh();

 private:
  Result<net::Response> post(const std::string& path, std::string_view body) const;
  Result<> take_lease(const net::Response& answer);

  const api::WorkloadIdentity& identity_;
  std::string ca_file_;
  net::Transport transport_;
  Secret token_;
  SteadyTime renew_at_ = SteadyTime::max();
};

}  // namespace tfkeep::agent
