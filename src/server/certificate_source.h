#pragma once

#include <optional>
#include <string>
#include <vector>

#include "crypto/x509.h"
#include "net/server.h"
#include "os/files.h"

namespace tfkeep::server {

struct CertificateFiles {
  Path chain;
  Path key;
};

// The certificate that a server shows: from the operator's files, or else a short-lived one from our own authority,
// whose key never reaches a disk.
class CertificateSource {
 public:
  CertificateSource(std::optional<CertificateFiles> files, const crypto::Certified& authority,
                    std::vector<std::string> hosts)
      : files_(std::move(files)), authority_(authority), hosts_(std::move(hosts)) {}

  // None if the last one given is still the one to show.
  Result<std::optional<net::Certificate>> next(Clock& clock);

 private:
  std::optional<CertificateFiles> files_;
  const crypto::Certified& authority_;
  std::vector<std::string> hosts_;
  std::string digest_of_files_;
  SteadyTime renew_at_;
  Time from_;
  Time until_;
};

}  // namespace tfkeep::server
