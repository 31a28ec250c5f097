#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"
#include "base/secret.h"
#include "crypto/age_header.h"
#include "crypto/age_key.h"

// The age v1 file format (age-encryption.org/v1), with X25519 and scrypt recipients.
//
// A file proves that it is whole, but not who wrote it: anyone who knows a recipient can write to it.
// Decryption gives kWrongKey if the file is for other keys and kCorrupt if it is damaged, and never a part.
namespace tfkeep::crypto {

// `recipients` is not empty.
std::string encrypt(std::string_view plaintext, std::span<const Recipient> recipients);
Result<std::string> decrypt(std::string_view file, std::span<const Identity> identities);

// Each takes 256 MiB and about half a second, on purpose.
Result<std::string> encrypt(std::string_view plaintext, const Secret& passphrase);
Result<std::string> decrypt(std::string_view file, const Secret& passphrase);

// For any other kind of recipient, whose stanzas somebody else makes and opens. `unwrap` gives the file's key, or none.
using WrapFileKey = std::function<Result<std::vector<Stanza>>(const Secret& file_key)>;
using UnwrapFileKey = std::function<Result<std::optional<Secret>>(std::span<const Stanza>)>;
Result<std::string> encrypt_through(std::string_view plaintext, const WrapFileKey& wrap);
Result<std::string> decrypt_through(std::string_view file, const UnwrapFileKey& unwrap);

bool is_age_file(std::string_view bytes);

}  // namespace tfkeep::crypto
