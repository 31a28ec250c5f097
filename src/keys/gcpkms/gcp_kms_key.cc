#include "keys/gcpkms/gcp_kms_key.h"

#include <format>

#include "base/text.h"
#include "cloud/gcp/credentials.h"
#include "crypto/encoding.h"
#include "json/message.h"

namespace tfkeep::keys {
namespace {

// The key's primary version encrypts, and a ciphertext names the version that made it.
class GcpKmsKey final : public Key {
 public:
  GcpKmsKey(std::string name, Environment environment, const net::Transport& transport)
      : name_(std::move(name)),
        environment_(std::move(environment)),
        bearer_(gcp::bearer_for(environment_, transport)) {}

  Result<std::string> wrap(const Secret& identity, std::string_view state_name) override {
    return call("encrypt", {{"plaintext", crypto::to_base64(identity.expose())}}, state_name, "ciphertext");
  }

  Result<Secret> unwrap(std::string_view wrapped, std::string_view state_name) override {
    return Secret(TRY(call("decrypt", {{"ciphertext", crypto::to_base64(wrapped)}}, state_name, "plaintext")));
  }

 private:
  Result<std::string> call(std::string_view action, Message request, std::string_view state_name, const char* wanted) {
    request["additionalAuthenticatedData"] = crypto::to_base64(state_name);
    const Secret body(json::to_text(request));
    const std::string service =
        TRY(gcp::endpoint_of(environment_, "GOOGLE_KMS_CUSTOM_ENDPOINT", "https://cloudkms.googleapis.com/v1/"));
    const net::Response response = TRY(bearer_->send({.method = "POST",
                                                      .url = std::format("{}{}:{}", service, name_, action),
                                                      .headers = {{"content-type", "application/json"}},
                                                      .body = body.expose()}));
    if (response.status != 200) {
      return fail(action == "decrypt" && response.body.contains("INVALID_ARGUMENT") ? Code::kWrongKey : Code::kFailed,
                  "Cloud KMS answers with " + gcp::complaint_in(response),
                  "Check that the key exists, that its version is enabled, and that you have "
                  "roles/cloudkms.cryptoKeyEncrypterDecrypter.");
    }
    return json::decode(response.body, "the reply from Cloud KMS", [&](const Message& reply) -> Result<std::string> {
      if (auto bytes = crypto::from_base64(reply.at(wanted).get<std::string>())) return *std::move(bytes);
      return fail(Code::kCorrupt, "the reply from Cloud KMS is malformed");
    });
  }

  std::string name_;
  Environment environment_;
  std::shared_ptr<cloud::Bearer> bearer_;
};

}  // namespace

Result<std::unique_ptr<Key>> gcp_kms_key(const net::Address& address, Environment environment,
                                         const net::Transport& transport) {
  TRY(address.allow_only({}));
  const std::string name = address.place();
  if (split(name, '/').size() != 8 || !matches("projects/*/locations/*/keyRings/*/cryptoKeys/*", name) ||
      !net::is_made_of(name, "-_./:")) {
    return fail(Code::kInvalid, "an entry names no key of Cloud KMS",
                "Write gcpkms://projects/PROJECT/locations/LOCATION/keyRings/RING/cryptoKeys/NAME, with no version.");
  }
  return std::make_unique<GcpKmsKey>(name, std::move(environment), transport);
}

}  // namespace tfkeep::keys
