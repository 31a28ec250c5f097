#include "cloud/aws/session.h"

#include "base/text.h"
#include "cloud/aws/identity/chain.h"
#include "crypto/digest.h"

namespace tfkeep::aws {

Result<std::shared_ptr<Session>> Session::create(const Environment& environment, const net::Transport& transport,
                                                 const Overrides& overrides) {
  return std::make_shared<Session>(TRY(Caller::create(environment, transport, overrides)));
}

Session::Session(Caller caller) : caller_(std::move(caller)), shared_(shared_by(caller_)) {}

Session::Shared& Session::shared_by(const Caller& caller) {
  static std::mutex mutex;
  static std::map<std::string, Shared> by_settings;
  std::vector<std::string> settings = caller.environment().entries();
  settings.push_back(caller.profile_is_overridden() ? caller.profile() : "");
  const std::scoped_lock lock(mutex);
  return by_settings[crypto::sha256(Secret(join(settings, {"\0", 1})).expose())];
}

Result<std::shared_ptr<const Credentials>> Session::credentials(const Credentials* expired) {
  const std::scoped_lock lock(shared_.mutex);
  std::shared_ptr<const Credentials>& held = shared_.credentials;
  const auto good_for = [&](Duration margin) {
    return held && held.get() != expired && (!held->expires || *held->expires > caller_.now() + margin);
  };
  if (good_for(kRenewalMargin)) return held;
  Result<Credentials> fresh = find_credentials(caller_);
  if (fresh || !good_for(0min)) held = std::make_shared<const Credentials>(TRY(std::move(fresh)));
  return held;
}

Result<Reply> Session::send(std::string_view service, net::Call call) {
  const std::shared_ptr<const Credentials> used = TRY(credentials());
  Reply reply = TRY(caller_.send(service, call, used.get()));
  if (!reply.error.starts_with("ExpiredToken")) return reply;
  return caller_.send(service, std::move(call), TRY(credentials(used.get())).get());
}

Result<Reply> Session::send_json(std::string_view service, std::string_view target, std::string_view body,
                                 bool is_conditional_write) {
  const std::string region = TRY(caller_.region());
  const char* const type = service == "dynamodb" ? "application/x-amz-json-1.0" : "application/x-amz-json-1.1";
  return send(service, {.method = "POST",
                        .url = caller_.endpoint(service, region) + "/",
                        .headers = {{"content-type", type}, {"x-amz-target", std::string(target)}},
                        .body = body,
                        .is_conditional_write = is_conditional_write});
}

}  // namespace tfkeep::aws
