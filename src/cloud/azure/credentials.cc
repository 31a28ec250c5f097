#include "cloud/azure/credentials.h"

#include <array>
#include <format>

#include "base/text.h"
#include "cloud/azure/identity_library.h"
#include "crypto/encoding.h"
#include "json/message.h"
#include "os/lazy_library.h"
#include "os/process.h"

namespace tfkeep::azure {
namespace {

namespace library {
TFKEEP_LAZY(TFKEEP_LIBRARY("tfkeep-azure", "1"), tfkeep_azure_sign_in);
}

constexpr auto kClouds = std::to_array<Cloud>({
    {"public", "https://login.microsoftonline.com/", "blob.core.windows.net"},
    {"usgovernment", "https://login.microsoftonline.us/", "blob.core.usgovcloudapi.net"},
    {"china", "https://login.chinacloudapi.cn/", "blob.core.chinacloudapi.cn"},
});

class Chain {
 public:
  Chain(std::string resource, Environment environment, net::Transport transport)
      : resource_(std::move(resource)), environment_(std::move(environment)), transport_(std::move(transport)) {}

  Result<cloud::AccessToken> operator()() const {
    Result<cloud::AccessToken> token = first_that_is_set();
    if (token) return token;
    if (token.error().hint.empty()) token.error().hint = "Run `az login`, or check the ARM_ and AZURE_ variables.";
    return fail("cannot sign in to Azure", token.error());
  }

 private:
  using Way = SignIn::Way;

  std::string first_of(std::initializer_list<const char*> names) const {
    for (const char* name : names) {
      if (const std::optional<std::string> value = environment_.get(name)) return std::string(trim(*value));
    }
    return "";
  }

  // The value of a variable, or else what is in the file that another names.
  Result<std::string> value_or_file(std::initializer_list<const char*> values,
                                    std::initializer_list<const char*> files) const {
    if (!first_of(values).empty() || first_of(files).empty()) return first_of(values);
    const Result<std::string> text = read_text_file(first_of(files));
    if (!text) return fail(Code::kInvalid, text.error().message);
    return std::string(trim(*text));
  }

  bool is(std::string_view word, const char* name) const { return to_lower(first_of({name})) == word; }

  // GitHub Actions hands out an OIDC token on request.
  Result<std::string> assertion_of_job() const {
    const std::string url = first_of({"ARM_OIDC_REQUEST_URL", "ACTIONS_ID_TOKEN_REQUEST_URL"});
    if (url.empty())
      return fail(Code::kInvalid, "ARM_USE_OIDC is true, but there is no OIDC token", "Set ARM_OIDC_TOKEN.");
    TRY(cloud::check_is_private(url, "ARM_OIDC_REQUEST_URL"));
    const net::Response answer = TRY(cloud::send_with_retries(
        transport_, {.url = std::format("{}{}audience=api://AzureADTokenExchange", url, url.contains('?') ? '&' : '?'),
                     .headers = {{"authorization", "Bearer " + first_of({"ARM_OIDC_REQUEST_TOKEN",
                                                                         "ACTIONS_ID_TOKEN_REQUEST_TOKEN"})}}}));
    if (answer.status != 200)
      return fail(Code::kFailed, std::format("the CI system gives no OIDC token (status {})", answer.status));
    return json::decode(answer.body, "the CI system's answer",
                        [](const Message& body) -> Result<std::string> { return body.at("value").get<std::string>(); });
  }

  // A way that is set up and fails is an error, so that nobody acts as another identity by accident.
  Result<cloud::AccessToken> first_that_is_set() const {
    if (const std::string text = first_of({"ARM_CLIENT_CERTIFICATE"}); !text.empty())
      return sign_in(Way::kCertificate, crypto::from_base64(text).value_or(text));
    if (const std::string file = first_of({"ARM_CLIENT_CERTIFICATE_PATH", "AZURE_CLIENT_CERTIFICATE_PATH"});
        !file.empty()) {
      Result<std::string> bytes = read_file(file);
      return bytes ? sign_in(Way::kCertificate, *std::move(bytes)) : fail(Code::kInvalid, bytes.error().message);
    }
    std::string proof =
        TRY(value_or_file({"ARM_CLIENT_SECRET", "AZURE_CLIENT_SECRET"}, {"ARM_CLIENT_SECRET_FILE_PATH"}));
    if (!proof.empty()) return sign_in(Way::kSecret, std::move(proof));
    proof = TRY(value_or_file({"ARM_OIDC_TOKEN"}, {"ARM_OIDC_TOKEN_FILE_PATH", "AZURE_FEDERATED_TOKEN_FILE"}));
    if (proof.empty() && is("true", "ARM_USE_OIDC")) proof = TRY(assertion_of_job());
    if (!proof.empty()) return sign_in(Way::kAssertion, std::move(proof));
    const std::optional<Path> cli = os::find_program("az", environment_);
    if (cli && !is("false", "ARM_USE_CLI") && !is("true", "ARM_USE_MSI")) return ask_cli(*cli);
    if (is("false", "ARM_USE_MSI")) return fail(Code::kInvalid, "no credential is set");
    return sign_in(Way::kMachine, "");
  }

  // Microsoft's library would start it with no variable but PATH, and so with another login or no proxy.
  Result<cloud::AccessToken> ask_cli(const Path& program) const {
    os::Command command{
        program, {"account", "get-access-token", "--output", "json", "--scope", resource_ + "/.default"}, environment_};
    if (const std::string tenant = first_of({"ARM_TENANT_ID", "AZURE_TENANT_ID"}); !tenant.empty())
      command.arguments.insert(command.arguments.end(), {"--tenant", tenant});
    const os::Captured said = TRY(os::capture(std::move(command), 60s));
    if (said.exit_code != 0) return fail(Code::kFailed, "az has given no token");
    return json::decode(said.output, "the answer of az", [&](const Message& answer) -> Result<cloud::AccessToken> {
      const std::int64_t now = transport_.clock->now().time_since_epoch() / 1s;
      return cloud::AccessToken{Secret(answer.at("accessToken").get<std::string>()),
                                std::chrono::seconds(answer.value("expires_on", now + 300) - now)};
    });
  }

  void send(Exchange& exchange, Way way) const {
    net::Call call{
        .method = exchange.method, .url = exchange.url, .body = exchange.body, .is_direct = way == Way::kMachine};
    for (const auto& [name, value] : exchange.headers) {
      if (name != "content-length" && name != "host") call.headers[name] = value;
    }
    // Outside Azure nothing answers for the machine, and one attempt shows that.
    Result<net::Response> answer =
        way == Way::kMachine ? transport_.client->send(call) : cloud::send_with_retries(transport_, call);
    if (way == Way::kMachine && answer && net::code_of_status(answer->status) != Code::kFailed)
      answer = cloud::send_with_retries(transport_, call);
    if (!answer) exchange = {.body = answer.error().message};
    if (answer)
      exchange = {
          .headers = {answer->headers.begin(), answer->headers.end()}, .body = answer->body, .status = answer->status};
  }

  Result<cloud::AccessToken> sign_in(Way way, std::string proof) const {
    const Cloud known = TRY(cloud_of(environment_));
    SignIn request{.way = way,
                   .authority = environment_.get("AZURE_AUTHORITY_HOST").value_or(std::string(known.authority)),
                   .tenant = first_of({"ARM_TENANT_ID", "AZURE_TENANT_ID"}),
                   .proof = std::move(proof),
                   .password = first_of({"ARM_CLIENT_CERTIFICATE_PASSWORD", "AZURE_CLIENT_CERTIFICATE_PASSWORD"}),
                   .scope = resource_ + "/.default",
                   .send = [&](Exchange& exchange) { send(exchange, way); }};
    request.client = TRY(value_or_file({"ARM_CLIENT_ID", "AZURE_CLIENT_ID"}, {"ARM_CLIENT_ID_FILE_PATH"}));
    TRY(cloud::check_is_private(request.authority, "AZURE_AUTHORITY_HOST"));
    if (!request.proof.empty() && (request.tenant.empty() || request.client.empty()))
      return fail(Code::kInvalid, "a service principal needs ARM_TENANT_ID and ARM_CLIENT_ID");
    library::tfkeep_azure_sign_in(&request);
    if (!request.token.empty()) {
      return cloud::AccessToken{Secret(std::move(request.token)),
                                std::chrono::floor<Duration>(request.expires - std::chrono::system_clock::now())};
    }
    return fail(Code::kFailed, (way == Way::kMachine ? "the machine's identity: " : "") + net::excerpt(request.failure),
                way == Way::kCertificate ? "It must have an RSA key. Check ARM_CLIENT_CERTIFICATE_PASSWORD." : "");
  }

  std::string resource_;
  Environment environment_;
  net::Transport transport_;
};

}  // namespace

Result<Cloud> cloud_of(const Environment& environment) {
  const auto* const found =
      std::ranges::find(kClouds, to_lower(environment.get("ARM_ENVIRONMENT").value_or("public")), &Cloud::name);
  if (found == kClouds.end()) return fail(Code::kInvalid, "ARM_ENVIRONMENT is public, usgovernment or china");
  return *found;
}

std::shared_ptr<cloud::Bearer> bearer_for(std::string resource, Environment environment,
                                          const net::Transport& transport) {
  return std::make_shared<cloud::Bearer>(transport, Chain(std::move(resource), std::move(environment), transport));
}

}  // namespace tfkeep::azure
