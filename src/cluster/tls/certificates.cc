#include "cluster/tls/certificates.h"

#include "net/http.h"

namespace tfkeep::cluster {

Secret as_one_file(const crypto::Certified& certified) {
  return Secret(certified.certificate + std::string(certified.key.expose()));
}

Result<crypto::Certified> issue(const crypto::Certified& authority, crypto::Subject subject, Time now,
                                Duration lifetime) {
  subject.from = now - std::chrono::minutes(10);
  subject.until = now + lifetime;
  return crypto::issue_certificate(authority, subject);
}

Result<> MemberCertificates::keep_fresh(const Authorities& authorities, bool is_open, Time now) {
  const Duration lifetime = settings_.certificate_lifetime;
  const bool is_unchanged = is_open == was_open_ && issued_under_ == authorities.id();
  if (is_unchanged && until_ - now > lifetime * 2 / 3 && until_ - now <= lifetime) return {};

  // etcd's JSON gateway is a client of etcd itself, so the serving certificate needs both uses too.
  crypto::Subject subject{.name = host_, .hosts = {host_}, .usage = crypto::Usage::kBoth};
  // etcd checks where a peer's connection comes from, and on loopback that is always here.
  if (net::is_loopback(host_)) subject.hosts.emplace_back("127.0.0.1");
  const Secret for_peers = as_one_file(TRY(issue(authorities.issuing.members, subject, now, lifetime)));
  subject.hosts.append_range(settings_.hostnames);
  const Secret for_clients = as_one_file(
      TRY(issue(is_open ? authorities.issuing.clients : authorities.issuing.members, subject, now, lifetime)));

  TRY(write_file(members_authority(), authorities.for_peers()));
  TRY(write_file(both_authorities(), authorities.all()));
  TRY(write_file(peer(), for_peers.expose()));
  TRY(write_file(serving(), for_clients.expose()));
  until_ = now + lifetime;
  was_open_ = is_open;
  issued_under_ = authorities.id();
  return {};
}

}  // namespace tfkeep::cluster
