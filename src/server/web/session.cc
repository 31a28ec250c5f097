#include "server/web/session.h"

#include <format>

#include "crypto/digest.h"

namespace tfkeep::server {
namespace {

constexpr std::string_view kSession = "session";

bool is_secure(const Call& call) { return call.origin.starts_with("https:"); }

std::string cookie_name(const Call& call, std::string_view name) {
  return std::format("{}tfkeep_{}", is_secure(call) ? "__Host-" : "", name);
}

// A record's name can be read by anyone with access to the store.
std::string nonce_of(const Call& call) { return call.services.signed_tokens.digest(kSession, call.form_token); }

}  // namespace

std::string begin_session(const Call& call) {
  const Message claims = {{"token", call.caller.token_id}, {"form", crypto::random_hex(16)}};
  return cookie_header(call, kSession, call.services.signed_tokens.issue(kSession, claims, kSessionLife), kSessionLife);
}

Result<std::string> end_session(const Call& call) {
  TRY(call.services.tokens.spend(nonce_of(call)));
  return cookie_header(call, kSession, "", {});
}

Result<> identify_by_session(Call& call) {
  const auto ended = [] { return fail(Code::kUnidentified, "your session has ended", "Sign in again."); };
  const Result<Message> claims = call.services.signed_tokens.open(kSession, cookie_of(call, kSession));
  if (!claims) return ended();
  call.form_token = claims->at("form");
  if (TRY(call.services.tokens.is_spent(nonce_of(call)))) return ended();
  Token token = TRY(call.services.tokens.check_id(claims->at("token").get<std::string>()));
  call.caller.identity = std::move(token.identity);
  call.caller.token_id = token.id;
  return {};
}

Result<> check_form_token(const net::Request& request, std::string_view expected) {
  if (!expected.empty() && crypto::equal_in_constant_time(net::parse_form(request.body)["csrf"], expected)) return {};
  return fail(Code::kDenied, "this form is out of date, or came from another site",
              "Go back, reload the page, and try again.");
}

std::string cookie_header(const Call& call, std::string_view name, std::string_view value,
                          std::chrono::seconds lifetime) {
  return std::format("{}={}; Path=/; Max-Age={}; HttpOnly; SameSite=Lax{}", cookie_name(call, name), value,
                     lifetime.count(), is_secure(call) ? "; Secure" : "");
}

std::string_view cookie_of(const Call& call, std::string_view name) {
  return call.request.cookie(cookie_name(call, name));
}

}  // namespace tfkeep::server
