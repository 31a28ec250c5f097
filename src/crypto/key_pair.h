#pragma once

#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/result.h"
#include "base/secret.h"

// Showing that one holds the key of a certificate. Keys are P-256, and all but signatures are PEM text.
namespace tfkeep::crypto {

Secret new_private_key();
// kCorrupt if `key` is none.
Result<std::string> public_key_of(const Secret& key);
Result<std::string> sign(const Secret& key, std::string_view message);

// JSON Web Keys and Signatures spell a public key and a signature as two numbers of 32 bytes each.
Result<std::pair<std::string, std::string>> public_point_of(const Secret& key);
Result<std::string> sign_es256(const Secret& key, std::string_view message);

// For what must be checked by services that take only RSA. With such a key, `sign` makes an RS256 signature.
struct RsaKey {
  Secret private_key;
  std::string modulus;  // Both are big-endian.
  std::string exponent;
};
RsaKey new_rsa_key();

struct Holder {
  std::string name;
  std::string public_key;
  Time until;
};

// kUnidentified unless `authority` issued `certificate` to a client, it is good at `now`, and its key made `signature`.
Result<Holder> verify_holder(std::string_view authority, std::string_view certificate, std::string_view message,
                             std::string_view signature, Time now);

}  // namespace tfkeep::crypto
