#include "crypto/armor.h"

#include <format>

#include "base/text.h"
#include "crypto/encoding.h"

namespace tfkeep::crypto {
namespace {

constexpr std::string_view kBegin = "-----BEGIN AGE ENCRYPTED FILE-----";
constexpr std::string_view kEnd = "-----END AGE ENCRYPTED FILE-----";
constexpr std::size_t kArmorColumns = 64;

}  // namespace

std::string armor(std::string_view file) {
  const std::string encoded = to_base64(file);
  std::string text = std::format("{}\n", kBegin);
  for (std::size_t at = 0; at < encoded.size(); at += kArmorColumns) text.append(encoded, at, kArmorColumns) += '\n';
  return text.append(kEnd) += '\n';
}

Result<std::string> find_armored(std::string_view text) {
  const std::size_t begin = text.find(kBegin);
  if (begin == std::string_view::npos) return fail(Code::kNotFound, "it holds no age file");
  text.remove_prefix(begin + kBegin.size());
  if (text.contains(kBegin)) {
    return fail(Code::kInvalid, "it holds more than one armoured file", "Keep only the one that you mean.");
  }

  const auto damaged = [] {
    return fail(Code::kCorrupt, "its armoured text is damaged or cut short", "Copy every line from BEGIN to END.");
  };
  std::string encoded;
  for (const std::string_view line : lines(text)) {
    if (line.contains(kEnd)) {
      std::optional<std::string> file = from_base64(encoded);
      if (!file) return damaged();
      return *std::move(file);
    }
    encoded += line.substr(line.find_last_of(" \t") + 1);
  }
  return damaged();
}

}  // namespace tfkeep::crypto
