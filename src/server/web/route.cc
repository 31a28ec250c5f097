#include "server/web/route.h"

namespace tfkeep::server {

std::optional<std::string> engine_of(const net::Request& request) {
  if (!request.headers.contains("terraform-version")) return std::nullopt;
  return net::header(request.headers, "user-agent").starts_with("OpenTofu") ? "tofu" : "terraform";
}

Result<std::optional<std::uint32_t>> number_in(const Message& body, const char* name) {
  if (!body.contains(name)) return std::nullopt;
  const Message& number = body.at(name);
  if (number.is_number_unsigned() && number.get<std::uint64_t>() <= UINT32_MAX) return number.get<std::uint32_t>();
  return fail(Code::kInvalid, std::format("\"{}\" must be a whole number from 0 to {}", name, UINT32_MAX));
}

Response text_response(int status, std::string_view text) {
  return {
      .status = status, .headers = {{"content-type", "text/plain; charset=utf-8"}}, .body = std::format("{}\n", text)};
}

Response json_response(const Message& body, int status) {
  return {.status = status, .headers = {{"content-type", "application/json"}}, .body = json::to_text(body)};
}

}  // namespace tfkeep::server
