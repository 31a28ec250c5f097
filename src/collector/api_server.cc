#include "collector/api_server.h"

#include <format>
#include <ranges>

#include "base/text.h"

namespace tfkeep::collector {
namespace {

constexpr int kMostExpiries = 5;
constexpr std::int64_t kMaxPage = std::int64_t{1} << 30;

std::unexpected<Error> fail_to_list(const compliance::Kind& kind, const net::Response& response, json::Field status) {
  const auto plural = [](const compliance::Kind& one) { return std::string(one.list.substr(one.list.rfind('/') + 1)); };
  const auto needed = compliance::all_kinds() | std::views::transform(plural) | std::ranges::to<std::vector>();
  const std::map<int, std::string> hints = {
      {401, "Check that the credentials have not expired."},
      {403, std::format("Grant `list` in every namespace, on: {}.", join(needed, ", "))},
      {410, "The list keeps expiring. Try a larger --page-size."}};
  return fail(Code::kFailed,
              std::format("cannot list {}: status {}: {}", plural(kind), response.status,
                          status["message"] ? net::excerpt(status["message"].text()) : "this is not a Kubernetes list"),
              hints.contains(response.status) ? hints.at(response.status) : "Check the server's address.");
}

}  // namespace

Result<ApiServer> ApiServer::connect(Kubeconfig config, net::Transport transport, std::size_t page_size) {
  ApiServer server(std::move(config), std::move(transport), page_size);
  TRY(server.renew_credentials());
  return server;
}

Result<> ApiServer::renew_credentials() {
  if (config_.plugin) config_.credentials = TRY(ask_plugin(*config_.plugin));
  for (const auto& [pem, name] : {std::pair<std::string_view, std::string*>(config_.authority, &config_.tls.ca_file),
                                  {config_.credentials.certificate, &config_.tls.certificate_file},
                                  {config_.credentials.key.expose(), &config_.tls.key_file}}) {
    if (!pem.empty()) *name = files_.emplace_back(TRY(os::MemoryFile::create(pem))).path();
  }
  return {};
}

Result<net::Response> ApiServer::get_once(const std::string& target) {
  // The kubelet replaces a pod's token well before it expires.
  if (!config_.token_file.empty()) config_.credentials.token = Secret(TRY(read_file(config_.token_file, kMaxToken)));
  net::Call call{.url = config_.server + target,
                 .headers = {{"accept", "application/json"}},
                 .tls = config_.tls,
                 .max_response_size = kMaxPage,
                 .proxy = config_.proxy};
  if (const std::string_view token = trim(config_.credentials.token.expose()); !token.empty()) {
    call.headers["authorization"] = std::format("Bearer {}", token);
  }
  net::Response response = TRY(transport_.client->send(call));
  const Code code = net::code_of_status(response.status);
  if (code == Code::kFailed) return response;
  return fail(code, std::format("the API server answers with status {}", response.status), "Try again later.");
}

Result<net::Response> ApiServer::get(const std::string& target) {
  const auto send = [&] { return transport_.retry(false, [&] { return get_once(target); }); };
  net::Response response = TRY(send());
  if (response.status != 401) return response;
  TRY(renew_credentials());
  return send();
}

// EKS writes "35+". A server may behave as an earlier release than it is.
Result<std::uint64_t> ApiServer::minor_version() {
  const net::Response response = TRY(get("/version"));
  const Result<json::Document> document = json::Document::parse(response.body);
  const json::Field version = document ? document->root() : json::Field();
  const std::string_view minor = version[version["emulationMinor"] ? "emulationMinor" : "minor"].text();
  return parse_unsigned(minor.substr(0, minor.find('+'))).value_or(0);
}

Result<> ApiServer::list(const compliance::Kind& kind, const std::function<void(json::Field)>& visit) {
  net::Form query = {{"limit", std::to_string(page_size_)}};
  for (int expiries = 0;;) {
    const net::Response response = TRY(get(std::format("{}?{}", kind.list, net::to_text(query))));
    const Result<json::Document> document = json::Document::parse(response.body);
    const json::Field page = document ? document->root() : json::Field();
    // With a 410 comes a token that goes on from the same place in the present. Lacking that, we start again.
    query["continue"] = page["metadata"]["continue"].text();
    if (response.status == 410 && ++expiries <= kMostExpiries) continue;
    if (response.status != 200 || !page["kind"].text().ends_with("List")) return fail_to_list(kind, response, page);
    for (const json::Field object : page["items"]) visit(object);
    if (query["continue"].empty()) return {};
  }
}

}  // namespace tfkeep::collector
