#include "secrets/secret_forms.h"

#include <array>
#include <format>

#include "base/text.h"
#include "crypto/digest.h"
#include "crypto/encoding.h"
#include "hcl/string.h"
#include "json/message.h"
#include "json/writer.h"
#include "secrets/scan/characters.h"
#include "secrets/scan/decode.h"

namespace tfkeep::secrets {
namespace {

std::string unquoted(std::string_view quoted) { return std::string(quoted.substr(1, quoted.size() - 2)); }

std::string replaced(std::string text, std::initializer_list<std::pair<std::string_view, std::string_view>> pairs) {
  for (const auto& [plain, escape] : pairs)
    text = join(text | std::views::split(plain) | std::ranges::to<std::vector<std::string>>(), escape);
  return text;
}

std::string in_json(std::string_view text) { return unquoted(json::quote(text)); }

// The engines are written in Go, whose JSON also escapes what HTML and JavaScript would act on.
std::string in_go_json(std::string_view text) {
  return replaced(
      in_json(text),
      {{"<", "\\u003c"}, {">", "\\u003e"}, {"&", "\\u0026"}, {"\xe2\x80\xa8", "\\u2028"}, {"\xe2\x80\xa9", "\\u2029"}});
}

// Go's %q, in which the engines show the strings of a plan.
std::string in_go_quotes(std::string_view text) {
  constexpr std::string_view kSpecial = "\"\\\a\b\f\n\r\t\v";
  constexpr std::string_view kLetters = R"("\abfnrtv)";
  std::string quoted;
  for (const char c : text) {
    if (kSpecial.contains(c)) {
      quoted += {'\\', kLetters[kSpecial.find(c)]};
    } else if (static_cast<unsigned char>(c) < ' ' || c == '\x7f') {
      quoted += std::format("\\x{:02x}", int{c});
    } else {
      quoted += c;
    }
  }
  return quoted;
}

}  // namespace

std::optional<std::string> decode_whole(std::string_view text) {
  constexpr std::size_t kShortestEncoded = 12;  // Any shorter word is valid base64 by chance.
  if (text.size() < kShortestEncoded) return std::nullopt;
  if (kHex.covers(text)) return crypto::from_hex(text);
  while (text.ends_with('=')) text.remove_suffix(1);
  return kBase64.covers(text) ? std::optional(decode_base64(text)) : std::nullopt;
}

std::array<std::string, 4> telling_hashes_of(std::string_view bytes) {
  constexpr std::size_t kTellingBytes = 16;
  std::array hashes = {crypto::md5(bytes), crypto::sha1(bytes), crypto::sha256(bytes), crypto::sha512(bytes)};
  for (std::string& hash : hashes) hash.resize(kTellingBytes);
  return hashes;
}

std::string with_pluses(std::string_view text) { return replaced(std::string(text), {{" ", "+"}}); }

SecretForms forms_of(std::string_view secret) {
  SecretForms forms;
  for (const std::string_view line : lines(secret)) {
    forms.whole.append_range(
        std::array{std::string(line), printable(line), replaced(std::string(line), {{"'", "'\\''"}})});
  }
  // What one program has escaped is escaped again by the state, the plan or the message that holds it.
  const std::string stored = json::as_stored(secret);
  for (const std::string& once :
       {in_json(stored), in_go_json(stored), unquoted(json::to_ascii_text(stored)), in_go_quotes(stored),
        replaced(in_go_quotes(stored), {{"${", "$${"}, {"%{", "%%{"}}), unquoted(hcl::quote(stored))}) {
    forms.whole.append_range(std::array{once, in_json(once), in_go_json(once)});
  }
  forms.whole.append_range(
      std::array{printable(secret), percent_encode(secret), crypto::to_base64(secret), crypto::to_base64url(secret)});
  forms.whole.push_back(replaced(percent_encode(secret), {{"%20", "+"}}));
  for (const auto hash : {crypto::md5, crypto::sha1, crypto::sha256, crypto::sha512}) {
    forms.whole.append_range(std::array{crypto::to_hex(hash(secret)), crypto::to_base64(hash(secret))});
  }

  // Inside a longer text, its base64 depends on where it starts, and so do the letters at each end.
  for (std::size_t skipped = 0; skipped < 3 && secret.size() >= skipped + 6; ++skipped) {
    const std::string_view aligned = secret.substr(skipped, (secret.size() - skipped) / 3 * 3);
    forms.encoded.append_range(std::array{crypto::to_base64(aligned), crypto::to_base64url(aligned)});
  }
  forms.whole.push_back(crypto::to_hex(secret));
  return forms;
}

}  // namespace tfkeep::secrets
