#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/secret.h"

// Hashes, MACs and randomness. Results are raw bytes.
namespace tfkeep::crypto {

// Comes before any other use of OpenSSL. The path of its configuration file is compiled in, and leads to the folder
// that it was built in, so only a file that OPENSSL_CONF names is read.
void start_openssl(bool is_configured);

std::string sha256(std::string_view bytes);
std::string sha512(std::string_view bytes);
// These two recognise other programs' checksums. They protect nothing.
std::string md5(std::string_view bytes);
std::string sha1(std::string_view bytes);

// As hexadecimal text.
std::string sha256_hex(std::string_view bytes);

std::string hmac_sha256(const Secret& key, std::string_view message);
std::string hmac_sha512(const Secret& key, std::string_view message);
// 32 bytes of HKDF-SHA-256.
Secret hkdf(const Secret& input, std::string_view salt, std::string_view info);

// Takes the same time wherever the first difference is.
bool equal_in_constant_time(std::string_view a, std::string_view b);

std::string random_bytes(std::size_t count);
// `count` random bytes as hexadecimal text.
std::string random_hex(std::size_t count);

}  // namespace tfkeep::crypto
