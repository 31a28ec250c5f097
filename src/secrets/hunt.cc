#include "secrets/hunt.h"

#include <algorithm>

#include "base/text.h"
#include "secrets/harmless.h"
#include "secrets/scan/decode.h"
#include "secrets/secret_forms.h"

namespace tfkeep::secrets {

Hunt::Hunt(std::string_view secret) {
  const std::string_view bare = trim(secret);
  needles_.add(bare, Reason::kCopy);
  needles_.add(with_pluses(bare), Reason::kShared);
  // It may have been copied with the quotes around it.
  if (bare.size() >= Needles::kShortestInText + 2 && bare.front() == bare.back() && (bare[0] == '"' || bare[0] == '\''))
    needles_.add(bare.substr(1, bare.size() - 2), Reason::kCopy);
  // A key file is often indented, or has other line ends. Its first and last lines are those of every key.
  constexpr std::size_t kShortestLine = 32;
  if (const std::vector<std::string_view> all = lines(bare); all.size() > 2) {
    if (const std::string_view middle = all[all.size() / 2]; middle.size() >= kShortestLine && looks_random(middle))
      needles_.add(middle, Reason::kCopy);
  }
  const std::optional<std::string> decoded = decode_whole(bare);
  if (decoded) needles_.add(*decoded, Reason::kShared);
  for (const std::string& whole :
       {std::string(secret), std::string(bare), std::string(bare) + '\n', decoded.value_or(std::string(bare))}) {
    for (const std::string& hash : telling_hashes_of(whole)) needles_.add(hash, Reason::kHash);
  }
}

std::optional<std::string_view> Hunt::examine(std::string_view text) {
  std::optional<std::string_view> found;
  const auto look = [&](std::string_view form) {
    const std::optional<Reason> reason = found ? std::nullopt : needles_.find_in(form);
    if (reason == Reason::kHash) {
      found = "hashed";
    } else if (reason) {
      found = reason == Reason::kCopy && form.data() == text.data() ? "plain" : "encoded";
    }
  };
  const bool is_whole = for_each_form(text, {.shortest = needles_.shortest(), .exhaustive = true}, look);
  has_given_up_ = has_given_up_ || (!is_whole && !found);
  return found;
}

std::optional<std::string_view> Hunt::find_in(std::string_view text) {
  if (text.size() < needles_.shortest()) return std::nullopt;
  return examined_.get(text, [&] { return examine(text); });
}

std::optional<std::string_view> Hunt::find_in(json::Value value) {
  if (!value.is_container()) return find_in(value.text());
  for (const json::Value child : value) {
    if (const auto form = find_in(child.key())) return form;
    if (const auto form = find_in(child)) return form;
  }
  return std::nullopt;
}

}  // namespace tfkeep::secrets
