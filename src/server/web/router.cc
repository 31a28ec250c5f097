#include "server/web/router.h"

#include "base/text.h"
#include "crypto/digest.h"
#include "net/address.h"
#include "protocol/backend/tfe.h"
#include "server/web/authorize.h"
#include "server/web/frame.h"
#include "server/web/html/page.h"
#include "server/web/session.h"

namespace tfkeep::server {
namespace {

bool fits(std::string_view pattern, const std::vector<std::string_view>& segments, Call& call) {
  if (static_cast<std::size_t>(std::ranges::count(pattern, '/')) + 1 != segments.size()) return false;
  call.parts.clear();
  for (const auto [wanted, segment] : std::views::zip(split(pattern, '/'), segments)) {
    const std::size_t brace = wanted.find('{');
    if (brace == std::string_view::npos ? wanted != segment : !segment.starts_with(wanted.substr(0, brace)))
      return false;
    if (brace == std::string_view::npos) continue;
    call.parts.emplace(wanted.substr(brace + 1, wanted.size() - brace - 2),
                       percent_decode(segment.substr(brace)).value_or(""));
  }
  return true;
}

std::unexpected<Error> fail_unrouted() {
  return fail(Code::kNotFound, "this server has no such route", "GET /api/tfkeep/v1/routes lists its routes.");
}

// With no route to say so, the path and the headers must.
Client client_of(const net::Request& request, const Route* route) {
  if (route != nullptr) return route->options.client;
  if (request.path().starts_with("/api/")) return Client::kApi;
  if (request.path().starts_with("/state")) return Client::kHttpBackend;
  return net::header(request.headers, "accept").contains("text/html") ? Client::kBrowser : Client::kOther;
}

// With the navigation, if the browser has a session.
Response error_page_for(Call call, int status, std::string_view text) {
  const Result<Message> frame = status == 401 || status == 429 || status == 503 || !identify_by_session(call)
                                    ? Message::object()
                                    : frame_of(call);
  return error_page(status, text, frame.value_or(Message::object()));
}

Result<Response> guarded(const std::function<Result<Response>()>& work) try {
  return work();
} catch (const Message::exception&) {
  return fail(Code::kInvalid, "the request lacks a member, or has one of the wrong type");
} catch (const std::exception& error) {
  return std::unexpected(error_from(error));
}

}  // namespace

Router::Router(Services& services, RouterOptions options, std::vector<Route> routes)
    : services_(services), options_(std::move(options)), routes_(std::move(routes)) {}

Call Router::call_for(net::Request request) const {
  Call call{.services = services_, .request = std::move(request), .origin = options_.url};
  const net::Headers& headers = call.request.headers;
  const std::string_view forwarded = trim(split(net::header(headers, "x-forwarded-for"), ',').back()).substr(0, 64);
  call.caller.address = options_.trusts_proxy && net::is_made_of(forwarded, ".:") ? forwarded : call.request.peer;
  if (const std::string_view host = net::header(headers, "host"); call.origin.empty()) {
    const bool is_secure =
        options_.has_tls || (options_.trusts_proxy && net::header(headers, "x-forwarded-proto") == "https");
    call.origin =
        std::format("{}://{}", is_secure ? "https" : "http", net::is_made_of(host, "-_.:[]") ? host : "invalid");
  }
  return call;
}

const Route* Router::match(Call& call) const {
  const std::vector<std::string_view> segments = split(call.request.path(), '/');
  const auto found = std::ranges::find_if(routes_, [&](const Route& route) {
    return route.method == call.request.method && fits(route.pattern, segments, call);
  });
  return found == routes_.end() ? nullptr : &*found;
}

Result<> Router::let_in(const Route& route, Call& call) {
  return route.options.is_poll ? pollers_.admit(route, call) : authorize(route, call);
}

Response Router::refuse(const Call& call, const Route* route, const Error& error) {
  if (error.code == Code::kUnidentified && route != nullptr && route->rule.is_by_session && route->method == "GET") {
    return redirect("/sign-in?" + net::to_text({{"next", call.request.target}}));
  }
  int status = status_of(error.code);
  const std::string hint = hint_for(call, error);
  std::string text = hint.empty() ? printable(error.message) : printable(error.message) + '\n' + hint;
  if (error.code == Code::kGone && call.caller.token_id.empty()) text = "the server's store has moved";
  if (status == 503 || status == 424) {  // The cause may name the store, and the caller may be a stranger.
    const std::string incident = crypto::random_hex(6);
    services_.log.write(json::Log::Level::kError, "request failed",
                        {{"incident", incident}, {"error", error.message}, {"hint", services_.log.hint_for(error)}});
    std::string_view trouble = status == 503 ? "cannot do this just now" : "has failed";
    if (error.code == Code::kNoSpace) trouble = "has no space left in its store";
    text = std::format("the server {}; its log has the cause, as incident {}", trouble, incident);
    if (client_of(call.request, route) == Client::kBrowser && call.request.method == "POST")
      text += "\nWhat you asked for may have been done all the same, so look before you try again.";
  }
  // Asking with no credential is how many clients begin.
  const bool has_tried = call.request.headers.contains("authorization") || call.parts.contains("ticket") ||
                         (route != nullptr && route->options.is_sign_in);
  if (status == 401 && has_tried && !services_.authenticator.note_failure(call.caller.address, error)) {
    status = 429;
    text = "too many failed sign-ins from this address; wait a minute";
  }
  if (status == 403 && route != nullptr) {
    services_.audit.record(call.caller,
                           {"denied",
                            call.organization.name,
                            call.access.workspace.name,
                            {{"method", route->method}, {"route", route->pattern}, {"reason", error.message}}});
  }

  const Client client = client_of(call.request, route);
  if (client == Client::kApi) return backend::tfe::refusal(status, text);
  if (client == Client::kBrowser) return error_page_for(call, status, text);
  // To the http backend a 404 means an empty state, so a mistyped address must not get one.
  const bool may_be_backend = client == Client::kHttpBackend || call.request.headers.contains("authorization");
  Response response = text_response(status == 404 && may_be_backend ? 400 : status, text);
  if (status == 401) response.headers["www-authenticate"] = "Basic realm=\"tfkeep\"";
  return response;
}

Response Router::finish(const Call& call, const Route* route, Response response, Started started) {
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - started;
  const Route& shown = route != nullptr ? *route : Route{.method = "other", .pattern = "other"};
  metrics_.observe(shown.method, shown.pattern, response.status, time);
  // The pattern, because a path may hold a signed token.
  services_.log.write(
      shown.options.is_routine && response.status < 300 ? json::Log::Level::kDebug : json::Log::Level::kInfo, "request",
      {{"method", shown.method},
       {"route", shown.pattern},
       {"status", response.status},
       {"microseconds", std::chrono::round<std::chrono::microseconds>(time).count()},
       {"address", call.caller.address},
       {"actor", call.caller.identity.name},
       {"organization", call.organization.name},
       {"workspace", call.access.role == Role::kNone ? "" : call.access.workspace.name}});
  response.headers.insert({{"cache-control", "no-store"}, {"x-content-type-options", "nosniff"}});
  if (response.status == 429 || response.status == 503) response.headers["retry-after"] = "2";
  return response;
}

std::optional<Response> Router::answer_at_once(const net::Request& request) {
  if (request.method != "GET" && request.method != "HEAD") return std::nullopt;
  if (request.path() == "/healthz") return text_response(200, "ok");
  if (request.path() == "/readyz" && is_stopping_) return text_response(503, "stopping");
  if (request.path() != "/metrics") return std::nullopt;
  return Response{.headers = {{"content-type", "text/plain; version=0.0.4"}}, .body = metrics_.report()};
}

std::expected<std::size_t, Response> Router::admit(const net::Request& request) {
  const Started started = std::chrono::steady_clock::now();
  Call call = call_for(request);
  const Route* const route = match(call);
  const Result<Response> allowed = guarded([&]() -> Result<Response> {
    if (route == nullptr) return fail_unrouted();
    TRY(let_in(*route, call));
    return {};
  });
  if (allowed) return route->options.max_body;
  return std::unexpected(finish(call, route, refuse(call, route, allowed.error()), started));
}

Response Router::handle(net::Request request) {
  const Started started = std::chrono::steady_clock::now();
  Call call = call_for(std::move(request));
  const Route* const route = match(call);
  Result<Response> response = guarded([&]() -> Result<Response> {
    if (route == nullptr) return fail_unrouted();
    TRY(let_in(*route, call));
    if (route->rule.is_by_session && route->method != "GET") TRY(check_form_token(call.request, call.form_token));
    return route->serve(call);
  });
  return finish(call, route, response ? *std::move(response) : refuse(call, route, response.error()), started);
}

}  // namespace tfkeep::server
