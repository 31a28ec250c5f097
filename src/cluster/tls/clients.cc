#include "cluster/tls/clients.h"

#include <format>

#include "cluster/tls/certificates.h"
#include "crypto/encoding.h"
#include "json/fields.h"

namespace tfkeep::cluster {
namespace {

std::string place_of(const std::string& name) { return std::format("cluster/clients/{}.json", name); }

// What KMS sees as the state's name, so that IAM can grant one client's certificate.
std::string context_of(const std::string& name) { return std::format("{}-client/{}", Registry::kName, name); }

}  // namespace

Result<> ClientCredentials::write_to(const Path& folder) const {
  TRY(write_file(folder / "ca.pem", authority, {.mode = 0644}));
  return write_file(folder / "client.pem", as_one_file(identity).expose());
}

Result<ClientCredentials> issue_client(const Authorities& authorities, const std::string& name, Time now,
                                       Duration lifetime) {
  crypto::Certified identity =
      TRY(issue(authorities.issuing.clients, {.name = name, .usage = crypto::Usage::kClient}, now, lifetime));
  return ClientCredentials{authorities.for_clients(), std::move(identity), now + lifetime};
}

Result<> publish_authority(store::Blobs& place, const Authorities& authorities) {
  return place.put("cluster/ca.pem", authorities.for_clients());
}

Result<> publish_client(store::Blobs& place, const std::string& name, const ClientCredentials& credentials,
                        const std::string& key_spec, keys::Keychain& keychain) {
  keychain.note_configured({&key_spec, 1});
  const std::vector<keys::Wrap> wraps = TRY(keychain.wrap(credentials.identity.key, {&key_spec, 1}, context_of(name)));
  return place.put(place_of(name), json::to_indented_text({{"tfkeep_cluster_client", 1},
                                                           {"authority", credentials.authority},
                                                           {"certificate", credentials.identity.certificate},
                                                           {"until", credentials.until},
                                                           {"key", crypto::to_base64(wraps.front().data)}}));
}

Result<ClientCredentials> fetch_client(store::Blobs& place, const std::string& name, const std::string& key_spec,
                                       keys::Keychain& keychain, Time now) {
  const auto not_there = [&](std::string_view how) {
    return fail(Code::kNotFound, std::format("the certificate for \"{}\" {}", name, how),
                "Check that the cluster is up, and that its `clients` has this name.");
  };
  const std::optional<std::string> file = TRY(place.get(place_of(name)));
  if (!file) return not_there("is not published");
  return json::decode(*file, place_of(name), [&](const Message& stored) -> Result<ClientCredentials> {
    if (stored.at("tfkeep_cluster_client") != 1) {
      return fail(Code::kInvalid, "the certificate was published by a newer release", "Upgrade tfkeep.");
    }
    const Time until = stored.at("until");
    if (until <= now) return not_there("has expired");
    const keys::Wrap wrap{key_spec, crypto::from_base64(stored.at("key").get<std::string>()).value_or("")};
    Secret key = TRY(keychain.unwrap({&wrap, 1}, context_of(name)));
    return ClientCredentials{stored.at("authority"), {stored.at("certificate"), std::move(key)}, until};
  });
}

}  // namespace tfkeep::cluster
