#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "agent/link.h"
#include "agent/vault_session.h"
#include "os/environment.h"
#include "os/memory_file.h"

namespace tfkeep::agent {

// A job's workload identities, in the form in which each service's provider looks for them. Every file is in memory.
// For one thread at a time.
class Credentials {
 public:
  // It is told of each token before the engine can see it.
  using Mask = std::function<void(std::string_view)>;

  // The files appear in `folder`, whose path a plan records. So it must be the same for a plan and its apply.
  Credentials(const api::Job& job, Link& link, net::Transport transport, Path folder, Mask mask)
      : job_(job), link_(link), transport_(std::move(transport)), folder_(std::move(folder)), mask_(std::move(mask)) {}

  Result<> provide(Environment& environment, const Link::GivesUp& gives_up);
  // Renews what has lived for half its life. After a failure it tries again a little later.
  Result<> keep_fresh();

 private:
  Result<> fetch_tokens(const Result<std::string>& answer);
  // Replaces the file at once, so that a reader gets the old contents or the new.
  Result<std::string> put(const std::string& name, std::string_view contents);
  std::string token_file_of(const api::WorkloadIdentity& identity) const;

  // Each gives what the input variable `tfc_SERVICE_dynamic_credentials` has for it, and adds to `variables` what makes
  // it the provider's default.
  using Variables = std::map<std::string, std::string>;
  Result<Message> provide_one(const api::WorkloadIdentity& identity, Variables& variables);
  Result<Message> provide_aws(const api::WorkloadIdentity& identity, Variables& variables);
  Result<Message> provide_azure(const api::WorkloadIdentity& identity, Variables& variables);
  Result<Message> provide_gcp(const api::WorkloadIdentity& identity, Variables& variables);
  Result<Message> provide_vault(const api::WorkloadIdentity& identity, Variables& variables);

  const api::Job& job_;
  Link& link_;
  net::Transport transport_;
  Path folder_;
  Mask mask_;
  api::WorkloadTokens tokens_;
  SteadyTime renew_at_ = SteadyTime::max();
  std::map<std::string, os::MemoryFile> files_;
  std::map<std::string, os::MemoryFile> replaced_;  // A reader may have followed the link, and not yet opened the file.
  std::vector<std::unique_ptr<VaultSession>> sessions_;
  Path authorities_;
};

}  // namespace tfkeep::agent
