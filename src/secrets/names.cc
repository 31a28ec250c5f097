#include "secrets/names.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/text.h"
#include "json/from_yaml.h"
#include "secrets/harmless.h"
#include "secrets/references.h"
#include "secrets/scan/characters.h"
#include "secrets/scan/decode.h"

namespace tfkeep::secrets {
namespace {

// A name ends in one of these, however it is divided into words: PGPASSWORD, api_key, AuthToken.
constexpr auto kEndings = std::to_array<std::string_view>({
    "password",      "passwd",           "passphrase", "passcode",       "secret",    "token",
    "credential",    "connectionstring", "kubeconfig", "authorization",  "accesskey", "accountkey",
    "adminkey",      "apikey",           "appkey",     "applicationkey", "authkey",   "clientkey",
    "encryptionkey", "encryptkey",       "hmackey",    "licensekey",     "masterkey", "primarykey",
    "privatekey",    "secondarykey",     "secretkey",  "sessionkey",     "sharedkey", "signingkey",
});
// These end too many other words, so they count only on their own: db_pass, but not bypass.
constexpr auto kLastWords = std::to_array<std::string_view>({"pass", "pwd", "pin", "psk", "auth", "creds"});
// These say only what form the secret takes. Digits are ignored, so "b" stands for b64.
constexpr auto kForms = std::to_array<std::string_view>({
    "b",
    "base",
    "binary",
    "data",
    "hash",
    "hex",
    "json",
    "openssh",
    "pem",
    "pkcs",
    "plain",
    "plaintext",
    "raw",
    "string",
    "text",
    "v",
    "value",
    "wo",
});

constexpr std::size_t kLongestName = 128;
constexpr std::size_t kLongestArgument = 256;  // Bounds the look ahead from each name.
constexpr Characters kInName = kAlphanumeric.with("_-.");
constexpr Characters kQuote("\"'");

std::string lower_letters(std::string_view text) {
  std::string letters;
  for (const char c : text) {
    if (kLetter(c)) letters += static_cast<char>(c | ('a' - 'A'));
  }
  return letters;
}

// Drops what follows the last word of `name`, and returns that word.
std::string_view last_word(std::string_view& name) {
  while (!name.empty() && !kLetter(name.back())) name.remove_suffix(1);
  std::size_t start = name.size();
  while (start > 0 && kLower(name[start - 1])) --start;
  const std::size_t capitals = start == name.size() ? name.size() : 1;
  for (std::size_t i = 0; i < capitals && start > 0 && kUpper(name[start - 1]); ++i) --start;
  return name.substr(start);
}

void skip(std::string_view& text, const Characters& characters) { text.remove_prefix(characters.span(text)); }

// Zero unless `text` starts with one, which ends on its line.
std::size_t size_of_placeholder(std::string_view text) {
  const std::string_view closing = closing_of_placeholder(text);
  if (closing.empty()) return 0;
  const std::string_view ahead = text.substr(0, kLongestArgument);
  const std::size_t end = ahead.substr(0, ahead.find('\n')).find(closing, 1);
  return end == std::string_view::npos ? 0 : end + closing.size();
}

// Takes a quoted string, a placeholder or a bare word.
std::string_view take_value(std::string_view& text) {
  std::size_t end = 0;
  if (!text.empty() && kQuote(text.front())) {
    const char quote = text.front();
    text.remove_prefix(1);
    while (end < text.size() && text[end] != quote) end += text[end] == '\\' ? 2 : 1;
  } else if (const std::size_t size = size_of_placeholder(text); size > 0) {
    end = size;
  } else if (!text.starts_with('{') && !text.starts_with('[')) {
    static constexpr Characters kAfterWord = kSpace.with("\"',;&<}");
    while (end < text.size() && !(end == 0 ? kSpace : kAfterWord)(text[end])) ++end;
  }
  const std::string_view value = text.substr(0, end);
  text.remove_prefix(value.size());
  return value;
}

// Takes what stands between a name and its value, if `text`, which follows the name, starts with that.
bool take_separator(std::string_view& text) {
  static constexpr Characters kBetweenPair = kSpace.with("\"',");
  std::string_view rest = text;
  const bool quoted = take(rest, "\"") || take(rest, "'");
  skip(rest, kBlank);
  // A colon alone also divides ARNs and IAM actions.
  bool found = take(rest, "=>") || take(rest, "=") || take(rest, ": ") || take(rest, quoted ? ":" : ">");
  if (!found) {  // As in "name: DB_PASSWORD", followed by "value: …".
    skip(rest, kBetweenPair);
    found = take(rest, "value:") || take(rest, "value\":");
  }
  if (!found) return false;
  skip(rest, kBlank);
  text = rest;
  return true;
}

// What comes before `word` in `key`, if that is how it ends. Its first letter may be a capital.
inline std::optional<std::string_view> stem_before(std::string_view key, std::string_view word) {
  if (key.size() < word.size() || key.back() != word.back() || !key.ends_with(word.substr(1))) return std::nullopt;
  const std::size_t start = key.size() - word.size();
  return (key[start] | ('a' - 'A')) == word.front() ? std::optional(key.substr(0, start)) : std::nullopt;
}

// By their stems: {"name": "DB_PASSWORD", "value": …} has "", and {"ParameterKey": "ApiToken", …} has "Parameter".
std::map<std::string_view, std::string_view> secret_names_of_pairs(json::Value object) {
  std::map<std::string_view, std::string_view> names;
  for (const json::Value member : object) {
    std::optional<std::string_view> stem = stem_before(member.key(), "name");
    if (!stem) stem = stem_before(member.key(), "key");
    if (stem && is_secret_name(member.text())) names.emplace(*stem, member.text());
  }
  return names;
}

// In a flattened map, these hold the size of a collection.
bool is_count(std::string_view key) { return key.ends_with(".#") || key.ends_with(".%"); }

bool is_data_of_secret(json::Value member, json::Value object) {
  return member.is_container() && (member.key() == "data" || member.key() == "stringData") &&
         object.string_at("kind") == "Secret";
}

// kAlways is for the data of a Secret, where no key makes a value a mere setting.
enum class Named : std::uint8_t { kNo, kYes, kAlways };

Named named_if(bool condition) { return condition ? Named::kYes : Named::kNo; }

void walk(json::Value value, Named named, const auto& has_secret_key, const TextVisitor& visit);

void walk_elements(json::Value value, Named named, const auto& has_secret_key, const TextVisitor& visit) {
  // A list of objects is a block of settings about secrets, whose members have names of their own.
  bool is_argument = false;  // As in ["--password", "…"].
  for (const json::Value element : value) {
    const bool is_option = element.text().starts_with('-');
    const bool is_named = named == Named::kYes ? !names_a_secret(value.key(), element.text()) || element.is_container()
                                               : is_argument && !is_option;
    walk(element, named_if(is_named && !element.is(json::Kind::kObject)), has_secret_key, visit);
    is_argument = is_option && kInName.covers(element.text()) && is_secret_name(element.text());
  }
}

void walk(json::Value value, Named named, const auto& has_secret_key, const TextVisitor& visit) {
  using json::Kind;
  if (value.is(Kind::kString) || value.is(Kind::kNumber)) {
    if (value.text().empty()) return;
    visit(value, named == Named::kAlways || (named == Named::kYes && could_be_secret(value.text())));
  } else if (named == Named::kAlways) {
    for (const json::Value inner : value) walk(inner, named, has_secret_key, visit);
  } else if (value.is(Kind::kArray)) {
    walk_elements(value, named, has_secret_key, visit);
  } else if (value.is(Kind::kObject)) {
    std::optional<std::map<std::string_view, std::string_view>> pairs;
    for (const json::Value member : value) {
      if (member.is(Kind::kNull) || member.is(Kind::kBoolean)) continue;
      const std::optional<std::string_view> stem = stem_before(member.key(), "value");
      if (stem && !pairs) pairs = secret_names_of_pairs(value);
      const bool is_paired =
          stem && pairs->contains(*stem) && (member.is_container() || !names_a_secret(pairs->at(*stem), member.text()));
      const bool is_named = (named == Named::kYes || is_paired || has_secret_key(member)) && !is_count(member.key()) &&
                            !is_about_a_secret(member, value);
      walk(member, is_data_of_secret(member, value) ? Named::kAlways : named_if(is_named), has_secret_key, visit);
    }
  }
}

// Helm values often hold manifests as text.
constexpr int kDeepestManifest = 3;
void add_in_document(std::string_view text, int depth, std::vector<std::string>& values);

// Whole JSON says more than its words do one by one: it has lists and maps, and a value may come before its name.
// Answers whether `text` is JSON.
bool add_named_in_json(std::string_view text, int depth, std::vector<std::string>& values) {
  text.remove_prefix(kSpace.span(text));
  if (!text.starts_with('{') && !text.starts_with('[')) return false;
  const Result<json::Document> document = json::Document::parse(text);
  if (!document) return false;
  const auto has_secret_key = [](json::Value member) { return is_secret_name(member.key()); };
  walk(document->root(), Named::kNo, has_secret_key, [&](json::Value value, bool named) {
    if (named) {
      values.emplace_back(value.text());
    } else if (depth < kDeepestManifest && value.text().contains("Secret")) {
      add_in_document(value.text(), depth + 1, values);
    }
  });
  return true;
}

// A manifest that cannot be parsed, as in a script or a template, is a secret from its data on.
void add_data_of_secrets(std::string_view text, int depth, std::vector<std::string>& values) {
  if (!text.contains("Secret") || !text.contains("kind")) return;
  static const RE2 kKind(R"(\bkind\\?["']?\s*:\s*\\?["']?Secret\b)", RE2::Latin1);
  static const RE2 kData(R"(\b(?:data|stringData)\\?["']?\s*:\s*((?s:.+)))", RE2::Latin1);
  re2::StringPiece data;
  if (!RE2::PartialMatch(text, kKind) || !RE2::PartialMatch(text, kData, &data)) return;
  const auto documents = json::from_yaml(text, {.limit = (text.size() * kMaxExpansion) + kDecodingAllowance});
  const auto is_parsed = [&](const std::string& json) {
    return json == "null" || add_named_in_json(json, depth, values);
  };
  if (!documents || !std::ranges::all_of(*documents, is_parsed)) values.emplace_back(data);
}

void add_in_document(std::string_view text, int depth, std::vector<std::string>& values) {
  if (!add_named_in_json(text, depth, values)) add_data_of_secrets(text, depth, values);
}

// `text` follows `name`. Takes the value given to that name, if there is one.
std::string_view take_value_of(std::string_view name, std::string_view& text) {
  if (take_separator(text)) {
    // The scheme of an HTTP Authorization header is not the secret.
    if (take(text, "Bearer ") || take(text, "Basic ")) skip(text, kBlank);
    return take_value(text);
  }
  // An option's argument, or prose: "bad token 7f3a…".
  if (kBlank.span(text) == 0) return {};
  skip(text, kBlank);
  std::string_view ahead = text.substr(0, kLongestArgument);
  const std::string_view word = take_value(ahead);
  const bool is_argument = name.starts_with('-') && !word.starts_with('-');
  return is_argument || looks_random(word) ? take_value(text) : std::string_view();
}

}  // namespace

const Sieve& name_stems() {
  static const Sieve sieve = [] {
    Sieve built;
    for (const std::string_view ending : kEndings) built.add(ending.ends_with("key") ? "key" : ending);
    for (const std::string_view word : kLastWords) built.add(word);
    return built;
  }();
  return sieve;
}

bool is_secret_name(std::string_view name) {
  if (name.size() > kLongestName) name.remove_prefix(name.size() - kLongestName);
  if (!name_stems().may_match(name)) return false;
  while (true) {
    const std::string_view word_as_written = last_word(name);
    const std::string word = lower_letters(word_as_written);
    const std::string whole = lower_letters(name);
    const std::string_view singular = std::string_view(whole).substr(0, whole.size() - (word.ends_with('s') ? 1 : 0));
    if (std::ranges::contains(kLastWords, word)) return true;
    if (std::ranges::any_of(kEndings, [&](std::string_view ending) {
          return singular.ends_with(ending.back()) && singular.ends_with(ending);
        }))
      return true;
    if (!std::ranges::contains(kForms, word)) return false;
    name.remove_suffix(word.size());
  }
}

bool could_be_secret(std::string_view value) {
  return !is_placeholder(value) && value != "0" && value != "1" && (kDigit.span(value) > 0 || !is_harmless(value));
}

void Names::for_each_text(json::Value value, std::string_view name, const TextVisitor& visit) {
  const bool is_named = is_secret_name(name) && (value.is_container() || !names_a_secret(name, value.text()));
  walk(
      value, named_if(is_named), [this](json::Value member) { return secret_keys_.get(member, is_secret_name); },
      visit);
}

std::vector<std::string_view> find_assigned_values(std::string_view text) {
  std::vector<std::string_view> values;
  if (!name_stems().may_match(text)) return values;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view name = kInName.take_run(rest);
    if (!is_secret_name(name)) continue;
    const std::string_view value = take_value_of(name, rest);
    if (could_be_secret(value) && !names_a_secret(name, value)) values.push_back(value);
  }
  return values;
}

std::vector<std::string> find_values_in_document(std::string_view text) {
  std::vector<std::string> values;
  if (name_stems().may_match(text)) add_in_document(text, 0, values);
  return values;
}

std::vector<std::string> find_named_values(std::string_view text) {
  std::vector<std::string> values = find_values_in_document(text);
  for (const std::string_view value : find_assigned_values(text)) values.emplace_back(value);
  return values;
}

}  // namespace tfkeep::secrets
