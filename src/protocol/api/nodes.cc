#include "protocol/api/nodes.h"

#include <format>

#include "base/text.h"
#include "crypto/encoding.h"

namespace tfkeep::api {
namespace {

std::string message_of(std::string_view path, std::string_view time) {
  return std::format("tfkeep node 1\n{}\n{}", path, time);
}

}  // namespace

Result<std::string> node_token(std::string_view certificate, const Secret& key, std::string_view path, Time now) {
  const std::string time = std::to_string(now.time_since_epoch().count());
  return std::format("tfn.{}.{}.{}", crypto::to_base64url(certificate), time,
                     crypto::to_base64url(TRY(crypto::sign(key, message_of(path, time)))));
}

Result<crypto::Holder> verify_node_token(std::string_view token, std::string_view authority, std::string_view path,
                                         Time now) {
  const std::vector<std::string_view> parts = split(token, '.');
  if (parts.size() != 4 || parts[0] != "tfn") return fail(Code::kUnidentified, "the token is not a node's");
  const auto signed_at = static_cast<Duration::rep>(parse_unsigned(parts[2]).value_or(0) % (std::uint64_t{1} << 62));
  if (abs(now - Time(Duration(signed_at))) > std::chrono::minutes(5)) {
    return fail(Code::kUnidentified, "the node's clock is more than five minutes from the server's", "Set it by NTP.");
  }
  return crypto::verify_holder(authority, crypto::from_base64url(parts[1]).value_or(""), message_of(path, parts[2]),
                               crypto::from_base64url(parts[3]).value_or(""), now);
}

}  // namespace tfkeep::api
