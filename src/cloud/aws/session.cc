#include "cloud/aws/session.h"

#include "cloud/aws/chain.h"

namespace tfkeep::aws {

Result<std::shared_ptr<Session>> Session::create(const Environment& environment, const net::Transport& transport,
                                                 const Overrides& overrides) {
  return std::make_shared<Session>(TRY(Caller::create(environment, transport, overrides)));
}

Result<std::shared_ptr<const Credentials>> Session::credentials(bool renew) {
  const std::scoped_lock lock(mutex_);
  const auto good_for = [&](Duration margin) {
    return !renew && credentials_ && (!credentials_->expires || *credentials_->expires > caller_.now() + margin);
  };
  if (good_for(5min)) return credentials_;
  Result<Credentials> fresh = find_credentials(caller_);
  if (fresh || !good_for(0min)) credentials_ = std::make_shared<const Credentials>(TRY(std::move(fresh)));
  return credentials_;
}

Result<Reply> Session::send(std::string_view service, net::Call call) {
  Reply reply = TRY(caller_.send(service, call, TRY(credentials(false)).get()));
  if (!reply.error.starts_with("ExpiredToken")) return reply;
  return caller_.send(service, std::move(call), TRY(credentials(true)).get());
}

Result<Reply> Session::send_json(std::string_view service, std::string_view target, std::string_view body,
                                 bool is_conditional_write) {
  const std::string region = TRY(caller_.region());
  const char* const type = service == "dynamodb" ? "application/x-amz-json-1.0" : "application/x-amz-json-1.1";
  return send(service, {.method = "POST",
                        .url = caller_.endpoint(service, service, region) + "/",
                        .headers = {{"content-type", type}, {"x-amz-target", std::string(target)}},
                        .body = body,
                        .is_conditional_write = is_conditional_write});
}

}  // namespace tfkeep::aws
