#include "server/storage/signed_tokens.h"

#include "crypto/aead.h"
#include "crypto/digest.h"
#include "crypto/encoding.h"

namespace tfkeep::server {
namespace {

// Each signed token has a key of its own, so the nonce can be zero.
constexpr std::size_t kSaltSize = 16;

}  // namespace

std::string SignedTokens::issue(std::string_view purpose, Message claims, Duration lifetime) const {
  claims["until"] = (clock_.now() + lifetime).time_since_epoch().count();
  std::string bytes = crypto::random_bytes(kSaltSize);
  crypto::aead_seal(crypto::hkdf(secret_, bytes, purpose), {}, json::to_text(claims), bytes);
  return crypto::to_base64url(bytes);
}

Result<Message> SignedTokens::open(std::string_view purpose, std::string_view ticket) const {
  const std::string bytes = crypto::from_base64url(ticket).value_or("");
  std::string text;
  if (bytes.size() > kSaltSize && crypto::aead_open(crypto::hkdf(secret_, bytes.substr(0, kSaltSize), purpose), {},
                                                    bytes.substr(kSaltSize), text)) {
    Message claims = json::parse_message(text);
    if (clock_.now() < Time(Duration(claims.at("until").get<Duration::rep>()))) return claims;
  }
  return fail(Code::kUnidentified, "this link is not valid, or no longer", "Start again.");
}

}  // namespace tfkeep::server
