#include "server/identity/signing_keys.h"

#include <algorithm>

#include "crypto/digest.h"
#include "crypto/encoding.h"
#include "crypto/key_pair.h"

namespace tfkeep::server {
namespace {

constexpr const char* kSigningKeys = "identity/keys";

SigningKey new_signing_key(std::string status, Time now) {
  const crypto::RsaKey key = crypto::new_rsa_key();
  return {.id = crypto::sha256_hex(key.modulus).substr(0, 32),
          .status = std::move(status),
          .since = now,
          .modulus = crypto::to_base64url(key.modulus),
          .exponent = crypto::to_base64url(key.exponent),
          .private_key = std::string(key.private_key.expose())};
}

const SigningKey& key_that_is(std::string_view status, const std::vector<SigningKey>& keys) {
  return keys.at(static_cast<std::size_t>(std::ranges::find(keys, status, &SigningKey::status) - keys.begin()));
}

}  // namespace

void SigningKeys::move_on(Keys& keys) const {
  if (keys.empty()) keys.push_back(new_signing_key("next", clock_.now()));
  for (SigningKey& key : keys) {
    if (key.status == "retired") continue;
    if (key.status == "current") key.private_key.clear();
    key.status = key.status == "next" ? "current" : "retired";
    key.since = clock_.now();
  }
  keys.push_back(new_signing_key("next", clock_.now()));
}

Result<std::vector<SigningKey>> SigningKeys::list() {
  if (Keys keys = TRY(lists_.get_as<SigningKey>(kSigningKeys)); !keys.empty()) return keys;
  TRY(lists_.update_as<SigningKey>(kSigningKeys, [&](Keys& keys) -> Result<> {
    if (keys.empty()) move_on(keys);
    return {};
  }));
  return lists_.get_as<SigningKey>(kSigningKeys);
}

Result<std::vector<SigningKey>> SigningKeys::export_all(const Caller& caller) {
  Keys exported;
  TRY(lists_.update_as<SigningKey>(kSigningKeys, [&](Keys& keys) -> Result<> {
    if (keys.empty()) move_on(keys);
    for (SigningKey& key : keys) key.is_exported = true;
    exported = keys;
    return {};
  }));
  audit_.record(caller, {"identity.export"});
  return exported;
}

Result<std::string> SigningKeys::sign(const Message& claims) {
  const Keys keys = TRY(list());
  const SigningKey& key = key_that_is("current", keys);
  const Message header = {{"typ", "JWT"}, {"alg", "RS256"}, {"kid", key.id}};
  const std::string text =
      crypto::to_base64url(json::to_text(header)) + '.' + crypto::to_base64url(json::to_text(claims));
  return text + '.' + crypto::to_base64url(TRY(crypto::sign(Secret::copy_of(key.private_key), text)));
}

Result<> SigningKeys::rotate(const Caller& caller, bool discards) {
  // AWS takes no issuer that has more than 100 keys.
  constexpr std::size_t kMostKeys = 20;
  TRY(lists_.update_as<SigningKey>(kSigningKeys, [&](Keys& keys) -> Result<> {
    if (discards) keys.clear();
    if (keys.size() >= kMostKeys)
      return fail(Code::kInvalid, "the keys have been rotated 18 times within a day", "Wait, or add --discard.");
    move_on(keys);
    return {};
  }));
  audit_.record(caller, {"identity.rotate", "", "", {{"discard", discards}}});
  return {};
}

Result<> SigningKeys::rotate_if_due(bool needs_export) {
  const Time now = clock_.now();
  const auto is_spent = [&](const SigningKey& key) {
    return key.status == "retired" && now - key.since > kRetiredKept;
  };
  const auto is_due = [&](const Keys& keys) {
    return !keys.empty() && now - key_that_is("current", keys).since > kPeriod &&
           (!needs_export || key_that_is("next", keys).is_exported);
  };
  if (const Keys seen = TRY(lists_.get_as<SigningKey>(kSigningKeys));
      !is_due(seen) && std::ranges::none_of(seen, is_spent))
    return {};
  bool has_rotated = false;
  TRY(lists_.update_as<SigningKey>(kSigningKeys, [&](Keys& keys) -> Result<> {
    std::erase_if(keys, is_spent);
    has_rotated = is_due(keys);
    if (has_rotated) move_on(keys);
    return {};
  }));
  if (has_rotated) audit_.record(the_server_itself(), {"identity.rotate", "", "", {{"discard", false}}});
  return {};
}

}  // namespace tfkeep::server
