#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/result.h"
#include "os/files.h"

namespace tfkeep::wrapper {

inline constexpr std::string_view kBackendFileName = "zz_tfkeep_override.tf";

// Where a folder is, in terms that hold in every clone where that is possible.
struct FolderId {
  static constexpr std::string_view kGit = "git";
  static constexpr std::string_view kSettings = "tfkeep.toml";
  static constexpr std::string_view kRoot = "root";

  std::string base;  // One of those three, which `path` starts from.
  std::string path;

  // `settings_root` is the folder of tfkeep.toml.
  static FolderId of(const Path& folder, const std::optional<Path>& settings_root);

  bool operator==(const FolderId&) const = default;
};

// Stands for the settings that chose a state in the backend which tfkeep has replaced. Each member is a digest.
struct BackendId {
  std::string all;
  std::string in_block;
  std::string given;  // Those from -backend-config.

  auto operator<=>(const BackendId&) const = default;
};

// The one file of ours in a project. To the engine it selects the http backend; its comments say which states are the
// folder's.
struct BackendFile {
  FolderId folder;
  std::string store_id;                             // Names the default store. Empty with a configured one.
  std::string replaces;                             // The type of the backend that the configuration still declares.
  std::map<std::string, std::string> fingerprints;  // By state name.
  std::set<std::pair<std::string, BackendId>> backends;  // The name of a state, and settings that choose it.
  std::string repository;  // The first commit of the repository that the folder is in, if it is known.

  static Result<BackendFile> parse(std::string_view text);
  std::string to_text() const;
  // Of its states, for a message.
  std::string names() const;

  bool operator==(const BackendFile&) const = default;
};

Result<std::optional<BackendFile>> read_backend_file(const Path& file);

}  // namespace tfkeep::wrapper
