#include "protocol/api/client.h"

#include <map>

#include "base/text.h"

namespace tfkeep::api {
namespace {

std::unexpected<Error> refusal_in(const net::Response& response) {
  const std::map<int, Code> codes = {{401, Code::kUnidentified}, {403, Code::kDenied},  {404, Code::kNotFound},
                                     {409, Code::kConflict},     {422, Code::kInvalid}, {503, Code::kOutcomeUnknown}};
  const Code code = codes.contains(response.status) ? codes.at(response.status) : net::code_of_status(response.status);
  const std::string text =
      json::decode(response.body, "the answer", [](const Message& answer) -> Result<std::string> {
        return answer.at("errors").at(0).at("detail").get<std::string>();
      }).value_or(std::format("the server answers with status {}: {}", response.status, net::excerpt(response.body)));
  const std::size_t end = text.find('\n');
  return fail(code, text.substr(0, end), end == std::string::npos ? "" : text.substr(end + 1));
}

}  // namespace

Result<std::string> canonical_address(std::string_view text, bool allows_plain_http) {
  std::string address = to_lower(trim(text));
  if (!address.contains("://")) address.insert(0, "https://");
  while (address.ends_with('/')) address.pop_back();
  const std::string host = net::host_and_port(address).host;
  const bool is_plain = address.starts_with("http://");
  if (host.empty() || (!is_plain && !address.starts_with("https://")) ||
      address.find_first_of("/?#@ ", address.find("://") + 3) != std::string::npos) {
    return fail(Code::kInvalid, "the server's address is malformed", "Write https://HOST:PORT, with no path.");
  }
  if (!is_plain || allows_plain_http || net::is_loopback(host)) return address;
  return fail(Code::kInvalid, std::format("{} would get the token in the clear", address), "Use https://.");
}

net::Call Client::call_for(std::string_view method, std::string_view path, std::string_view body) const {
  return {.method = std::string(method),
          .url = access_.address + std::string(path),
          .headers = {{"authorization", std::format("Bearer {}", access_.token.expose())},
                      {"content-type", "application/json"}},
          .body = body,
          .tls = {.ca_file = access_.ca_file}};
}

Result<net::Response> Client::send_once(const net::Call& call) const {
  Result<net::Response> response = transport_.client->send(call);
  if (failed_with(response, Code::kFailed))
    response.error().hint = "For the server's own CA, set SSL_CERT_FILE to its ca.pem.";
  return response && response->status >= 300 ? refusal_in(*response) : std::move(response);
}

Result<std::string> Client::send(std::string_view method, std::string_view path, std::string_view body) const {
  net::Call call = call_for(method, path, body);
  call.is_conditional_write = method != "GET";
  return TRY(call.is_conditional_write ? send_once(call) : transport_.retry(false, [&] { return send_once(call); }))
      .body;
}

Result<std::string> Client::attempt(std::string_view method, std::string_view path, std::string_view body,
                                    std::function<bool()> gives_up) const {
  net::Call call = call_for(method, path, body);
  call.gives_up = std::move(gives_up);
  return TRY(send_once(call)).body;
}

Result<index::Answer> Client::ask(std::string_view organization, const index::Question& question) const {
  const std::string body = json::to_text(question);
  net::Call call =
      call_for("POST", std::format("/api/tfkeep/v1/organizations/{}/questions", percent_encode(organization)), body);
  call.patience = std::chrono::minutes(10);  // The server may have its index to build.
  Result<net::Response> response = send_once(call);
  if (failed_with(response, Code::kNotFound) && response.error().hint.empty())
    response.error().hint = "The server may be of an earlier release, which answers no questions. Upgrade it.";
  return json::decode_as<index::Answer>(TRY(std::move(response)).body, "the server's answer");
}

Result<Message> Client::call(std::string_view method, std::string_view path, const Message& body) const {
  const std::string text = TRY(send(method, path, body.is_null() ? "" : json::to_text(body)));
  Message answer = text.empty() ? Message() : json::parse_message(text);
  if (!answer.is_discarded()) return answer;
  return fail(Code::kFailed, std::format("{} does not answer as a tfkeep server would", access_.address),
              "Check the address.");
}

Result<Message> Client::all_pages(const std::string& path, net::Form query) const {
  Message all = Message::array();
  query["page[size]"] = "100";
  for (Message page = 1; page.is_number();) {
    query["page[number]"] = json::to_text(page);
    Message answer = TRY(call("GET", path + '?' + net::to_text(query)));
    for (Message& one : answer["data"]) all.push_back(std::move(one));
    page = answer["meta"]["pagination"]["next-page"];
  }
  return all;
}

}  // namespace tfkeep::api
