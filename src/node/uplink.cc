#include "node/uplink.h"

#include <random>

#include "cloud/aws/identity/chain.h"
#include "protocol/api/client.h"

namespace tfkeep::node {
namespace {

std::string path_of(std::string_view route) { return "/api/tfkeep/v1/node/" + std::string(route); }

bool is_the_servers_fault(const Error& error) {
  return error.code == Code::kUnavailable || error.code == Code::kOutcomeUnknown || error.code == Code::kFailed;
}

}  // namespace

Uplink::Uplink(const Options& options, const wrapper::Host& host, const json::Log& log, GivesUp gives_up)
    : options_(options), host_(host), log_(log), gives_up_(std::move(gives_up)), server_(std::random_device()()) {}

Result<Uplink> Uplink::open(const Options& options, const wrapper::Host& host, const json::Log& log, GivesUp gives_up) {
  Uplink uplink(options, host, log, std::move(gives_up));
  const Path key_file = options.data / "key.pem";
  if (!path_exists(key_file)) TRY(write_file(key_file, crypto::new_private_key().expose()));
  uplink.key_ = Secret(TRY(read_file(key_file)));
  if (const auto usable = crypto::public_key_of(uplink.key_); !usable) return fail(key_file.string(), usable.error());
  uplink.certificate_ = TRY(read_file_if_present(options.data / "certificate.pem")).value_or("");
  return uplink;
}

// Goes round the servers once. Every request may be repeated.
Result<std::string> Uplink::send(std::string_view method, const std::string& path, std::string_view body,
                                 std::string token) {
  const Secret bearer(std::move(token));
  for (std::size_t left = options_.addresses.size();; ++server_) {
    const std::string& address = options_.addresses[server_ % options_.addresses.size()];
    Result<std::string> answer = api::Client({address, bearer.clone(), options_.ca_file}, host_.transport())
                                     .attempt(method, path, body, gives_up_);
    if (!answer && answer.error().hint.contains("SSL_CERT_FILE")) answer.error().hint = "Check --ca-file.";
    if (answer || !is_the_servers_fault(answer.error()) || --left == 0) return answer;
  }
}

Result<std::string> Uplink::call(std::string_view method, const std::string& route, std::string_view body) {
  const std::string path = path_of(route);
  return send(method, path, body, TRY(api::node_token(certificate_, key_, path, host_.clock->now())));
}

Result<> Uplink::keep_certificate(std::string certificate) {
  certificate_ = std::move(certificate);
  return write_file(options_.data / "certificate.pem", certificate_);
}

Result<> Uplink::join() {
  auto public_key = TRY(crypto::public_key_of(key_));
  api::Join request{.organization = options_.organization,
                    .role = options_.role,
                    .name = options_.name,
                    .public_key = std::move(public_key),
                    .token = std::string(options_.join_token.expose())};
  if (request.token.empty()) {
    const aws::Caller caller = TRY(aws::Caller::create(host_.environment, host_.transport(), {}));
    const Result<aws::Credentials> credentials = aws::find_credentials(caller);
    if (!credentials) {
      return fail(Code::kFailed, "this host has no join token, and " + credentials.error().message,
                  "Give it an instance profile, or set TFKEEP_JOIN_TOKEN.");
    }
    const auto challenge =
        TRY(json::decode_as<api::Challenge>(TRY(send("POST", path_of("challenges"), {}, "none")), "the challenge"));
    request.challenge = challenge.ticket;
    if (!challenge.sts.url.empty()) {
      request.proof = prove_identity(*credentials, challenge.sts, request.statement(), host_.clock->now());
    }
  }
  const std::string answer = TRY(send("POST", path_of("joins"), json::to_text(request), "none"));
  TRY(keep_certificate(TRY(json::decode_as<api::CheckInReply>(answer, "the server's answer")).certificate));
  log_.info("joined", {{"role", options_.role}});
  return {};
}

Result<api::CheckInReply> Uplink::check_in(const api::CheckIn& news) {
  if (certificate_.empty()) TRY(join());
  Result<std::string> answer = call("POST", "check-ins", json::to_text(news));
  // The old certificate stays until there is a new one: the refusal may be a passing fault of a clock.
  if (failed_with(answer, Code::kUnidentified)) {
    if (const Result<> joined = join(); !joined)
      return fail(answer.error().message + "; joining again", joined.error());
    answer = call("POST", "check-ins", json::to_text(news));
  }
  auto reply = TRY(json::decode_as<api::CheckInReply>(TRY(answer), "the server's answer"));
  if (!reply.certificate.empty()) TRY(keep_certificate(reply.certificate));
  return reply;
}

}  // namespace tfkeep::node
