#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "hcl/attributes.h"
#include "os/environment.h"
#include "os/files.h"

// What an engine would find in its working directory.
namespace tfkeep::engine {

inline constexpr std::string_view kLocalStateFile = "terraform.tfstate";
inline constexpr std::string_view kLocalWorkspacesFolder = "terraform.tfstate.d";
inline constexpr std::string_view kDefaultWorkspace = "default";
inline constexpr std::string_view kSelectionFile = "environment";  // In the data folder.
inline constexpr std::string_view kErroredStateFile = "errored.tfstate";

struct Backend {
  std::string type;  // "cloud" for a cloud block.
  bool has_settings = false;
  Path file;
  hcl::Attributes settings;

  // An http backend that takes everything from the environment, as ours does.
  bool is_plain_http() const { return type == "http" && !has_settings; }
};

// The root module's files, in the order in which they take effect: overrides last.
Result<std::vector<Path>> configuration_files(const Path& folder);
bool is_override(const Path& file);

// Every backend or cloud block in those files, in the same order.
Result<std::vector<Backend>> declared_backends(const Path& folder);

// Each `data "terraform_remote_state"` block in those files, by its name.
Result<std::map<std::string, hcl::Attributes>> remote_state_blocks(const Path& folder);

// Whether tofu has been told how to encrypt.
Result<bool> has_encryption(const Path& folder, const Environment& environment);

// Whether a file at or below `root` names `folder` as the source of a module or of a Terragrunt unit.
bool is_called_as_module(const Path& folder, const Path& root);

// `.terraform`, or TF_DATA_DIR.
Path data_directory(const Path& folder, const Environment& environment);
// The backend that `init` last set up.
std::optional<Backend> initialised_backend(const Path& folder, const Environment& environment);
// The `backend` member of the file in which `init` has recorded that, in the data folder `data`; null if there is none.
Message backend_record(const Path& data);
// Makes `ours`, which is two levels below the data folder `real`, a data folder with the same modules and providers.
// The engine takes it to be initialised for the configuration's backend block, and yet uses a backend of `type` with
// `settings`.
Result<> mirror_data_folder(const Path& real, const Path& ours, std::string_view type, const Message& settings);
// TF_WORKSPACE, or else what `select_workspace` recorded.
std::string selected_workspace(const Path& folder, const Environment& environment);
Result<> select_workspace(const Path& folder, const Environment& environment, std::string_view workspace);

// `configured` if there is one; else the engine that initialised `folder`, else tofu, else terraform.
Result<Path> find_engine(const std::optional<std::string>& configured, const Path& folder,
                         const Environment& environment);

}  // namespace tfkeep::engine
