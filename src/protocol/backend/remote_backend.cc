#include "protocol/backend/remote_backend.h"

#include "base/text.h"
#include "protocol/backend/tfe.h"

namespace tfkeep::backend {

namespace {

constexpr std::string_view kHost = "tfkeep.invalid";
constexpr std::string_view kPrefix = "_";  // It cannot be empty.

}  // namespace

// With a prefix there is no default workspace, and with a name there is no other.
Message RemoteBackend::settings_for(std::string_view workspace) {
  Message workspaces = {{"name", nullptr}, {"prefix", kPrefix}};
  if (workspace == "default") workspaces = {{"name", std::format("{}default", kPrefix)}, {"prefix", nullptr}};
  return {{"hostname", kHost}, {"organization", "tfkeep"}, {"token", "unused"}, {"workspaces", std::move(workspaces)}};
}

std::string RemoteBackend::host_block(std::string_view base) {
  return std::format("host \"{0}\" {{\n  services = {{ \"tfe.v2.1\" = \"{1}/\", \"state.v2\" = \"{1}/\" }}\n}}\n",
                     kHost, base);
}

Message RemoteBackend::describe() const {
  return tfe::resource("workspaces", "ws-1",
                       {{"name", std::string(kPrefix) + name_},
                        {"execution-mode", "local"},
                        {"terraform-version", "latest"},
                        {"permissions", {{"can-queue-run", true}, {"can-queue-apply", true}}}});
}

net::Response RemoteBackend::workspace() const { return tfe::document(describe()); }

net::Response RemoteBackend::version(int status) const {
  return tfe::document(tfe::resource("state-versions", "sv-1",
                                     {{"hosted-state-download-url", base_ + "/download"},
                                      {"hosted-state-upload-url", base_ + "/upload"},
                                      {"hosted-json-state-upload-url", base_ + "/discard"}}),
                       status);
}

Result<net::Response> RemoteBackend::current_version() {
  to_download_ = TRY(endpoint_.read());
  return to_download_ ? version(200) : tfe::refusal(404, "there is no state yet");
}

Result<net::Response> RemoteBackend::lock() {
  const state::Lock holder = TRY(endpoint_.lock(lock_));
  if (holder.id != lock_.id) return state::fail_locked(name_, holder);
  holds_lock_ = true;
  return workspace();
}

Result<net::Response> RemoteBackend::serve(std::string_view path, net::Request request) {
  if (path == "ping") return tfe::ping();
  if (path.ends_with("/entitlement-set")) return tfe::entitlements("tfkeep", {});
  if (path == "organizations/tfkeep/workspaces") return tfe::document(Message::array({describe()}));
  if (path == "workspaces/ws-1" || path.starts_with("organizations/tfkeep/workspaces/")) return workspace();
  if (path == "workspaces/ws-1/current-state-version") return current_version();
  if (path == "download" && to_download_) return net::Response{.body = *std::exchange(to_download_, std::nullopt)};
  if (path == "workspaces/ws-1/actions/lock") return lock();
  if (path == "workspaces/ws-1/actions/unlock") {
    if (std::exchange(holds_lock_, false)) TRY(endpoint_.unlock(lock_.id));
    return workspace();
  }
  if (path == "workspaces/ws-1/state-versions" || path == "upload") {
    tfe::NewVersion sent{.md5 = announced_md5_, .state = std::move(request.body)};
    if (path == "upload") TRY(tfe::check_md5(*sent.state, sent.md5));
    if (path != "upload") sent = TRY(tfe::read_new_version(*sent.state));
    announced_md5_ = sent.md5;
    if (sent.state) TRY(endpoint_.write(*std::move(sent.state), holds_lock_ ? lock_.id : ""));
    return version(path == "upload" ? 200 : 201);
  }
  if (path == "state-versions/sv-1" || path == "discard") return version(200);
  return fail(Code::kFailed,
              std::format("the engine asked for {} {}, which tfkeep does not serve", request.method, path));
}

net::Response RemoteBackend::refusal(const Error& error) {
  return tfe::refusal(error.code == Code::kLocked ? 409 : 422, printable(error.message));
}

}  // namespace tfkeep::backend
