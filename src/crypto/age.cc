#include "crypto/age.h"

#include <openssl/evp.h>

#include <algorithm>
#include <format>
#include <functional>
#include <limits>

#include "base/text.h"
#include "crypto/aead.h"
#include "crypto/age_header.h"
#include "crypto/digest.h"
#include "crypto/encoding.h"
#include "crypto/openssl.h"
#include "os/platform.h"

namespace tfkeep::crypto {
namespace {

constexpr std::size_t kFileKeySize = 16;
constexpr std::size_t kSaltSize = 16;
constexpr std::size_t kChunkSize = std::size_t{64} << 10;
constexpr std::uint64_t kScryptWork = 18;
constexpr std::uint64_t kMaxScryptWork = 22;  // 4 GiB; stock age has the same limit.

// Gives the file key, or none if the stanza is for somebody else.
using Unwrap = std::function<Result<std::optional<Secret>>(const Stanza&)>;

std::unexpected<Error> bad_stanza(std::string_view type) {
  return fail(Code::kCorrupt, std::format("the age header has a bad {} stanza", type));
}

std::string wrap_file_key(const Secret& wrap_key, const Secret& file_key) {
  std::string body;
  aead_seal(wrap_key, Nonce{}, file_key.expose(), body);
  return body;
}

std::optional<Secret> unwrap_file_key(const Secret& wrap_key, std::string_view body) {
  std::string file_key;
  if (!aead_open(wrap_key, Nonce{}, body, file_key)) return std::nullopt;
  return Secret(std::move(file_key));
}

// A stanza's second argument, if the stanza has the one shape that its type allows.
Result<std::string> checked_argument(const Stanza& stanza, std::size_t arguments, std::size_t size) {
  std::string bytes =
      stanza.arguments.size() == arguments ? from_base64_unpadded(stanza.arguments[1]).value_or("") : "";
  if (bytes.size() != size || stanza.body.size() != kFileKeySize + kTagSize) return bad_stanza(stanza.arguments[0]);
  return bytes;
}

Secret x25519_wrap_key(const Secret& shared, std::string_view share, const Recipient& recipient) {
  return hkdf(shared, std::string(share).append(recipient.bytes()), "age-encryption.org/v1/X25519");
}

Result<Secret> scrypt_wrap_key(const Secret& passphrase, std::string_view salt, std::uint64_t work) {
  const std::string labelled = std::string("age-encryption.org/v1/scrypt").append(salt);
  std::string key(kKeySize, '\0');
  if (EVP_PBE_scrypt(passphrase.expose().data(), passphrase.expose().size(), bytes_of(labelled), labelled.size(),
                     std::uint64_t{1} << work, 8, 1, std::numeric_limits<std::uint64_t>::max(), writable(key.data()),
                     key.size()) != 1) {
    return fail(Code::kFailed, "not enough memory to derive a key from the passphrase");
  }
  return Secret(std::move(key));
}

std::string header_mac(const Secret& file_key, std::string_view header) {
  return hmac_sha256(hkdf(file_key, "", "header"), header);
}

Nonce chunk_nonce(std::uint64_t index, bool last) {
  Nonce nonce{};
  nonce.back() = last ? 1 : 0;
  for (std::size_t at = nonce.size() - 2; index != 0; index >>= 8, --at) nonce[at] = static_cast<unsigned char>(index);
  return nonce;
}

std::string seal(std::span<const Stanza> stanzas, const Secret& file_key, std::string_view plaintext) {
  std::string file = write_age_header(stanzas);
  const std::string salt = random_bytes(kSaltSize);
  file += std::format(" {}\n{}", to_base64_unpadded(header_mac(file_key, file)), salt);
  file.reserve(file.size() + plaintext.size() + (((plaintext.size() / kChunkSize) + 1) * kTagSize));
  os::prefer_huge_pages(file);

  const Secret key = hkdf(file_key, salt, "payload");
  for (std::uint64_t index = 0; index == 0 || !plaintext.empty(); ++index) {
    const std::string_view chunk = plaintext.substr(0, kChunkSize);
    plaintext.remove_prefix(chunk.size());
    aead_seal(key, chunk_nonce(index, plaintext.empty()), chunk, file);
  }
  return file;
}

Result<std::string> open_payload(const Secret& file_key, std::string_view payload) {
  const auto damaged = [] { return fail(Code::kCorrupt, "the encrypted data is damaged or cut short"); };
  if (payload.size() < kSaltSize) return damaged();
  const Secret key = hkdf(file_key, payload.substr(0, kSaltSize), "payload");
  payload.remove_prefix(kSaltSize);

  std::string plaintext;
  plaintext.reserve(payload.size());
  os::prefer_huge_pages(plaintext);
  for (std::uint64_t index = 0; index == 0 || !payload.empty(); ++index) {
    const std::string_view chunk = payload.substr(0, kChunkSize + kTagSize);
    payload.remove_prefix(chunk.size());
    const bool empty_after_data = index > 0 && chunk.size() == kTagSize;
    if (empty_after_data || !aead_open(key, chunk_nonce(index, payload.empty()), chunk, plaintext)) return damaged();
  }
  return plaintext;
}

Result<std::string> open(std::string_view file, std::string_view type, const Unwrap& unwrap) {
  return decrypt_through(file, [&](std::span<const Stanza> stanzas) -> Result<std::optional<Secret>> {
    for (const Stanza& stanza : stanzas) {
      if (stanza.arguments[0] != type) continue;
      if (std::optional<Secret> file_key = TRY(unwrap(stanza))) return file_key;
    }
    return std::nullopt;
  });
}

}  // namespace

Result<std::string> encrypt_through(std::string_view plaintext, const WrapFileKey& wrap) {
  const Secret file_key(random_bytes(kFileKeySize));
  return seal(TRY(wrap(file_key)), file_key, plaintext);
}

Result<std::string> decrypt_through(std::string_view file, const UnwrapFileKey& unwrap) {
  const AgeHeader header = TRY(parse_age_header(file));
  const auto is_scrypt = [](const Stanza& stanza) { return stanza.arguments[0] == "scrypt"; };
  if (header.stanzas.size() > 1 && std::ranges::any_of(header.stanzas, is_scrypt)) return bad_stanza("scrypt");

  const std::optional<Secret> file_key = TRY(unwrap(header.stanzas));
  if (!file_key) return fail(Code::kWrongKey, "it was encrypted for another key");
  if (file_key->expose().size() != kFileKeySize ||
      !equal_in_constant_time(header.mac, header_mac(*file_key, header.authenticated)))
    return fail(Code::kCorrupt, "the age header has been changed");
  return open_payload(*file_key, header.payload);
}

std::string encrypt(std::string_view plaintext, std::span<const Recipient> recipients) {
  const Secret file_key(random_bytes(kFileKeySize));
  std::vector<Stanza> stanzas;
  for (const Recipient& recipient : recipients) {
    const Identity ephemeral = Identity::generate();
    const std::string_view share = ephemeral.recipient().bytes();
    const Secret wrap_key = x25519_wrap_key(ephemeral.agree(recipient.bytes()).value(), share, recipient);
    stanzas.push_back({{"X25519", to_base64_unpadded(share)}, wrap_file_key(wrap_key, file_key)});
  }
  return seal(stanzas, file_key, plaintext);
}

Result<std::string> decrypt(std::string_view file, std::span<const Identity> identities) {
  return open(file, "X25519", [&](const Stanza& stanza) -> Result<std::optional<Secret>> {
    const std::string share = TRY(checked_argument(stanza, 2, kKeySize));
    for (const Identity& identity : identities) {
      const std::optional<Secret> shared = identity.agree(share);
      if (!shared) return bad_stanza("X25519");
      if (auto key = unwrap_file_key(x25519_wrap_key(*shared, share, identity.recipient()), stanza.body)) return key;
    }
    return std::nullopt;
  });
}

Result<std::string> encrypt(std::string_view plaintext, const Secret& passphrase) {
  const Secret file_key(random_bytes(kFileKeySize));
  const std::string salt = random_bytes(kSaltSize);
  const Secret wrap_key = TRY(scrypt_wrap_key(passphrase, salt, kScryptWork));
  const Stanza stanza{{"scrypt", to_base64_unpadded(salt), std::to_string(kScryptWork)},
                      wrap_file_key(wrap_key, file_key)};
  return seal({&stanza, 1}, file_key, plaintext);
}

Result<std::string> decrypt(std::string_view file, const Secret& passphrase) {
  return open(file, "scrypt", [&](const Stanza& stanza) -> Result<std::optional<Secret>> {
    const std::string salt = TRY(checked_argument(stanza, 3, kSaltSize));
    const std::optional<std::uint64_t> work = parse_unsigned(stanza.arguments[2]);
    if (!work || stanza.arguments[2].starts_with('0') || *work > kMaxScryptWork) return bad_stanza("scrypt");
    return unwrap_file_key(TRY(scrypt_wrap_key(passphrase, salt, *work)), stanza.body);
  });
}

bool is_age_file(std::string_view bytes) { return bytes.starts_with(kAgeIntro); }

}  // namespace tfkeep::crypto
