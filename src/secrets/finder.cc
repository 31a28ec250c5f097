#include "secrets/finder.h"

#include <algorithm>

#include "base/text.h"
#include "secrets/harmless.h"
#include "secrets/scan/characters.h"
#include "secrets/scan/decode.h"
#include "secrets/secret_forms.h"
#include "secrets/shapes.h"

namespace tfkeep::secrets {
namespace {

using json::Kind;

// No name with its value, and no shape, is shorter than "pin=1234".
constexpr std::size_t kShortestRecognisable = 8;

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

bool is_public_key(std::string_view text) {
  return (text.starts_with("-----BEGIN ") || text.starts_with("ssh-")) && !text.contains("PRIVATE");
}

// Whether `secret` would stand elsewhere even if it were no secret, as "postgres" or a host's name does.
bool is_common_text(std::string_view secret) {
  constexpr std::size_t kLongestWord = 12;
  const bool is_word = secret.size() <= kLongestWord && kLetter.covers(secret);
  return secret.size() < Needles::kShortestInText || is_harmless(secret) || is_public_key(secret) ||
         ((is_word || secret.contains('.')) && is_wordy(secret));
}

}  // namespace

std::set<std::string> secrets_within(std::string_view text) {
  std::set<std::string> parts;
  recognise(text, [&](std::string_view part) { parts.emplace(part); });
  return parts;
}

void Finder::set_mark(json::Value value, Reason reason) {
  Marks& marks = marks_[&value.document()];
  marks.resize(value.document().value_count());
  marks[value.index()] = reason;
}

void Finder::mark(json::Value value, Reason reason, bool is_in_secret) {
  if (value.is(Kind::kNull) || mark_of(value)) return;
  set_mark(value, reason);
  if (reason == Reason::kProviderPrivate) return;  // Opaque rather than known to be secret, so not worth tracing.

  if (value.is(Kind::kString) || value.is(Kind::kNumber)) {
    const std::string_view text = value.text();
    // A secret map has its user and its host beside its password.
    const auto is_bystander = [&] { return is_in_secret && is_wordy(text) && !is_secret_name(value.key()); };
    const auto is_phrase = [&] { return text.contains('.') && is_secret_name(value.key()); };
    learn(text, grain_ == Grain::kPart && ((is_common_text(text) && !is_phrase()) || is_bystander()));
    learn_parts(value);
    if (grain_ == Grain::kPart) originals_.emplace(text, reason);
  }
  for (const json::Value child : value) {
    // Tracing keys like "username" would hide them everywhere.
    if (looks_random(child.key())) learn(child.key(), false);
    mark(child, reason, value.is(Kind::kObject));
  }
}

void Finder::know(std::string_view secret) {
  learn(secret, /*is_ordinary=*/false);
  for (const std::string& part : secrets_within(secret)) learn(part, /*is_ordinary=*/false);
}

void Finder::mark_as_formality(json::Value value) {
  if (!value.is(Kind::kString) || mark_of(value)) return;
  set_mark(value, Reason::kDeclared);
  search_text(value);
  if (looks_random(value.text()) && !is_harmless(value.text())) learn(value.text(), grain_ == Grain::kPart);
}

void Finder::search(json::Value value, std::string_view name) {
  names_.for_each_text(value, name, [this](json::Value text, bool named) {
    if (mark_of(text)) return;
    const std::optional<Reason> reason = named ? Reason::kNamed : search_text(text);
    if (!reason) return;
    if (named || grain_ == Grain::kValue) {
      mark(text, *reason);
    } else {
      set_mark(text, *reason);
      learn_hashes(text.text());
    }
  });
}

std::optional<Reason> Finder::why(json::Value value) const {
  if (const std::optional<Reason> reason = mark_of(value)) return reason;
  return value.is(Kind::kString) || value.is(Kind::kNumber) ? find_copy(value.text()) : std::nullopt;
}

std::optional<Reason> Finder::why(std::string_view text) const {
  return find_copy(text).or_else([&] { return recognise(text, [](std::string_view /*part*/) {}); });
}

bool Finder::is_wholly_marked(json::Value value) const {
  const std::optional<Reason> reason = mark_of(value);
  return reason && reason != Reason::kEmbedded && reason != Reason::kShaped;
}

std::optional<Reason> Finder::original_of(std::string_view text) const {
  const auto found = originals_.find(text);
  return found == originals_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Reason> Finder::search_text(json::Value value) {
  const std::string_view text = value.text();
  if (text.size() < kShortestRecognisable) return std::nullopt;
  const auto learn_part = [this](std::string_view part) {
    learn(part, grain_ == Grain::kPart && is_common_text(part));
  };
  return searched_.get(text, [&] { return recognise(text, learn_part); });
}

std::optional<Reason> Finder::find_needle(std::string_view text) const {
  return needles_.find_in(text).or_else([&] { return ordinary_.find_in(text); });
}

std::optional<Reason> Finder::find_copy(std::string_view text) const {
  std::optional<Reason> reason = find_needle(text);
  const auto is_settled = [&] { return reason && reason != Reason::kShared; };
  const std::size_t shortest = std::min(needles_.shortest(), ordinary_.shortest());
  if (is_settled() || (text.size() < shortest && !text.contains('\\') && !text.contains('%'))) return reason;
  const bool complete = for_each_form(text, {.shortest = shortest, .exhaustive = true}, [&](std::string_view form) {
    if (is_settled() || form.data() == text.data()) return;
    if (const std::optional<Reason> found = find_needle(form)) reason = found;
  });
  return is_settled() || complete ? reason : Reason::kTooDeeplyEncoded;
}

void Finder::learn(std::string_view secret, bool is_ordinary) {
  if (is_common_setting(secret) || (!is_ordinary && learnt_.repeats(secret))) return;
  learn_bytes(secret, is_ordinary);
  if (const std::optional<std::string> decoded = decode_whole(secret)) {
    learn_bytes(*decoded, is_ordinary || (grain_ == Grain::kPart && is_common_text(*decoded)));
  }
}

void Finder::learn_bytes(std::string_view bytes, bool is_ordinary) {
  Needles& needles = is_ordinary ? ordinary_ : needles_;
  const Reason reason = is_ordinary ? Reason::kShared : Reason::kCopy;
  needles.add(bytes, reason);
  if (trim(bytes) != bytes) needles.add(trim(bytes), reason);
  if (bytes.contains(' ') && !bytes.contains('\n')) needles.add(with_pluses(bytes), reason);
  learn_hashes(bytes);
  if (grain_ == Grain::kValue) return;
  const auto has = [&](std::string_view syntax) { return trim(bytes).contains(syntax); };
  if (has("\n") || has(": ") || has(" #") || has("\":")) with_syntax_.add(trim(bytes), reason);
  if (!has("\n")) return;
  for (const std::string_view line : lines(bytes)) lines_.add(line, reason);
}

void Finder::learn_hashes(std::string_view bytes) {
  for (const std::string& hash : telling_hashes_of(bytes)) needles_.add(hash, Reason::kHash);
}

// A script or document is marked as a whole when one word of it is secret, and that word may travel on alone.
void Finder::learn_parts(json::Value value) {
  static constexpr Characters kInId = kLower.with("0123456789-_/");  // Digests, UUIDs and the names of buckets.
  const std::string_view secret = value.text();
  if (taken_apart_.repeats(secret)) return;
  search_text(value);
  const bool is_public = is_public_key(secret);
  const auto learn_random_words = [&](std::string_view form) {
    while (!form.empty()) {
      const std::string_view word = kBase64.take_run(form);
      if (word == secret || !looks_random(word) || is_harmless(word)) continue;
      if (grain_ == Grain::kPart && (kInId.covers(word) || is_public)) {
        ordinary_.add(word, Reason::kShared);
      } else {
        needles_.add(word, Reason::kCopy);
      }
    }
  };
  // What lies beyond the limit is hidden with `secret` itself.
  std::ignore = for_each_form(secret, {.shortest = kShortestRecognisable}, learn_random_words);
}

}  // namespace tfkeep::secrets
