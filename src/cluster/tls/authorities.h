#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "crypto/x509.h"

namespace tfkeep::cluster {

struct AuthorityPair {
  crypto::Certified clients;  // The one that clients trust. It certifies them, and the members of an open cluster.
  crypto::Certified members;  // The only one that peers trust, so that no client can pose as a member.

  static AuthorityPair make(Time now);
};

// A rotation has three steps. Everyone must have taken one before the next, so nobody ever meets a certificate that
// they do not trust.
enum class RotationStep : std::uint8_t {
  kStart,   // A new pair is trusted, and the old one still issues.
  kSwitch,  // The new pair issues, and the old one is still trusted.
  kFinish,  // Only one pair is left. A cluster that has never been rotated is at this step too.
};

struct Authorities {
  AuthorityPair issuing;
  std::optional<AuthorityPair> also_trusted;
  RotationStep step = RotationStep::kFinish;
  Time since;  // Of the step. Not kept once a rotation is finished.

  // The PEM certificates that a client trusts. The issuing one is first, so the text changes with each step.
  std::string for_clients() const;
  // What a member trusts of its peers, and of anyone. These two texts change only when the trust does.
  std::string for_peers() const;
  std::string all() const;
  // A short digest that is another at each step.
  std::string id() const;

  RotationStep next_step() const;
  Authorities after_next_step(Time now) const;
};

}  // namespace tfkeep::cluster
