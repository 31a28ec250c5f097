#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "json/reader.h"
#include "review/plan/value.h"

namespace tfkeep::review {

// What a string holds, as JSON. For base64, that is one string.
struct Decoded {
  Value::Encoding encoding = Value::Encoding::kNone;
  bool is_stream = false;  // The root is a list of YAML documents.
  std::string json;        // Empty if the string was JSON already.
  std::optional<json::Document> document;
};

// Whether `decode` is worth calling.
bool may_hold_document(std::string_view text);
bool may_hold_json(std::string_view text);

// Null if `text` is plain text, or decodes to more than `budget`, from which it takes its size.
// `text` must outlive the result.
std::unique_ptr<Decoded> decode(std::string_view text, std::size_t& budget);

}  // namespace tfkeep::review
