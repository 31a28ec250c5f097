#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cloud/aws/credentials.h"
#include "cloud/aws/endpoints.h"
#include "cloud/aws/profiles.h"
#include "net/client.h"

namespace tfkeep::aws {

// What an address such as s3://…?region=… says. Each wins over the environment and the profile.
struct Overrides {
  std::optional<std::string> region;
  std::optional<std::string> profile;
};

struct Reply {
  net::Response response;
  std::string error;  // AWS's name for it, such as "NoSuchKey". Empty on success.
  std::string message;
};

// Finds endpoints, and makes signed calls with the retries that AWS asks for. Safe to call from any thread.
class Caller {
 public:
  static Result<Caller> create(Environment environment, net::Transport transport, const Overrides& overrides);

  const Environment& environment() const { return environment_; }
  const Profiles& profiles() const { return profiles_; }
  const std::string& profile() const { return profile_; }
  bool profile_is_overridden() const { return profile_is_overridden_; }
  Time now() const { return transport_.clock->now(); }
  Console* console() const { return transport_.console; }

  // The variable AWS_NAME, or else the profile's setting `name`.
  std::optional<std::string> setting(const std::string& name) const;
  // Such a setting that is true or false.
  Result<bool> is_on(const std::string& name) const;

  Result<std::string> region() const;
  // The endpoint that variables or the profile give to `service`, with no final slash.
  std::optional<std::string> custom_endpoint(std::string_view service) const;
  // The custom endpoint, or else AWS's own.
  std::string endpoint(std::string_view service, std::string_view region) const;

  // Throttling and faults of the server are errors, once retrying has not helped. Any other refusal is a Reply.
  // With no `credentials` the call is not signed.
  Result<Reply> send(std::string_view service, net::Call call, const Credentials* credentials) const;

 private:
  Caller() = default;

  Environment environment_;
  net::Transport transport_;
  Profiles profiles_;
  std::string profile_;
  bool profile_is_overridden_ = false;
  std::optional<std::string> region_;
  EndpointVariant variant_;
  bool ignores_custom_endpoints_ = false;
};

// The error for a Reply that the caller has no use for.
std::unexpected<Error> fail_refused(std::string_view doing, const Reply& reply, std::string hint = {});

}  // namespace tfkeep::aws
