#pragma once

#include <string>

#include "cluster/registry.h"
#include "cluster/settings.h"

namespace tfkeep::cluster {

// A certificate and then its key, as one PEM file. One rename replaces both, so no reader ever pairs them wrongly.
Secret as_one_file(const crypto::Certified& certified);

// Valid from a while before `now`, for the sake of clocks that are behind.
Result<crypto::Certified> issue(const crypto::Certified& authority, crypto::Subject subject, Time now,
                                Duration lifetime);

// A member's own certificates, in the files from which etcd reads them for each new connection.
class MemberCertificates {
 public:
  MemberCertificates(const Settings& settings, std::string host) : settings_(settings), host_(std::move(host)) {}

  Path peer() const { return folder() / "peer.pem"; }
  Path serving() const { return folder() / "serving.pem"; }
  Path members_authority() const { return folder() / "members-ca.pem"; }
  Path both_authorities() const { return folder() / "both-ca.pem"; }
  Time until() const { return until_; }

  // Issues new ones if a third of their life has passed, or `is_open` has changed. Clients trust the serving
  // certificate only if `is_open`.
  Result<> keep_fresh(const Authorities& authorities, bool is_open, Time now);

 private:
  Path folder() const { return settings_.data / "tls"; }

  const Settings& settings_;
  std::string host_;
  Time until_;
  bool was_open_ = false;
};

}  // namespace tfkeep::cluster
