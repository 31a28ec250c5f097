#include "crypto/age_key.h"

#include <openssl/evp.h>

#include <format>

#include "base/handle.h"
#include "base/text.h"
#include "crypto/digest.h"
#include "crypto/encoding.h"
#include "crypto/openssl.h"
#include "crypto/openssl_x509.h"

namespace tfkeep::crypto {
namespace {

constexpr std::string_view kRecipientPrefix = "age";
constexpr std::string_view kIdentityPrefix = "age-secret-key-";

Key private_key(const Secret& scalar) {
  Key key(EVP_PKEY_new_raw_private_key(EVP_PKEY_X25519, nullptr, bytes_of(scalar.expose()), kKeySize));
  require(key != nullptr);
  return key;
}

std::string public_half(const EVP_PKEY* key) {
  std::string bytes(kKeySize, '\0');
  std::size_t size = bytes.size();
  require(EVP_PKEY_get_raw_public_key(key, writable(bytes.data()), &size) == 1);
  return bytes;
}

}  // namespace

Result<Recipient> Recipient::parse(std::string_view text) {
  const std::string lower = to_lower(text);
  if (lower.contains(kIdentityPrefix)) {
    return fail(Code::kInvalid, "a private age key was given where a recipient belongs",
                "Use its public half, from `age-keygen -y`, and put the private key in TFKEEP_AGE_KEY_FILE.");
  }
  // Bech32 data has no "1", so a second one means a longer prefix: age1pq1…, age1tag1…, age1yubikey1….
  if (const std::size_t end = lower.rfind('1'); lower.starts_with("age1") && end > kRecipientPrefix.size()) {
    return fail(Code::kInvalid, std::format("{}1… is not a valid age recipient", lower.substr(0, end)),
                "Copy it again, whole.");
  }
  std::optional<std::string> bytes = from_bech32(kRecipientPrefix, text);
  if (!bytes || bytes->size() != kKeySize || !Identity::generate().agree(*bytes)) {
    return fail(Code::kInvalid, std::format("{} is not a valid age recipient", text), "Copy it again, whole.");
  }
  return Recipient(*std::move(bytes));
}

std::string Recipient::to_string() const { return to_bech32(kRecipientPrefix, bytes_); }

Identity::Identity(Secret scalar)
    : scalar_(std::move(scalar)), key_(private_key(scalar_)), recipient_(public_half(key_.get())) {}

Identity Identity::generate() { return Identity(Secret(random_bytes(kKeySize))); }

Result<Identity> Identity::parse(std::string_view text, std::span<const Identity> known) {
  Secret scalar(from_bech32(kIdentityPrefix, text).value_or(""));
  if (scalar.expose().size() != kKeySize) {
    return fail(Code::kInvalid, "not an X25519 age identity (AGE-SECRET-KEY-1…)",
                "Use the file that plain `age-keygen` writes. A post-quantum key works only through its plugin, and an "
                "SSH key not at all.");
  }
  for (const Identity& one : known) {
    if (equal_in_constant_time(one.scalar_.expose(), scalar.expose())) return one.clone();
  }
  return Identity(std::move(scalar));
}

Secret Identity::to_secret() const {
  const Secret lower(to_bech32(kIdentityPrefix, scalar_.expose()));
  return Secret(to_upper(lower.expose()));
}

std::optional<Secret> Identity::agree(std::string_view public_key) const {
  const Key theirs(EVP_PKEY_new_raw_public_key(EVP_PKEY_X25519, nullptr, bytes_of(public_key), public_key.size()));
  const Handle<EVP_PKEY_CTX, EVP_PKEY_CTX_free> context(EVP_PKEY_CTX_new(key_.get(), nullptr));
  require(context != nullptr && EVP_PKEY_derive_init(context.get()) == 1);
  std::string shared(kKeySize, '\0');
  std::size_t size = shared.size();
  // OpenSSL refuses to derive an all-zero secret.
  if (!theirs || EVP_PKEY_derive_set_peer(context.get(), theirs.get()) != 1 ||
      EVP_PKEY_derive(context.get(), writable(shared.data()), &size) != 1) {
    return std::nullopt;
  }
  return Secret(std::move(shared));
}

Result<std::vector<Identity>> parse_identities(std::string_view file, std::span<const Identity> known) {
  std::vector<Identity> identities;
  for (const std::string_view line : lines(file)) {
    if (!line.starts_with('#')) identities.push_back(TRY(Identity::parse(line, known)));
  }
  if (identities.empty()) return fail(Code::kInvalid, "no age identity in it", "Expected a line AGE-SECRET-KEY-1….");
  return identities;
}

}  // namespace tfkeep::crypto
