#include "review/plan/documents.h"

#include <algorithm>

#include "base/text.h"
#include "crypto/encoding.h"
#include "json/from_yaml.h"
#include "json/writer.h"
#include "review/plan/members.h"
#include "secrets/scan/characters.h"
#include "secrets/scan/decode.h"

namespace tfkeep::review {
namespace {

using Encoding = Value::Encoding;

constexpr secrets::Characters kInYamlKey = secrets::kAlphanumeric.with("_-./:<");

bool may_be_base64(std::string_view text) {
  static constexpr secrets::Characters kDigits = secrets::kAlphanumeric.with("+/=");
  constexpr std::size_t kShortest = 16;  // Too many shorter words decode to text by chance.
  return text.size() >= kShortest && text.size() % 4 == 0 && kDigits.covers(text);
}

// A script, or any other prose, is often YAML by chance. A setting has a name at the start of the first line.
bool may_be_yaml(std::string_view text) {
  if (!text.contains('\n') || text.starts_with("#!") || text.starts_with("Content-Type:")) return false;
  while (!text.empty()) {
    std::string_view line = trim(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
    if (line.empty() || line.starts_with('#') || line == "---") continue;
    take(line, "- ");
    if (take(line, "\"")) return line.contains("\":");
    return line.substr(0, kInYamlKey.span(line)).ends_with(':');
  }
  return false;
}

// Readers disagree on what such a document means, so it is compared as text.
bool has_duplicate_key(json::Value value) {
  return Members(value).has_duplicate() || std::ranges::any_of(value, has_duplicate_key);
}

bool is_readable(std::string_view text) {
  const auto is_control = [](char c) { return static_cast<unsigned char>(c) < ' ' && !secrets::kSpace(c); };
  return !text.empty() && std::ranges::none_of(text, is_control);
}

bool decode_base64(std::string_view text, std::size_t budget, Decoded& decoded) {
  std::optional<std::string> bytes = crypto::from_base64(text);
  if (!bytes) return false;
  decoded.encoding = Encoding::kBase64;
  if (std::optional<std::string> inflated = secrets::gunzip_whole(*bytes, budget)) {
    bytes = std::move(inflated);
    decoded.encoding = Encoding::kGzip;
  }
  if (!is_readable(*bytes)) return false;
  decoded.json = json::quote(*bytes);  // The JSON reader then checks that it is UTF-8.
  return true;
}

bool decode_yaml(std::string_view text, std::size_t budget, Decoded& decoded) {
  Result<std::vector<std::string>> documents = json::from_yaml(text, {.limit = budget, .is_typed = true});
  if (!documents) return false;
  std::erase(*documents, "null");
  const auto is_structure = [](const std::string& json) { return json.starts_with('{') || json.starts_with("[{"); };
  if (documents->empty() || !std::ranges::all_of(*documents, is_structure)) return false;
  decoded.encoding = Encoding::kYaml;
  decoded.is_stream = documents->size() > 1;
  decoded.json = decoded.is_stream ? '[' + join(*documents, ",") + ']' : std::move(documents->front());
  return true;
}

}  // namespace

bool may_hold_json(std::string_view text) {
  text = trim(text);
  return (text.starts_with('{') && text.ends_with('}')) || (text.starts_with('[') && text.ends_with(']'));
}

bool may_hold_document(std::string_view text) {
  return may_hold_json(text) || may_be_base64(text) || may_be_yaml(text);
}

std::unique_ptr<Decoded> decode(std::string_view text, std::size_t& budget) {
  auto decoded = std::make_unique<Decoded>(Encoding::kJson);
  if (!may_hold_json(text)) {
    const bool is_decoded = may_be_base64(text) ? decode_base64(text, budget, *decoded)
                                                : may_be_yaml(text) && decode_yaml(text, budget, *decoded);
    if (!is_decoded || decoded->json.size() > budget) return nullptr;
    budget -= decoded->json.size();
    text = decoded->json;
  }
  Result<json::Document> parsed = json::Document::parse(text);
  if (!parsed || has_duplicate_key(parsed->root())) return nullptr;
  decoded->document = *std::move(parsed);
  return decoded;
}

}  // namespace tfkeep::review
