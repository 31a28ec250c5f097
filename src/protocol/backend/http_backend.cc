#include "protocol/backend/http_backend.h"

#include <format>

#include "base/text.h"
#include "crypto/digest.h"
#include "crypto/encoding.h"

namespace tfkeep::backend {
namespace {

net::Response json_response(int status, std::string body) {
  return {.status = status, .headers = {{"content-type", "application/json"}}, .body = std::move(body)};
}

Result<net::Response> read(Endpoint& endpoint) {
  std::optional<std::string> bytes = TRY(endpoint.read());
  return bytes ? json_response(200, *std::move(bytes)) : net::Response{.status = 404};
}

Result<net::Response> write(Endpoint& endpoint, net::Request request) {
  const std::string_view checksum = net::header(request.headers, "content-md5");
  if (!checksum.empty() && checksum != crypto::to_base64(crypto::md5(request.body))) {
    return fail(Code::kInvalid, "the state that arrived does not match its Content-MD5", "Send it again.");
  }
  TRY(endpoint.write(std::move(request.body), request.query("ID").value_or("")));
  return net::Response{};
}

Result<state::Lock> lock_in(const net::Request& request) {
  // Bounded here and not in a head, where the same lock is longer, and refusing it would make the state unreadable.
  if (request.body.size() <= std::size_t{16} << 10) {
    Result<state::Lock> lock = state::Lock::parse(request.body);
    if (lock && !lock->id.empty()) return lock;
  }
  return fail(Code::kInvalid, std::format("{} needs a JSON object of at most 16 KiB with an \"ID\"", request.method));
}

Result<net::Response> lock(Endpoint& endpoint, const net::Request& request) {
  const state::Lock wanted = TRY(lock_in(request));
  const state::Lock holder = TRY(endpoint.lock(wanted));
  return holder.id == wanted.id ? net::Response{} : json_response(423, holder.to_json());
}

Result<net::Response> unlock(Endpoint& endpoint, const net::Request& request) {
  std::optional<std::string> id;
  if (!request.body.empty()) id = TRY(lock_in(request)).id;
  TRY(endpoint.unlock(id));
  return net::Response{};
}

}  // namespace

Result<net::Response> serve(Endpoint& endpoint, net::Request request) {
  if (request.method == "GET") return read(endpoint);
  // The block's `update_method` chooses among these.
  if (request.method == "POST" || request.method == "PUT" || request.method == "PATCH")
    return write(endpoint, std::move(request));
  if (request.method == "LOCK") return lock(endpoint, request);
  if (request.method == "UNLOCK") return unlock(endpoint, request);
  return net::Response{.status = 405, .headers = {{"allow", "GET, POST, PUT, PATCH, LOCK, UNLOCK"}}};
}

net::Response refusal(const Error& error) {
  int status = 424;
  if (error.code == Code::kInvalid) status = 400;
  if (error.code == Code::kConflict) status = 412;
  if (error.code == Code::kLocked || error.code == Code::kGone) status = 409;
  return {.status = status, .headers = {{"content-type", "text/plain"}}, .body = printable(error.message) + '\n'};
}

std::optional<Credentials> basic_credentials(const net::Request& request) {
  constexpr std::string_view kScheme = "basic ";
  const std::string_view value = net::header(request.headers, "authorization");
  if (to_lower(value.substr(0, kScheme.size())) != kScheme) return std::nullopt;
  const Secret pair(crypto::from_base64(value.substr(kScheme.size())).value_or(""));
  const std::size_t colon = pair.expose().find(':');
  if (colon == std::string_view::npos) return std::nullopt;
  return Credentials{.user = std::string(pair.expose().substr(0, colon)),
                     .password = Secret::copy_of(pair.expose().substr(colon + 1))};
}

}  // namespace tfkeep::backend
