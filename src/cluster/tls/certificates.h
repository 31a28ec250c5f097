#pragma once

#include <string>

#include "cluster/settings.h"
#include "cluster/tls/authorities.h"

namespace tfkeep::cluster {

// A certificate and then its key, as one PEM file. One rename replaces both, so no reader ever pairs them wrongly.
Secret as_one_file(const crypto::Certified& certified);

// Valid from a while before `now`, for the sake of clocks that are behind.
Result<crypto::Certified> issue(const crypto::Certified& authority, crypto::Subject subject, Time now,
                                Duration lifetime);

// A member's own certificates, in the files from which etcd reads them for each new connection. It reads the
// authorities only when it starts.
class MemberCertificates {
 public:
  MemberCertificates(const Settings& settings, std::string host) : settings_(settings), host_(std::move(host)) {}

  Path peer() const { return folder() / "peer.pem"; }
  Path serving() const { return folder() / "serving.pem"; }
  Path members_authority() const { return folder() / "members-ca.pem"; }
  Path both_authorities() const { return folder() / "both-ca.pem"; }
  Time until() const { return until_; }
  // The id of the authorities as they were when these were issued.
  const std::string& issued_under() const { return issued_under_; }
  bool is_for_clients() const { return was_open_; }

  // Issues new ones if a third of their life has passed, or the authorities or `is_open` have changed. Clients trust
  // the serving certificate only if `is_open`.
  Result<> keep_fresh(const Authorities& authorities, bool is_open, Time now);

 private:
  Path folder() const { return settings_.data / "tls"; }

  const Settings& settings_;
  std::string host_;
  Time until_;
  std::string issued_under_;
  bool was_open_ = false;
};

}  // namespace tfkeep::cluster
