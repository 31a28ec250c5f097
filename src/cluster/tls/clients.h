#pragma once

#include <string>

#include "cluster/registry.h"
#include "cluster/settings.h"

// Certificates for etcd's clients. One that may open the registry issues its own. For any other, the leader keeps one
// published, wrapped under that client's key, so that no client needs the key to the authorities.
namespace tfkeep::cluster {

// A client that follows its certificate looks for new authorities at least this often.
inline constexpr Duration kFollowInterval = std::chrono::minutes(1);

struct ClientCredentials {
  std::string authority;  // Two certificates during a rotation.
  crypto::Certified identity;
  Time until;

  // As ca.pem, and client.pem, which holds certificate and key.
  Result<> write_to(const Path& folder) const;
};

Result<ClientCredentials> issue_client(const Authorities& authorities, const std::string& name, Time now,
                                       Duration lifetime);

Result<> publish_authority(store::Blobs& place, const Authorities& authorities);
Result<> publish_client(store::Blobs& place, const std::string& name, const ClientCredentials& credentials,
                        const std::string& key_spec, keys::Keychain& keychain);
// kNotFound if none is published yet, or it has expired.
Result<ClientCredentials> fetch_client(store::Blobs& place, const std::string& name, const std::string& key_spec,
                                       keys::Keychain& keychain, Time now);

}  // namespace tfkeep::cluster
