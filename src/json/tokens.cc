#include "json/tokens.h"

#include <simdjson.h>

namespace tfkeep::json {

struct Tokens::Unescaper {
  simdjson::ondemand::parser parser;
  std::string padded;
};

Tokens::Tokens(std::string_view text) : text_(text) {}
Tokens::~Tokens() = default;

bool Tokens::is_utf8() const { return simdjson::validate_utf8(text_); }

bool Tokens::unescape(std::string_view token, std::string& out) {
  if (!unescaper_) unescaper_ = std::make_unique<Unescaper>();
  auto& [parser, padded] = *unescaper_;
  padded.assign(token).append(simdjson::SIMDJSON_PADDING, ' ');
  std::string_view text;
  auto document = parser.iterate(padded.data(), token.size(), padded.size());
  const simdjson::error_code outcome = document.get_string(/*allow_replacement=*/true).get(text);
  if (outcome == simdjson::MEMALLOC) throw std::bad_alloc();
  out += text;
  return outcome == simdjson::SUCCESS;
}

}  // namespace tfkeep::json
