#include "cloud/azure/identity_library.h"

#include <openssl/pem.h>
#include <openssl/pkcs12.h>

#include <azure/core/http/transport.hpp>
#include <azure/identity.hpp>
#include <deque>
#include <memory>

#include "base/handle.h"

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

// The library takes only PEM, and the azurerm provider only PKCS #12.
std::pair<std::string, std::string> certificate_and_key_in(const SignIn& sign_in) {
  const auto reading = [&] {
    return Handle<BIO, BIO_free>(BIO_new_mem_buf(sign_in.proof.data(), static_cast<int>(sign_in.proof.size())));
  };
  X509* certificate = nullptr;
  EVP_PKEY* key = nullptr;
  if (const Handle<PKCS12, PKCS12_free> bundle(d2i_PKCS12_bio(reading().get(), nullptr)); bundle) {
    PKCS12_parse(bundle.get(), sign_in.password.c_str(), &key, &certificate, nullptr);
  } else {
    std::string password = sign_in.password;
    certificate = PEM_read_bio_X509(reading().get(), nullptr, nullptr, nullptr);
    key = PEM_read_bio_PrivateKey(reading().get(), nullptr, nullptr, password.data());
  }
  const Handle<X509, X509_free> own_certificate(certificate);
  const Handle<EVP_PKEY, EVP_PKEY_free> own_key(key);
  if (certificate == nullptr || key == nullptr) throw std::invalid_argument("cannot read a certificate and its key");
  const auto written = [](const auto& write) {
    const Handle<BIO, BIO_free> memory(BIO_new(BIO_s_mem()));
    write(memory.get());
    std::string text(BIO_ctrl_pending(memory.get()), '\0');
    BIO_read(memory.get(), text.data(), static_cast<int>(text.size()));
    return text;
  };
  return {written([&](BIO* to) { PEM_write_bio_X509(to, certificate); }),
          written([&](BIO* to) { PEM_write_bio_PrivateKey(to, key, nullptr, nullptr, 0, nullptr, nullptr); })};
}

std::unique_ptr<Azure::Core::Credentials::TokenCredential> credential_for(const SignIn& one) {
  using enum SignIn::Way;
  if (one.way == kCertificate) {
    const auto [certificate, key] = certificate_and_key_in(one);
    return std::make_unique<sdk::ClientCertificateCredential>(
        one.tenant, one.client, certificate, key, options_for<sdk::ClientCertificateCredentialOptions>(one));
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
  auto options = options_for<sdk::ManagedIdentityCredentialOptions>(one);
  if (!one.client.empty()) options.IdentityId = sdk::ManagedIdentityId::FromUserAssignedClientId(one.client);
  return std::make_unique<sdk::ManagedIdentityCredential>(options);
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
