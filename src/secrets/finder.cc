#include "secrets/finder.h"

#include <algorithm>

#include "base/text.h"
#include "crypto/digest.h"
#include "crypto/encoding.h"
#include "secrets/characters.h"
#include "secrets/decode.h"
#include "secrets/harmless.h"
#include "secrets/shapes.h"

namespace tfkeep::secrets {
namespace {

using json::Kind;

// No name with its value, and no shape, is shorter than "pin=1234".
constexpr std::size_t kShortestRecognisable = 8;

// So much of a hash is enough to know it by.
constexpr std::size_t kTellingBytes = 16;

// Calls `found` with each part of `text` that is a secret by its name or shape, and says why `text` is one.
std::optional<Reason> recognise(std::string_view text, auto found) {
  if (text.size() < kShortestRecognisable) return std::nullopt;
  std::optional<Reason> reason;
  const auto report = [&](const auto& values, Reason because) {
    if (!values.empty() && !reason) reason = because;
    std::ranges::for_each(values, found);
  };
  const bool complete = for_each_form(text, {.shortest = kShortestRecognisable}, [&report](std::string_view form) {
    static const Sieve stems = shape_stems() | name_stems();
    if (!stems.may_match(form)) return;
    report(find_shaped_values(form), Reason::kShaped);
    report(find_named_values(form), Reason::kEmbedded);
  });
  return reason || complete ? reason : Reason::kTooDeeplyEncoded;
}

// The bytes that all of `text` spells in hex or base64.
std::optional<std::string> decode_whole(std::string_view text) {
  constexpr std::size_t kShortest = 12;  // Any shorter word is valid base64 by chance.
  if (text.size() < kShortest) return std::nullopt;
  if (kHex.covers(text)) return crypto::from_hex(text);
  while (text.ends_with('=')) text.remove_suffix(1);
  return kBase64.covers(text) ? std::optional(decode_base64(text)) : std::nullopt;
}

}  // namespace

void Finder::mark(json::Value value, Reason reason) {
  if (value.is(Kind::kNull) || mark_of(value)) return;
  Marks& marks = marks_[&value.document()];
  marks.resize(value.document().value_count());
  marks[value.index()] = reason;
  if (reason == Reason::kProviderPrivate) return;  // Opaque rather than known to be secret, so not worth tracing.

  if (value.is(Kind::kString) || value.is(Kind::kNumber)) {
    learn(value.text());
    learn_parts(value);
  }
  for (const json::Value child : value) {
    if (looks_random(child.key())) learn(child.key());  // Tracing keys like "username" would hide them everywhere.
    mark(child, reason);
  }
}

void Finder::search(json::Value value, std::string_view name) {
  names_.for_each_text(value, name, [this](json::Value text, bool named) {
    if (mark_of(text)) return;
    if (const std::optional<Reason> reason = named ? Reason::kNamed : search_text(text)) mark(text, *reason);
  });
}

std::optional<Reason> Finder::why(json::Value value) const {
  if (const std::optional<Reason> reason = mark_of(value)) return reason;
  return value.is(Kind::kString) || value.is(Kind::kNumber) ? find_copy(value.text()) : std::nullopt;
}

std::optional<Reason> Finder::why(std::string_view text) const {
  return find_copy(text).or_else([&] { return recognise(text, [](std::string_view /*part*/) {}); });
}

std::optional<Reason> Finder::search_text(json::Value value) {
  const std::string_view text = value.text();
  if (text.size() < kShortestRecognisable) return std::nullopt;
  return searched_.get(text, [&] { return recognise(text, [this](std::string_view part) { learn(part); }); });
}

std::optional<Reason> Finder::find_copy(std::string_view text) const {
  std::optional<Reason> reason = needles_.find_in(text);
  if (reason || (text.size() < needles_.shortest() && !text.contains('\\') && !text.contains('%'))) return reason;
  const Decoding decoding{.shortest = needles_.shortest(), .exhaustive = true};
  const bool complete = for_each_form(text, decoding, [&](std::string_view form) {
    if (!reason && form.data() != text.data()) reason = needles_.find_in(form);
  });
  return reason || complete ? reason : Reason::kTooDeeplyEncoded;
}

void Finder::learn(std::string_view secret) {
  if (is_common_setting(secret) || learnt_.repeats(secret)) return;
  const auto learn_bytes = [this](std::string_view bytes) {
    needles_.add(bytes, Reason::kCopy);
    for (const auto hash : {crypto::md5, crypto::sha1, crypto::sha256, crypto::sha512}) {
      needles_.add(std::string_view(hash(bytes)).substr(0, kTellingBytes), Reason::kHash);
    }
  };
  learn_bytes(secret);
  if (trim(secret) != secret) needles_.add(trim(secret), Reason::kCopy);
  if (const std::optional<std::string> decoded = decode_whole(secret)) learn_bytes(*decoded);
}

// A script or document is marked as a whole when one word of it is secret, and that word may travel on alone.
void Finder::learn_parts(json::Value value) {
  const std::string_view secret = value.text();
  if (taken_apart_.repeats(secret)) return;
  search_text(value);
  const auto learn_random_words = [&](std::string_view form) {
    while (!form.empty()) {
      const std::string_view word = kBase64.take_run(form);
      if (word != secret && looks_random(word) && !is_harmless(word)) needles_.add(word, Reason::kCopy);
    }
  };
  // What lies beyond the limit is hidden with `secret` itself.
  std::ignore = for_each_form(secret, {.shortest = kShortestRecognisable}, learn_random_words);
}

}  // namespace tfkeep::secrets
