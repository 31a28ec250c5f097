#pragma once

#include <openssl/types.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"
#include "base/secret.h"

namespace tfkeep::crypto {

inline constexpr std::size_t kKeySize = 32;  // Of either half of an X25519 pair.

// The public half of an age X25519 key.
class Recipient {
 public:
  // "age1…". A plugin's is refused.
  static Result<Recipient> parse(std::string_view text);

  std::string to_string() const;
  std::string_view bytes() const { return bytes_; }

 private:
  friend class Identity;
  explicit Recipient(std::string bytes) : bytes_(std::move(bytes)) {}

  std::string bytes_;
};

// The private half.
class Identity {
 public:
  static Identity generate();
  // "AGE-SECRET-KEY-1…". The error never repeats `text`. One that is among `known` takes no time to make.
  static Result<Identity> parse(std::string_view text, std::span<const Identity> known = {});
  Identity clone() const { return {scalar_.clone(), key_, recipient_}; }

  Secret to_secret() const;
  const Recipient& recipient() const { return recipient_; }

  // The X25519 secret shared with `public_key`; none if that is a point of small order.
  std::optional<Secret> agree(std::string_view public_key) const;

 private:
  explicit Identity(Secret scalar);
  Identity(Secret scalar, std::shared_ptr<EVP_PKEY> key, Recipient recipient)
      : scalar_(std::move(scalar)), key_(std::move(key)), recipient_(std::move(recipient)) {}

  Secret scalar_;
  std::shared_ptr<EVP_PKEY> key_;  // Made once, because making it costs as much as using it.
  Recipient recipient_;
};

// A file as age-keygen writes it: one identity per line, with `#` comments. At least one.
Result<std::vector<Identity>> parse_identities(std::string_view file, std::span<const Identity> known = {});

}  // namespace tfkeep::crypto
