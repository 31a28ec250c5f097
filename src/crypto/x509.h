#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "base/secret.h"

// A private certificate authority, on P-256. Everything is PEM text.
namespace tfkeep::crypto {

struct Certified {
  std::string certificate;
  Secret key;
};

enum class Usage : std::uint8_t { kServer, kClient, kBoth };

struct Subject {
  std::string name;
  std::vector<std::string> hosts;  // DNS names and IP addresses.
  Time from;
  Time until;
  Usage usage = Usage::kServer;
};

// Valid for twenty years, and also if `now` comes from a clock that is far ahead or far behind.
Certified make_authority(std::string name, Time now);

// A certificate for TLS. A client's has its name as the organizational unit.
Result<std::string> certify(const Certified& authority, const Subject& subject, std::string_view public_key);
// Makes a new key, and certifies it.
Result<Certified> issue_certificate(const Certified& authority, const Subject& subject);

}  // namespace tfkeep::crypto
