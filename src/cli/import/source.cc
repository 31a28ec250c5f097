#include "cli/import/source.h"

#include <re2/re2.h>

#include <algorithm>
#include <format>
#include <set>

#include "base/text.h"
#include "protocol/api/client.h"

namespace tfkeep::cli::importing {
namespace {

constexpr int kMostRedirects = 5;
constexpr int kMostFailures = 6;
constexpr Duration kLongestThrottling = std::chrono::minutes(15);

// HCP Terraform gives seconds with a fraction, and others give Retry-After.
Duration pause_asked_by(const net::Response& response) {
  for (const char* name : {"x-ratelimit-reset", "retry-after"}) {
    const Message seconds = json::parse_message(net::header(response.headers, name));
    if (seconds.is_number())
      return Duration(static_cast<std::int64_t>(std::clamp(seconds.get<double>(), 0.0, 120.0) * 1000) + 10);
  }
  return 1s;
}

Code code_for(int status) {
  const std::map<int, Code> codes = {{400, Code::kInvalid},  {401, Code::kUnidentified}, {403, Code::kNotFound},
                                     {404, Code::kNotFound}, {409, Code::kConflict},     {422, Code::kInvalid}};
  if (codes.contains(status)) return codes.at(status);
  return status == 429 || status >= 500 ? Code::kUnavailable : Code::kFailed;
}

}  // namespace

Message attribute_of(const Message& resource, const char* name) {
  return resource.value("attributes", Message::object()).value(name, Message());
}

std::string text_of(const Message& resource, const char* name) {
  const Message value = attribute_of(resource, name);
  return value.is_string() ? value.get<std::string>() : "";
}

std::vector<std::string> ids_of(const Message& resource, const char* relationship) {
  const Message::json_pointer pointer(std::format("/relationships/{}/data", relationship));
  const Message data = resource.contains(pointer) ? resource.at(pointer) : Message();
  std::vector<std::string> ids;
  for (const Message& one : data.is_object() ? Message::array({data}) : data) ids.push_back(one.at("id"));
  return ids;
}

std::string id_of(const Message& resource, const char* relationship) {
  const std::vector<std::string> ids = ids_of(resource, relationship);
  return ids.empty() ? "" : ids.front();
}

Message Resources::behind(const Message& resource, const char* relationship) const {
  const auto found = included.find(id_of(resource, relationship));
  return found == included.end() ? Message::object() : found->second;
}

Result<Source> Source::connect(std::string_view address, Secret token, net::Transport transport) {
  const Result<std::string> host = api::canonical_address(address);
  if (!host)
    return fail(Code::kInvalid, "--from must be https://HOST, with no path", "Give the organization with --from-org.");
  Source source(*host, std::move(token), std::move(transport));
  const Result<Message> services = source.ask("GET", source.whole("/.well-known/terraform.json"));
  if (!services && services.error().code != Code::kNotFound) return std::unexpected(services.error());
  if (!services || !services->contains("tfe.v2"))
    return fail(Code::kInvalid, source.address_ + " does not have HCP Terraform's API", "Check --from.");
  const auto base_of = [&](const char* service) {
    const std::string url = source.whole(services->value(service, "/api/registry/v1/modules/"));
    return url.ends_with('/') ? url : url + '/';
  };
  source.api_ = base_of("tfe.v2");
  source.registry_ = base_of("modules.v1");
  source.is_tfkeep_ = services->contains("tfkeep.v1");
  return source;
}

std::string Source::whole(std::string_view url) const {
  return (url.starts_with('/') ? address_ : "") + std::string(url);
}

// A lock that is sent again finds itself taken, which its caller can tell by its reason.
Result<net::Response> Source::send(std::string_view method, const std::string& url, std::string_view body) {
  const std::string host = net::host_and_port(url).host;
  if (!url.starts_with("https://") &&
      !(url.starts_with("http://") && address_.starts_with("http://") && net::is_loopback(host)))
    return fail(Code::kFailed, "the source gives a URL that is not https://");
  net::Call call{.method = std::string(method),
                 .url = url,
                 .body = body,
                 .max_response_size = std::int64_t{1} << 30,
                 .patience = 2min};
  const bool is_ours = url.starts_with(address_ + '/');
  if (is_ours)
    call.headers = {{"authorization", std::format("Bearer {}", token_.expose())},
                    {"content-type", "application/vnd.api+json"}};
  Clock& clock = *transport_.clock;
  const SteadyTime give_up_at = clock.steady_now() + kLongestThrottling;
  Backoff backoff(250ms, 8s);
  for (int failures = 0;;) {
    clock.sleep(std::max(quiet_until_ - clock.steady_now(), Duration()));
    Result<net::Response> response = transport_.client->send(call);
    const bool is_throttled = response && response->status == 429;
    if (is_throttled || (response && net::header(response->headers, "x-ratelimit-remaining") == "0"))
      quiet_until_ = clock.steady_now() + pause_asked_by(*response);
    if (is_throttled && clock.steady_now() < give_up_at) continue;
    const bool may_pass = response ? response->status >= 500 : response.error().code != Code::kFailed;
    if (may_pass && ++failures < kMostFailures) {
      clock.sleep(backoff.next());
    } else if (!response) {
      return fail(may_pass ? Code::kUnavailable : Code::kFailed,
                  is_ours ? response.error().message : "cannot download from " + host,
                  "For a host with its own certificate authority, set SSL_CERT_FILE.");
    } else if (response->status >= 400) {
      return fail(code_for(response->status), std::format("{} answers with status {}", host, response->status),
                  response->status == 401 && is_ours ? "Check the token in TFE_TOKEN." : "");
    } else {
      return response;
    }
  }
}

Result<Message> Source::ask(std::string_view method, const std::string& url, std::string_view body) {
  Message answer = json::parse_message(TRY(send(method, url, body)).body);
  if (answer.is_object()) return answer;
  return fail(Code::kFailed, address_ + " does not answer with a JSON object", "Check --from.");
}

Result<Message> Source::get(const std::string& path) { return TRY(ask("GET", api_ + path)).at("data"); }

Result<Message> Source::post(const std::string& path, const Message& body) {
  return ask("POST", api_ + path, json::to_text(body));
}

// What is added during the listing can push a resource on to the next page, where it then comes again.
Result<Resources> Source::list(const std::string& path, net::Form query) {
  Resources found;
  std::set<std::string> seen;
  query["page[size]"] = "100";
  for (int number = 1;; ++number) {
    query["page[number]"] = std::to_string(number);
    Message page = TRY(ask("GET", std::format("{}{}?{}", api_, path, net::to_text(query))));
    const bool is_empty = page["data"].empty();
    for (Message& one : page["data"]) {
      if (seen.insert(one.at("id").get<std::string>()).second) found.all.push_back(std::move(one));
    }
    for (const Message& one : page["included"]) found.included[one.at("id")] = one;
    if (is_empty || (page["meta"]["pagination"]["next-page"].is_null() && page["links"]["next"].is_null()))
      return found;
  }
}

Result<Resources> Source::list_if_there(const std::string& path, net::Form query) {
  Result<Resources> found = list(path, std::move(query));
  return failed_with(found, Code::kNotFound) ? Resources() : found;
}

Result<std::string> Source::download(std::string url) {
  for (int hops = 0; hops <= kMostRedirects; ++hops) {
    Result<net::Response> response = send("GET", whole(url));
    if (failed_with(response, Code::kUnidentified)) response.error().code = Code::kNotFound;  // The link has expired.
    if (TRY(response.transform([](const net::Response& one) { return one.status; })) < 300)
      return std::move(response->body);
    url = net::header(response->headers, "location");
  }
  return fail(Code::kFailed, "the source redirects too often");
}

Result<std::string> Source::download_module(const std::string& module) {
  const net::Response found = TRY(send("GET", std::format("{}{}/download", registry_, module)));
  std::string url(net::header(found.headers, "x-terraform-get"));
  // This parameter is for the engine, which does not send it on.
  static const RE2 kForEngine(R"([?&]archive=[a-z.]+$)");
  RE2::Replace(&url, kForEngine, "");
  return download(std::move(url));
}

}  // namespace tfkeep::cli::importing
