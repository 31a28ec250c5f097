#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cloud/aws/credentials.h"
#include "cloud/aws/runtime.h"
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

  Result<std::string> region() const;
  // AWS_ENDPOINT_URL_<SERVICE>, AWS_ENDPOINT_URL or the profile's endpoint_url, with no final slash.
  std::optional<std::string> custom_endpoint(std::string_view service) const;
  // The custom endpoint, or else https://HOST.REGION.amazonaws.com.
  std::string endpoint(std::string_view service, std::string_view host, std::string_view region) const;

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
};

// The error for a Reply that the caller has no use for.
std::unexpected<Error> fail_refused(std::string_view doing, const Reply& reply, std::string hint = {});

}  // namespace tfkeep::aws
