#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "server/web/call.h"

// A browser's session is a signed token in a cookie. It names a token, which is checked at every request, and has a
// random value that each form must repeat.
namespace tfkeep::server {

inline constexpr std::chrono::hours kSessionLife{12};

// Each of these two gives the value of a Set-Cookie header.
std::string begin_session(const Call& call);
Result<std::string> end_session(const Call& call);

// Fills in the call's caller and its form token.
Result<> identify_by_session(Call& call);
// kDenied unless the posted form has `expected`, which is not empty.
Result<> check_form_token(const net::Request& request, std::string_view expected);

// A cookie that no script can read, that no other site's form sends and, under TLS, that no other host can set.
std::string cookie_header(const Call& call, std::string_view name, std::string_view value,
                          std::chrono::seconds lifetime);
std::string_view cookie_of(const Call& call, std::string_view name);

}  // namespace tfkeep::server
