#pragma once

#include <optional>
#include <string>

#include "json/message.h"
#include "protocol/backend/http_backend.h"

namespace tfkeep::backend {

// As much of the TFE API as one run of `backend "remote"` needs, for one workspace. For one thread at a time.
class RemoteBackend {
 public:
  // The backend's settings. The host is only a label, which a block in the CLI configuration leads to `base`.
  static Message settings_for(std::string_view workspace);
  static std::string host_block(std::string_view base);

  // `base` is the URL of this API, without a slash at its end. The client sends uploads without credentials, so the URL
  // has to be a secret. `lock` is what the run takes when it asks for a lock.
  RemoteBackend(Endpoint& endpoint, std::string base, std::string workspace, state::Lock lock)
      : endpoint_(endpoint), base_(std::move(base)), name_(std::move(workspace)), lock_(std::move(lock)) {}

  // `path` is what follows `base` and a slash. kLocked names a rival, which the engine cannot.
  Result<net::Response> serve(std::string_view path, net::Request request);

  // Never a status that an engine takes for an empty state, or one that it retries.
  static net::Response refusal(const Error& error);

 private:
  Result<net::Response> current_version();
  Result<net::Response> lock();
  Message describe() const;
  net::Response workspace() const;
  net::Response version(int status) const;

  Endpoint& endpoint_;
  std::string base_;
  std::string name_;
  state::Lock lock_;
  bool holds_lock_ = false;
  std::optional<std::string> to_download_;
  std::string announced_md5_;
};

}  // namespace tfkeep::backend
