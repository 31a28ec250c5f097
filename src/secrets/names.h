#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "json/reader.h"
#include "secrets/scan/memo.h"
#include "secrets/scan/sieve.h"

// Secrets that give themselves away by what they are called.
namespace tfkeep::secrets {

// Text that it rules out has no secret name in it.
const Sieve& name_stems();

// True of DB_PASSWORD, AccessToken and private_key_pem; false of password_length, token_url and public_key.
bool is_secret_name(std::string_view name);

// Whether `value` may be the secret that its name promises, rather than a switch or a pointer to one.
bool could_be_secret(std::string_view value);

using TextVisitor = std::function<void(json::Value text, bool named)>;

// Remembers what it has made of keys, so the documents that it is shown must outlive it.
class Names {
 public:
  // Calls `visit` with each string and number at or below `value` that is not empty, and whether its name makes it a
  // secret. `name` is what `value` itself is called. A name covers the lists and maps below it, and so does the `data`
  // of an object whose `kind` is Secret.
  void for_each_text(json::Value value, std::string_view name, const TextVisitor& visit);

 private:
  KeyMemo<bool> secret_keys_;
};

// The parts of `text` that follow secret names, in the notation of shells, JSON, YAML, XML, URLs or command lines.
std::vector<std::string_view> find_assigned_values(std::string_view text);
// The named values that only parsing shows: those of a whole JSON document, and the data of a Secret in YAML.
std::vector<std::string> find_values_in_document(std::string_view text);
// Both kinds.
std::vector<std::string> find_named_values(std::string_view text);

}  // namespace tfkeep::secrets
