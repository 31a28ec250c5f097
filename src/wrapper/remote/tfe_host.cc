#include "wrapper/remote/tfe_host.h"

#include "base/text.h"
#include "engine/cli_config.h"
#include "engine/folder.h"
#include "engine/place.h"

namespace tfkeep::wrapper {
namespace {

// TFKEEP_TOKEN goes only to the server that it is meant for, whatever host a configuration names.
Result<Secret> token_of_user(const Project& project, const std::string& origin, const std::string& host) {
  const Environment& environment = project.host().environment;
  const Result<Path> program = engine::find_engine(project.settings().engine, project.working_directory(), environment);
  Secret token = TRY(engine::token_for(host, program.value_or(""), environment));
  if (!token.empty() || api::canonical_address(environment.get("TFKEEP_ADDRESS").value_or("")) != origin) return token;
  return Secret::copy_of(trim(without_byte_order_mark(environment.get("TFKEEP_TOKEN").value_or(""))));
}

}  // namespace

Result<TfeHost> TfeHost::reach(const Project& project, const std::string& address, const std::string& token) {
  TfeHost host;
  host.origin_ = TRY(api::canonical_address(address));
  host.transport_ = project.host().transport();
  const net::Response offer = TRY(host.transport_.client->send({.url = host.origin_ + "/.well-known/terraform.json"}));
  if (offer.status >= 500)
    return fail(Code::kUnavailable, std::format("{} answers with status {}", host.origin_, offer.status));
  const Message services = json::parse_message(offer.body);
  if (!services.contains("tfe.v2") || !services["tfe.v2"].is_string())
    return fail(Code::kNotFound, std::format("{} does not offer the TFE API", host.origin_), "Check the address.");
  host.api_path_ = services["tfe.v2"];
  if (host.api_path_.starts_with(host.origin_)) host.api_path_.erase(0, host.origin_.size());
  if (!host.api_path_.starts_with('/')) host.api_path_ = "/api/v2/";
  if (!host.api_path_.ends_with('/')) host.api_path_ += '/';
  host.is_tfkeep_ = services.contains("tfkeep.v1");
  host.token_ = std::make_shared<Secret>(token.empty() ? TRY(token_of_user(project, host.origin_, host.name()))
                                                       : Secret::copy_of(token));
  host.client_ = std::make_shared<api::Client>(
      api::Access{.address = host.origin_, .token = Secret::copy_of(host.token_->expose())}, host.transport_);
  return host;
}

Result<TfeHost> TfeHost::named_by(const Project& project, const hcl::Attributes& settings) {
  return reach(project, engine::setting_or(settings, "hostname", engine::kHcpTerraform).value_or(""),
               engine::setting_or(settings, "token").value_or(""));
}

template <typename T>
Result<T> TfeHost::with_hint(Result<T> result) const {
  if (failed_with(result, Code::kUnidentified)) result.error().hint = "Sign in: tfkeep login " + shell_quote(name());
  return result;
}

Result<std::string> TfeHost::send(std::string_view method, const std::string& path, std::string_view body) const {
  return with_hint(client_->send(method, path, body));
}

Result<Message> TfeHost::call(std::string_view method, const std::string& path, const Message& body) const {
  return with_hint(client_->call(method, path, body));
}

Result<index::Answer> TfeHost::ask(std::string_view organization, const index::Question& question) const {
  return with_hint(client_->ask(organization, question));
}

Result<Message> TfeHost::all_pages(const std::string& path, net::Form query) const {
  return with_hint(client_->all_pages(path, std::move(query)));
}

Result<std::string> TfeHost::download(std::string url) const {
  constexpr int kMostRedirects = 5;
  for (int redirects = 0; redirects <= kMostRedirects; ++redirects) {
    if (url.starts_with('/')) url.insert(0, origin_);
    net::Call call{.url = url};
    const bool is_ours = url.starts_with(origin_ + '/');
    if (!is_ours && !url.starts_with("https://")) break;
    if (is_ours) call.headers["authorization"] = std::format("Bearer {}", token_->expose());
    net::Response response = TRY(transport_.retry(false, [&] { return transport_.client->send(call); }));
    if (response.status == 200) return std::move(response.body);
    url = net::header(response.headers, "location");
    if (url.empty()) {
      return fail(net::code_of_status(response.status),
                  std::format("{} refuses a download with status {}", name(), response.status),
                  "Check that your token may read the workspace's state.");
    }
  }
  return fail(Code::kFailed, std::format("{} redirects a download too often, or away from TLS", name()));
}

}  // namespace tfkeep::wrapper
