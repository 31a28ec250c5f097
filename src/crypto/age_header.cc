#include "crypto/age_header.h"

#include <algorithm>
#include <format>

#include "base/text.h"
#include "crypto/encoding.h"

namespace tfkeep::crypto {
namespace {

constexpr std::size_t kColumns = 64;
constexpr std::size_t kMacSize = 32;
constexpr std::size_t kMaxHeaderSize = std::size_t{128} << 10;  // Over a thousand recipients.
constexpr std::string_view kStanzaStart = "-> ";
constexpr std::string_view kHeaderEnd = "---";

std::unexpected<Error> malformed(std::string_view what) {
  return fail(Code::kCorrupt, std::format("the age header {}", what));
}

Result<std::string_view> take_line(std::string_view& rest) {
  const std::size_t end = rest.find('\n');
  if (end == std::string_view::npos) return malformed("does not end");
  const std::string_view line = rest.substr(0, end);
  rest.remove_prefix(end + 1);
  return line;
}

}  // namespace

Result<Stanza> take_stanza(std::string_view& rest) {
  if (!rest.starts_with(kStanzaStart)) return malformed("has an unexpected line");
  Stanza stanza;
  for (const std::string_view argument : split(TRY(take_line(rest)).substr(kStanzaStart.size()), ' ')) {
    if (argument.empty() || !std::ranges::all_of(argument, [](char c) { return c > ' ' && c <= '~'; })) {
      return malformed("has a bad argument");
    }
    stanza.arguments.emplace_back(argument);
  }
  for (;;) {
    const std::string_view line = TRY(take_line(rest));
    const std::optional<std::string> bytes = from_base64_unpadded(line);
    if (!bytes || line.size() > kColumns) return malformed("has a bad stanza body");
    stanza.body += *bytes;
    if (line.size() < kColumns) return stanza;
  }
}

std::string write_stanza(const Stanza& stanza) {
  std::string text = std::format("{}{}\n", kStanzaStart, join(stanza.arguments, " "));
  const std::string body = to_base64_unpadded(stanza.body);
  for (std::size_t at = 0; at <= body.size(); at += kColumns) text += body.substr(at, kColumns) + '\n';
  return text;
}

Result<AgeHeader> parse_age_header(std::string_view file) {
  if (!file.starts_with(kAgeIntro)) return fail(Code::kCorrupt, "not an age v1 file");
  std::string_view rest = file.substr(kAgeIntro.size(), kMaxHeaderSize);
  const auto position = [&] { return static_cast<std::size_t>(rest.data() - file.data()); };

  AgeHeader header;
  while (rest.starts_with(kStanzaStart)) header.stanzas.push_back(TRY(take_stanza(rest)));
  if (header.stanzas.empty() || !rest.starts_with("--- ")) return malformed("has an unexpected line");
  header.authenticated = file.substr(0, position() + kHeaderEnd.size());
  header.mac = from_base64_unpadded(TRY(take_line(rest)).substr(kHeaderEnd.size() + 1)).value_or("");
  if (header.mac.size() != kMacSize) return malformed("has a bad MAC line");
  header.payload = file.substr(position());
  return header;
}

std::string write_age_header(std::span<const Stanza> stanzas) {
  std::string text(kAgeIntro);
  for (const Stanza& stanza : stanzas) text += write_stanza(stanza);
  return text.append(kHeaderEnd);
}

}  // namespace tfkeep::crypto
