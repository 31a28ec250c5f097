#include "cluster/tls/authorities.h"

#include <algorithm>
#include <utility>

#include "crypto/digest.h"

namespace tfkeep::cluster {
namespace {

AuthorityPair copy_of(const AuthorityPair& pair) {
  return {{pair.clients.certificate, pair.clients.key.clone()}, {pair.members.certificate, pair.members.key.clone()}};
}

std::string in_fixed_order(const Authorities& authorities, crypto::Certified AuthorityPair::* role) {
  const std::string& one = (authorities.issuing.*role).certificate;
  const std::string other = authorities.also_trusted ? ((*authorities.also_trusted).*role).certificate : "";
  return std::min(one, other) + std::max(one, other);
}

}  // namespace

AuthorityPair AuthorityPair::make(Time now) {
  const std::string id = crypto::random_hex(4);
  return {.clients = crypto::make_authority("tfkeep etcd clients " + id, now),
          .members = crypto::make_authority("tfkeep etcd members " + id, now)};
}

std::string Authorities::for_clients() const {
  return issuing.clients.certificate + (also_trusted ? also_trusted->clients.certificate : "");
}

std::string Authorities::for_peers() const { return in_fixed_order(*this, &AuthorityPair::members); }
std::string Authorities::all() const { return for_peers() + in_fixed_order(*this, &AuthorityPair::clients); }
std::string Authorities::id() const { return crypto::sha256_hex(for_clients()).substr(0, 16); }

RotationStep Authorities::next_step() const { return static_cast<RotationStep>((std::to_underlying(step) + 1) % 3); }

Authorities Authorities::after_next_step(Time now) const {
  switch (next_step()) {
    case RotationStep::kStart: return {copy_of(issuing), AuthorityPair::make(now), RotationStep::kStart, now};
    case RotationStep::kSwitch: return {copy_of(also_trusted.value()), copy_of(issuing), RotationStep::kSwitch, now};
    case RotationStep::kFinish: return {.issuing = copy_of(issuing)};
  }
  std::unreachable();
}

}  // namespace tfkeep::cluster
