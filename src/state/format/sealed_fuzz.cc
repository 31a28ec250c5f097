// The input is read as an age file, as its armour, as a key file, as the inside of an encrypted file, and in each
// encoding.
#include <algorithm>
#include <cassert>
#include <cstddef>
#include <cstdint>

#include "base/text.h"
#include "crypto/age.h"
#include "crypto/age_header.h"
#include "crypto/armor.h"
#include "crypto/encoding.h"
#include "state/format/encrypted_file.h"

namespace tfkeep::state {
namespace {

// The seeds are encrypted to this key, and all hold the same text.
constexpr std::string_view kIdentity = "AGE-SECRET-KEY-1F92XKEKCPLQZMCDSMMSSZEK6VWHNME07Q4HAVRAHNU0Q9PQF77WSUW7JM9";
constexpr std::string_view kPlaintext = "sealed\n";

void check_opening(const Result<std::string>& opened) {
  assert(opened ? *opened == kPlaintext : failed_with(opened, Code::kWrongKey) || failed_with(opened, Code::kCorrupt));
}

bool is_slow_on_purpose(const crypto::Stanza& stanza) {
  const std::uint64_t work_factor = parse_unsigned(stanza.arguments.back()).value_or(0);
  return work_factor > 4 && work_factor < 32;
}

void check_age_file(std::string_view file) {
  static const std::vector<crypto::Identity> identities = crypto::parse_identities(kIdentity).value();
  const Result<crypto::AgeHeader> header = crypto::parse_age_header(file);
  if (!header) return;
  assert(crypto::write_age_header(header->stanzas) == header->authenticated);
  check_opening(crypto::decrypt(file, identities));
  if (std::ranges::none_of(header->stanzas, is_slow_on_purpose)) {
    check_opening(crypto::decrypt(file, Secret::copy_of("passphrase")));
  }
}

void check_armor(std::string_view text) {
  const Result<std::string> file = crypto::find_armored(text);
  if (file) assert(crypto::find_armored(crypto::armor(*file)) == *file);
}

void check_keys(std::string_view text) {
  if (const Result<crypto::Recipient> recipient = crypto::Recipient::parse(text)) {
    assert(recipient->to_string() == to_lower(text));
  }
  if (const Result<std::vector<crypto::Identity>> identities = crypto::parse_identities(text)) {
    assert(to_upper(text).contains(identities->front().to_secret().expose()));
  }
}

// Anyone who knows the recipient can encrypt something to it, so an encrypted file's frames are outside input too.
void check_encrypted_file(std::string_view frames) {
  static const Keyring keyring = Keyring::generate({});
  if (!frames.starts_with("P*M")) return;  // Encrypting is slow, so only what starts like a skippable frame.
  assert(failed_with(decrypt_file(keyring, FileKind::kPlan, keyring.encrypt(frames)), Code::kCorrupt));
}

// Decoding accepts only what encoding writes.
void check_encodings(std::string_view text) {
  if (const auto bytes = crypto::from_hex(text)) assert(crypto::to_hex(*bytes) == to_lower(text));
  if (const auto bytes = crypto::from_base64(text)) assert(crypto::to_base64(*bytes) == text);
  if (const auto bytes = crypto::from_base64_unpadded(text)) assert(crypto::to_base64_unpadded(*bytes) == text);
  if (const auto bytes = crypto::from_base64url(text)) assert(crypto::to_base64url(*bytes) == text);
  if (const auto bytes = crypto::from_bech32("age", text)) assert(crypto::to_bech32("age", *bytes) == to_lower(text));

  const std::string_view start = text.substr(0, 40);
  assert(crypto::from_base64url(crypto::to_base64url(start)) == start);
  assert(crypto::from_bech32("age", crypto::to_bech32("age", start)) == start);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  for (const auto check : {check_age_file, check_armor, check_keys, check_encrypted_file, check_encodings}) check(text);
  return 0;
}

}  // namespace tfkeep::state
