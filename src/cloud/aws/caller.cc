#include "cloud/aws/caller.h"

#include <algorithm>
#include <format>

#include "base/text.h"
#include "cloud/aws/xml.h"
#include "crypto/digest.h"
#include "json/message.h"
#include "net/address.h"

namespace tfkeep::aws {
namespace {

// The service did nothing, and asks for another try.
bool asks_for_retry(std::string_view error) {
  return error.starts_with("Throttl") ||
         std::ranges::contains(
             std::initializer_list<std::string_view>{"SlowDown", "ProvisionedThroughputExceededException",
                                                     "RequestLimitExceeded", "TooManyRequestsException",
                                                     "RequestTimeout", "ConditionalRequestConflict",
                                                     "TransactionConflictException", "IDPCommunicationError"},
             error);
}

std::string text_member(const Message& object, const char* name) {
  return object.contains(name) && object[name].is_string() ? object[name].get<std::string>() : "";
}

// A service may refuse in XML although it answers in JSON.
Reply read_reply(net::Response response) {
  Reply reply{.response = std::move(response)};
  if (reply.response.status / 100 == 2) return reply;
  const Message json = json::parse_message(reply.response.body);
  const Xml xml(reply.response.body);
  const std::string type = text_member(json, "__type");
  reply.error = type.substr(type.find('#') + 1) + xml.first("Code");
  reply.message = net::excerpt(text_member(json, "message") + text_member(json, "Message") + xml.first("Message"));
  if (reply.error.empty()) reply.error = std::format("HTTP {}", reply.response.status);
  return reply;
}

// Version 1 of the AWS CLI and boto3 prefer the second variable, and the AWS provider prefers the first.
Result<std::optional<std::string>> profile_in(const Environment& environment) {
  const std::optional<std::string> usual = environment.get("AWS_PROFILE");
  const std::optional<std::string> older = environment.get("AWS_DEFAULT_PROFILE");
  if (!usual || !older || usual == older) return usual ? usual : older;
  return fail(Code::kInvalid, std::format(R"(AWS_PROFILE is "{}", but AWS_DEFAULT_PROFILE is "{}")", *usual, *older),
              "AWS's tools differ on which one wins. Unset AWS_DEFAULT_PROFILE.");
}

}  // namespace

Result<Caller> Caller::create(Environment environment, net::Transport transport, const Overrides& overrides) {
  Caller caller;
  caller.profiles_ = TRY(Profiles::load(environment));
  const std::optional<std::string> named = overrides.profile ? overrides.profile : TRY(profile_in(environment));
  if (named && !caller.profiles_.has(*named)) {
    return fail(Code::kInvalid, std::format("there is no AWS profile \"{}\"", *named),
                std::format("Check {}. In ~/.aws/config, its section must be headed [profile {}].",
                            overrides.profile ? "the name" : "AWS_PROFILE", shell_quote(*named)));
  }
  caller.profile_ = named.value_or("default");
  caller.profile_is_overridden_ = overrides.profile.has_value();
  caller.region_ = overrides.region.or_else([&] { return environment.get("AWS_REGION"); })
                       .or_else([&] { return environment.get("AWS_DEFAULT_REGION"); })
                       .or_else([&] { return caller.profiles_.get(caller.profile_, "region"); });
  caller.environment_ = std::move(environment);
  caller.transport_ = std::move(transport);
  caller.variant_.is_fips = TRY(caller.is_on("use_fips_endpoint"));
  caller.variant_.is_dual_stack = TRY(caller.is_on("use_dualstack_endpoint"));
  caller.ignores_custom_endpoints_ = TRY(caller.is_on("ignore_configured_endpoint_urls"));
  if (const auto services = caller.profiles_.get(caller.profile_, "services");
      services && !caller.profiles_.has(Profiles::Kind::kServices, *services)) {
    return fail(Code::kInvalid,
                std::format("the AWS profile \"{}\" names services that are not defined", caller.profile_),
                std::format("Add [services {}] to ~/.aws/config.", *services));
  }
  return caller;
}

std::optional<std::string> Caller::setting(const std::string& name) const {
  return environment_.get("AWS_" + to_upper(name)).or_else([&] { return profiles_.get(profile_, name); });
}

Result<bool> Caller::is_on(const std::string& name) const {
  const std::string value = to_lower(setting(name).value_or("false"));
  if (value == "true" || value == "false") return value == "true";
  return fail(Code::kInvalid,
              std::format("AWS_{}, or the profile's {}, is neither true nor false", to_upper(name), name),
              "Write true or false.");
}

Result<std::string> Caller::region() const {
  if (region_ && net::is_made_of(*region_, "-")) return *region_;
  return fail(Code::kInvalid, region_ ? std::format("\"{}\" is not an AWS region", *region_) : "no AWS region is set",
              "Set AWS_REGION. The address of a store or a key also takes ?region=NAME.");
}

std::optional<std::string> Caller::custom_endpoint(std::string_view service) const {
  if (ignores_custom_endpoints_) return std::nullopt;
  const auto in_services = [&](const std::string& services) {
    return profiles_.get(Profiles::Kind::kServices, services, std::format("{}.endpoint_url", service));
  };
  std::optional<std::string> url =
      environment_.get("AWS_ENDPOINT_URL_" + to_upper(service))
          .or_else([&] { return environment_.get("AWS_ENDPOINT_URL"); })
          .or_else([&] { return profiles_.get(profile_, "services").and_then(in_services); })
          .or_else([&] { return profiles_.get(profile_, "endpoint_url"); });
  if (url && url->ends_with('/')) url->pop_back();
  return url;
}

std::string Caller::endpoint(std::string_view service, std::string_view region) const {
  EndpointVariant variant = variant_;
  if (service == "s3" && !setting("use_dualstack_endpoint"))
    variant.is_dual_stack = profiles_.get(profile_, "s3.use_dualstack_endpoint").transform(to_lower) == "true";
  return custom_endpoint(service).value_or(standard_endpoint(service, region, variant));
}

Result<Reply> Caller::send(std::string_view service, net::Call call, const Credentials* credentials) const {
  call.tls.ca_file = setting("ca_bundle").value_or("");
  if (credentials != nullptr) {
    call.signing = {.service = std::string(service),
                    .region = region().value_or("us-east-1"),
                    .key_id = credentials->key_id,
                    .secret = credentials->secret.expose()};
    if (!credentials->token.empty()) call.headers["x-amz-security-token"] = credentials->token.expose();
    if (service == "s3") call.headers["x-amz-content-sha256"] = crypto::sha256_hex(call.body);
  }
  return read_reply(TRY(transport_.retry(call.is_conditional_write, [&]() -> Result<net::Response> {
    Reply reply = read_reply(TRY(transport_.client->send(call)));
    const Code code = asks_for_retry(reply.error) ? Code::kUnavailable : net::code_of_status(reply.response.status);
    if (code == Code::kFailed) return std::move(reply.response);
    return fail(code, fail_refused(service, reply).error().message, "Try again later.");
  })));
}

std::unexpected<Error> fail_refused(std::string_view doing, const Reply& reply, std::string hint) {
  if (hint.empty()) hint = "Check your AWS credentials, what they are allowed to do, and the region.";
  return fail(Code::kFailed,
              std::format("{}: {}{}{}", doing, reply.error, reply.message.empty() ? "" : ": ", reply.message),
              std::move(hint));
}

}  // namespace tfkeep::aws
