#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/place.h"
#include "os/process.h"
#include "wrapper/project/project.h"

namespace tfkeep::wrapper {

// Enough to reach a backend again, from any clone.
struct BackendSettings {
  std::string type;
  Message settings;  // A local backend's paths start at the project's folder.

  // Those that `init` has recorded in the working directory, with what variables add to say where the state is.
  static Result<BackendSettings> recorded_in(const Project& project);

  hcl::Attributes attributes() const { return hcl::attributes_in(settings); }
  engine::Place place_of(const std::string& workspace, const Project& project) const;
  // Such a backend fails to list its one workspace.
  bool has_only_default() const {
    return type == "http" || (type == "remote" && attributes().contains("workspaces.name"));
  }
  std::string description() const { return std::format("the {} backend", type); }
};

// The workspaces in what `workspace list` prints.
std::vector<std::string> parse_workspace_list(std::string_view listed);
// What `state pull` prints, or nothing if that stands for a state that has never been written.
std::string written_state(std::string pulled);

// A backend of any type, through an engine that runs in a temporary folder. That folder has only the backend's block,
// so it needs no provider and no module, and works where a fence makes `init` fail.
class BackendClient {
 public:
  // `workspace` is any that exists. Credentials come from `backend`, the project's own block, or the environment.
  static Result<BackendClient> open(const Project& project, BackendSettings backend, const std::string& workspace);

  Result<std::vector<std::string>> workspaces() const;
  // Empty if there is no state.
  Result<std::string> pull(const std::string& workspace) const;
  // Under the backend's lock. Unless `force`, the engine refuses another lineage, and a serial that is not higher. So a
  // serial one above what was pulled makes it a compare-and-set.
  Result<> push(const std::string& workspace, std::string_view state, bool force = false) const;

 private:
  BackendClient() = default;
  Result<std::string> ask(std::vector<std::string> words, const std::string& workspace) const;

  BackendSettings backend_;
  os::Command engine_;
  std::shared_ptr<const Path> folder_;  // Removed with the last copy.
};

}  // namespace tfkeep::wrapper
