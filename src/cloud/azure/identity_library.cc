#include "cloud/azure/identity_library.h"

#include <azure/core/http/transport.hpp>
#include <azure/identity.hpp>
#include <deque>
#include <memory>

namespace tfkeep::azure {
namespace {

namespace http = Azure::Core::Http;
namespace sdk = Azure::Identity;

class ThroughCaller final : public http::HttpTransport {
 public:
  explicit ThroughCaller(const SignIn& sign_in) : sign_in_(sign_in) {}

  std::unique_ptr<http::RawResponse> Send(http::Request& request, const Azure::Core::Context& context) override {
    const auto headers = request.GetHeaders();
    const std::vector<std::uint8_t> sent = request.GetBodyStream()->ReadToEnd(context);
    Exchange exchange{request.GetMethod().ToString(),
                      request.GetUrl().GetAbsoluteUrl(),
                      {headers.begin(), headers.end()},
                      {sent.begin(), sent.end()}};
    sign_in_.send(exchange);
    if (exchange.status == 0) throw http::TransportException(exchange.body);
    auto response = std::make_unique<http::RawResponse>(1, 1, static_cast<http::HttpStatusCode>(exchange.status), "");
    for (const auto& [name, value] : exchange.headers) response->SetHeader(name, value);
    response->SetBodyStream(std::make_unique<Azure::Core::IO::MemoryBodyStream>(
        bodies_.emplace_back(exchange.body.begin(), exchange.body.end())));
    return response;
  }

 private:
  const SignIn& sign_in_;
  std::deque<std::vector<std::uint8_t>> bodies_;  // A stream does not own its bytes.
};

template <typename Options>
Options options_for(const SignIn& sign_in) {
  Options options;
  options.Transport.Transport = std::make_shared<ThroughCaller>(sign_in);
  options.Retry.MaxRetries = 0;
  if constexpr (requires { options.AuthorityHost; }) options.AuthorityHost = sign_in.authority;
  return options;
}

std::unique_ptr<Azure::Core::Credentials::TokenCredential> credential_for(const SignIn& one) {
  using enum SignIn::Way;
  if (one.way == kCertificate) {
    return std::make_unique<sdk::ClientCertificateCredential>(
        one.tenant, one.client, one.proof, options_for<sdk::ClientCertificateCredentialOptions>(one));
  }
  if (one.way == kSecret) {
    return std::make_unique<sdk::ClientSecretCredential>(one.tenant, one.client, one.proof,
                                                         options_for<sdk::ClientSecretCredentialOptions>(one));
  }
  if (one.way == kAssertion) {
    return std::make_unique<sdk::ClientAssertionCredential>(
        one.tenant, one.client, [&](const Azure::Core::Context&) { return one.proof; },
        options_for<sdk::ClientAssertionCredentialOptions>(one));
  }
  if (one.way == kMachine) {
    auto options = options_for<sdk::ManagedIdentityCredentialOptions>(one);
    if (!one.client.empty()) options.IdentityId = sdk::ManagedIdentityId::FromUserAssignedClientId(one.client);
    return std::make_unique<sdk::ManagedIdentityCredential>(options);
  }
  auto options = options_for<sdk::AzureCliCredentialOptions>(one);
  options.TenantId = one.tenant;
  return std::make_unique<sdk::AzureCliCredential>(options);
}

}  // namespace
}  // namespace tfkeep::azure

void tfkeep_azure_sign_in(tfkeep::azure::SignIn* request) {
  try {
    Azure::Core::Credentials::TokenRequestContext wanted;
    wanted.Scopes = {request->scope};
    const auto token = tfkeep::azure::credential_for(*request)->GetToken(wanted, {});
    request->expires = static_cast<std::chrono::system_clock::time_point>(token.ExpiresOn);
    request->token = token.Token;
  } catch (const std::exception& error) {
    request->failure = error.what();
  }
}
