#pragma once

#include <string>
#include <string_view>

namespace tfkeep::secrets {

// Whether `text` is of a kind that nobody uses as a secret: empty, a common setting such as "true" or "tcp", a number
// up to 65535, a region, an ARN, a cloud resource's id, an IP address or range, or a time.
// A secret may still have been pasted into one; Finder tells.
bool is_harmless(std::string_view text);

// The part of that list that consists of fixed words.
bool is_common_setting(std::string_view text);

// Whether `text` reads like a name, a host or an address, made of words and small numbers. Only a weak password does.
bool is_wordy(std::string_view text);

// Whether `text` mixes digits and letter cases as generated strings do, and words do not.
bool looks_random(std::string_view text);

// Whether `word` looks random, and has both cases. Digests and ids have one.
bool looks_generated(std::string_view word);
// `text` with `stand_in` for each such word.
std::string mask_random_words(std::string_view text, std::string_view stand_in);

}  // namespace tfkeep::secrets
