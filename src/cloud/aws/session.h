#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "cloud/aws/caller.h"

namespace tfkeep::aws {

// A Caller with credentials, which it finds on first use and renews before they expire. Safe to call from any thread.
class Session {
 public:
  static Result<std::shared_ptr<Session>> create(const Environment& environment, const net::Transport& transport,
                                                 const Overrides& overrides);
  explicit Session(Caller caller) : caller_(std::move(caller)) {}

  const Caller& caller() const { return caller_; }

  Result<Reply> send(std::string_view service, net::Call call);

  // A call in the JSON protocol, which DynamoDB and KMS speak. `target` is as in "TrentService.Decrypt".
  Result<Reply> send_json(std::string_view service, std::string_view target, std::string_view body,
                          bool is_conditional_write = false);

 private:
  Result<std::shared_ptr<const Credentials>> credentials(bool renew);

  Caller caller_;
  std::mutex mutex_;
  std::shared_ptr<const Credentials> credentials_;  // Guarded by mutex_.
};

}  // namespace tfkeep::aws
