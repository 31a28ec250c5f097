#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "cloud/aws/caller.h"

namespace tfkeep::aws {

// A Caller with credentials, which it finds on first use and renews before they expire. Sessions with the same
// variables and profile share them, so a store and a key ask for one MFA code between them. Safe to call from any
// thread.
class Session {
 public:
  static Result<std::shared_ptr<Session>> create(const Environment& environment, const net::Transport& transport,
                                                 const Overrides& overrides);
  explicit Session(Caller caller);

  const Caller& caller() const { return caller_; }

  Result<Reply> send(std::string_view service, net::Call call);

  // A call in the JSON protocol, which DynamoDB and KMS speak. `target` is as in "TrentService.Decrypt".
  Result<Reply> send_json(std::string_view service, std::string_view target, std::string_view body,
                          bool is_conditional_write = false);

 private:
  struct Shared {
    std::mutex mutex;
    std::shared_ptr<const Credentials> credentials;  // Guarded by mutex.
  };

  static Shared& shared_by(const Caller& caller);
  // Renews them if they are the `expired` ones.
  Result<std::shared_ptr<const Credentials>> credentials(const Credentials* expired = nullptr);

  Caller caller_;
  Shared& shared_;
};

}  // namespace tfkeep::aws
