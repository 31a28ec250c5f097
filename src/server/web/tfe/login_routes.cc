// Signing in, by pasting a token or by way of OIDC: to the console, or for `terraform login`, which is OAuth with PKCE.
// What one step must tell the next travels in signed tokens, so each may reach another server.
#include <algorithm>

#include "base/text.h"
#include "crypto/digest.h"
#include "crypto/encoding.h"
#include "net/address.h"
#include "server/web/html/page.h"
#include "server/web/session.h"

namespace tfkeep::server {
namespace {

constexpr std::string_view kClient = "terraform-cli";
constexpr std::uint64_t kFirstPort = 10'000;
constexpr std::uint64_t kLastPort = 10'010;
constexpr std::string_view kAttemptCookie = "attempt";
constexpr std::string_view kFormCookie = "form";

Result<Response> discovery(Call& /*call*/) {
  Message services = {{"login.v1",
                       {{"client", kClient},
                        {"grant_types", Message::array({"authz_code"})},
                        {"authz", "/oauth/authorize"},
                        {"token", "/oauth/token"},
                        {"ports", {kFirstPort, kLastPort}}}}};
  for (const char* name : {"tfe.v2", "tfe.v2.1", "tfe.v2.2", "state.v2"}) services[name] = "/api/v2/";
  services["modules.v1"] = api::kModuleRegistry;
  services["tfkeep.v1"] = "/api/tfkeep/v1/";
  return json_response(services);
}

bool is_the_clis_own(std::string_view uri) {
  const std::uint64_t port = parse_unsigned(net::host_and_port(uri).port).value_or(0);
  return port >= kFirstPort && port <= kLastPort && uri == std::format("http://localhost:{}/login", port);
}

// A login has `next` if it is for the console, and `back` if it is for the CLI.
Response sign_in_page(const Call& call, const Message& login, std::string_view form_token,
                      std::string_view problem = "") {
  const std::optional<Provider>& provider = call.services.options.provider;
  return page(
      "sign_in",
      {{"login", call.services.signed_tokens.issue("login", login, login.contains("next") ? kSessionLife : 15min)},
       {"is_for_cli", login.contains("back")},
       {"provider", provider ? net::host_and_port(provider->issuer).host : ""},
       {"problem", problem},
       {"csrf", form_token}},
      login.value("back", ""));
}

Result<Response> begin(Call& call) {
  net::Form query = call.request.query();
  if (query["client_id"] != kClient || query["response_type"] != "code" || !is_the_clis_own(query["redirect_uri"]) ||
      query["code_challenge_method"] != "S256" || query["code_challenge"].size() != 43 || query["state"].size() > 256) {
    return fail(Code::kInvalid, "this is not a request from `terraform login` or `tofu login`", "Run one of those.");
  }
  const Message login = {
      {"back", query["redirect_uri"]}, {"state", query["state"]}, {"challenge", query["code_challenge"]}};
  return sign_in_page(call, login, "");
}

// A link must not send whoever signs in to another site.
bool is_a_path_here(std::string_view target) {
  return target.starts_with('/') && !target.starts_with("//") && target.size() < 1024 &&
         net::is_made_of(target, "/-_.~%?=&+*");
}

// The form repeats a cookie, so that another site cannot sign a browser in as somebody else.
Result<Response> begin_for_console(Call& call) {
  const std::string next = call.request.query("next").value_or("");
  std::string form_token(cookie_of(call, kFormCookie));
  if (form_token.size() != 32 || !crypto::from_hex(form_token)) form_token = crypto::random_hex(16);
  Response response = sign_in_page(call, {{"next", is_a_path_here(next) ? next : "/"}}, form_token);
  response.headers["set-cookie"] = cookie_header(call, kFormCookie, form_token, kSessionLife);
  return response;
}

// Begins a session, or sends the browser back to the CLI with a code that only the CLI can trade for `token`.
Result<Response> hand_over(Call& call, const Message& login, std::string_view token, std::string_view method) {
  if (login.contains("next") && !call.caller.identity.is_person_or_ci()) {
    return fail(Code::kDenied, "that token is for agents or collectors", "Use one from: tfkeep admin token create");
  }
  std::set<std::string> organizations;
  for (const Organization& one : TRY(call.services.organizations.open_to(call.caller.identity))) {
    organizations.insert(one.name);
  }
  if (call.caller.identity.is_operator() || organizations.empty()) organizations = {""};
  for (const std::string& name : organizations) {
    TRY(call.services.audit.require(call.caller, {"sign-in", name, "", {{"method", method}}}));
  }
  if (login.contains("next")) {
    Response response = redirect(login.at("next"));
    response.headers["set-cookie"] = begin_session(call);
    return response;
  }
  const std::string code = call.services.signed_tokens.issue(
      "code", {{"token", token}, {"login", login}, {"nonce", crypto::random_hex(16)}}, 2min);
  return redirect(login.at("back").get<std::string>() + '?' +
                  net::to_text({{"code", code}, {"state", login.at("state")}}));
}

Result<Response> with_pasted_token(Call& call) {
  net::Form form = net::parse_form(call.request.body);
  const Message login = TRY(call.services.signed_tokens.open("login", form["login"]));
  if (login.contains("next") && !check_form_token(call.request, cookie_of(call, kFormCookie))) {
    return fail(Code::kUnidentified, "this form is out of date, or came from another site", "Start again.");
  }
  Authenticator& authenticator = call.services.authenticator;
  Result<Caller> caller = authenticator.identify(trim(form["token"]), call.caller.address);
  if (failed_with(caller, Code::kUnidentified)) {
    const bool may_go_on = authenticator.note_failure(call.caller.address, caller.error());
    Response again = sign_in_page(call, login, form["csrf"],
                                  may_go_on ? caller.error().message + ". " + caller.error().hint
                                            : "too many failed sign-ins from this address; wait a minute.");
    again.status = may_go_on ? 401 : 429;
    return again;
  }
  call.caller = TRY(std::move(caller));
  return hand_over(call, login, trim(form["token"]), "token");
}

Result<const Provider*> provider_of(const Call& call) {
  if (call.services.options.provider) return &*call.services.options.provider;
  return fail(Code::kInvalid, "this server has no OIDC provider", "Paste a token instead.");
}

// The cookie ties the provider's answer to the browser that set out.
Result<Response> leave_for_provider(Call& call) {
  const Provider& provider = *TRY(provider_of(call));
  const Message login = TRY(call.services.signed_tokens.open("login", call.request.query("login").value_or("")));
  const Attempt attempt{crypto::random_hex(16), crypto::random_hex(32), call.origin + "/oauth/oidc/callback"};
  Response response = redirect(TRY(sign_in_url(call.services.issuers, provider, attempt)));
  const std::string kept =
      call.services.signed_tokens.issue("attempt", {{"attempt", attempt}, {"login", login}}, 15min);
  response.headers["set-cookie"] = cookie_header(call, kAttemptCookie, kept, 15min);
  return response;
}

Result<Response> return_from_provider(Call& call) {
  Services& services = call.services;
  const Provider& provider = *TRY(provider_of(call));
  const Message kept = TRY(services.signed_tokens.open("attempt", cookie_of(call, kAttemptCookie)));
  const Attempt attempt = kept.at("attempt");
  net::Form query = call.request.query();
  if (query["state"] != attempt.state)
    return fail(Code::kUnidentified, "this answer is for another sign-in", "Start again.");
  if (query["code"].empty()) {
    return fail(Code::kUnidentified,
                "the provider refused: " + oauth_reason(query["error"], query["error_description"]),
                "Start again, or ask whoever runs the provider.");
  }

  call.caller.identity = TRY(finish_sign_in(services.issuers, provider, attempt, query["code"]));
  if (TRY(services.organizations.open_to(call.caller.identity)).empty()) {
    return fail(Code::kDenied,
                std::format("neither {} nor any of its groups has a role here", call.caller.identity.name),
                "Ask an admin for a grant.");
  }
  const bool is_for_console = kept.at("login").contains("next");
  const Tokens::Issued issued = TRY(services.tokens.issue(
      call.caller, {.identity = call.caller.identity, .description = is_for_console ? "console" : "login"},
      is_for_console ? std::min<Duration>(provider.lifetime, kSessionLife) : provider.lifetime));
  call.caller.token_id = issued.token.id;
  return hand_over(call, kept.at("login"), issued.text.expose(), "oidc");
}

Result<Message> redeem(Call& call) {
  net::Form form = net::parse_form(call.request.body);
  const Message code = TRY(call.services.signed_tokens.open("code", form["code"]));
  const Message& login = code.at("login");
  if (form["grant_type"] != "authorization_code" || login.at("back") != form["redirect_uri"] ||
      login.at("challenge") != challenge_for(form["code_verifier"])) {
    return fail(Code::kUnidentified, "the code is for another login", "Sign in again.");
  }
  TRY(call.services.tokens.spend(code.at("nonce")));
  return Message{{"access_token", code.at("token")}, {"token_type", "bearer"}};
}

Result<Response> trade_code(Call& call) {
  const Result<Message> granted = redeem(call);
  if (!failed_with(granted, Code::kUnidentified)) return json_response(TRY(granted));
  return json_response({{"error", "invalid_grant"}, {"error_description", granted.error().message}},
                       call.services.authenticator.note_failure(call.caller.address, granted.error()) ? 400 : 429);
}

}  // namespace

std::vector<Route> login_routes() {
  constexpr RouteOptions kSignIn{.client = Client::kBrowser, .is_sign_in = true};
  return {
      {"GET", "/.well-known/terraform.json", kAnyone, discovery, {.client = Client::kOther}},
      {"GET", "/sign-in", kAnyone, begin_for_console, kSignIn},
      {"POST", "/sign-in", kAnyone, with_pasted_token, kSignIn},
      {"GET", "/oauth/authorize", kAnyone, begin, kSignIn},
      {"POST", "/oauth/authorize", kAnyone, with_pasted_token, kSignIn},
      {"GET", "/oauth/oidc", kAnyone, leave_for_provider, kSignIn},
      {"GET", "/oauth/oidc/callback", kAnyone, return_from_provider, kSignIn},
      {"POST", "/oauth/token", kAnyone, trade_code, kSignIn},
  };
}

}  // namespace tfkeep::server
