#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

// The text at the start of an age v1 file. No cryptography here.
namespace tfkeep::crypto {

inline constexpr std::string_view kAgeIntro = "age-encryption.org/v1\n";

struct Stanza {
  std::vector<std::string> arguments;  // The first is the type.
  std::string body;
};

// The views point into the parsed file.
struct AgeHeader {
  std::vector<Stanza> stanzas;
  std::string_view authenticated;  // What `mac` covers.
  std::string mac;
  std::string_view payload;
};

// kCorrupt for anything but the one canonical spelling.
Result<AgeHeader> parse_age_header(std::string_view file);

// One stanza, as plugins also speak them. `rest` starts with its arrow.
Result<Stanza> take_stanza(std::string_view& rest);
std::string write_stanza(const Stanza& stanza);

// Up to and including the "---" that the MAC follows.
std::string write_age_header(std::span<const Stanza> stanzas);

}  // namespace tfkeep::crypto
