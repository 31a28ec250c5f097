#pragma once

#include <optional>
#include <string>
#include <vector>

#include "review/state_diff.h"
#include "tfstate/inventory.h"
#include "wrapper/remote/tfe_host.h"

namespace tfkeep::wrapper {

// A workspace on a tfkeep server, as far as the user's role there allows. A version that is not given is the current
// one.
class ServerWorkspace {
 public:
  using Number = std::optional<std::uint64_t>;

  ServerWorkspace(TfeHost host, std::string organization, std::string name)
      : host_(std::move(host)), organization_(std::move(organization)), name_(std::move(name)) {}

  // None unless the folder has no backend file, and its own backend is a tfkeep server. A host that cannot be asked
  // counts as another kind, after a warning.
  static Result<std::optional<ServerWorkspace>> of(const Project& project,
                                                   std::span<const std::string> backend_config = {});

  const TfeHost& host() const { return host_; }
  const std::string& name() const { return name_; }
  std::string address() const { return std::format("https://{}/{}/{}", host_.name(), organization_, name_); }

  // The workspace as the TFE API describes it, and the attributes of all of its organization's, each with its lock's
  // id.
  Result<Message> describe() const;
  Result<Message> list_all() const;
  Result<> break_lock(const std::string& id) const;

  // `origins`, if given, gets that of each version.
  Result<std::vector<state::Version>> history(std::vector<engine::Origin>* origins = nullptr) const;
  // Says where the versions came from that this user, or a run of theirs, has last written, if that was `within` so
  // long.
  Result<> put_origin(const engine::Origin& origin, Duration within) const;
  // The same for one version that this user has imported.
  Result<> put_origin(const engine::Origin& origin, std::uint64_t version) const;
  Result<index::Answer> ask(const index::Question& question) const { return host_.ask(organization_, question); }
  Result<std::string> read(Number version) const { return get(version, ""); }
  Result<std::string> view() const { return get(std::nullopt, "/view"); }
  Result<std::vector<tfstate::SecretLocation>> secrets(Number version) const;
  Result<std::vector<review::ObjectChange>> diff(Number from, Number to, bool exact) const;

  struct RolledBack {
    std::uint64_t version = 0;
    bool is_written = false;
  };
  Result<RolledBack> roll_back(std::uint64_t version) const;

  // Its runs are local. Does nothing if it exists.
  Result<> create() const;
  // Adds a version after version `after`, and gives its number.
  Result<std::uint64_t> import(std::string_view bytes, std::uint64_t after, Time created,
                               const std::string& origin) const;

 private:
  Result<std::string> path_below(std::string_view api) const;
  Result<std::string> own_path(std::string_view rest) const;
  Result<std::uint64_t> number_of(Number version) const;
  Result<std::string> get(Number version, std::string_view part) const;

  TfeHost host_;
  std::string organization_;
  std::string name_;  // Empty if the folder does not say which workspace it means.
};

}  // namespace tfkeep::wrapper
