#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/backend_location.h"
#include "engine/folder.h"
#include "wrapper/project/backend_file.h"

// The backend file overrides the configuration's backend, but people go on choosing states as they did before: with
// -backend-config, with variables, or by editing the block. These follow such a choice to the matching tfkeep state.
namespace tfkeep::wrapper {

// The backend that the engine would use without the backend file. An empty `backend "http" {}` counts only with an
// address.
Result<std::optional<engine::Backend>> declared_backend(const Path& working_directory, const Environment& environment,
                                                        bool has_backend_config);

// What a command says about the backend.
struct BackendOptions {
  std::vector<std::string> config;  // Its -backend-config options. With none, those of the last `init` still hold.
  bool reconfigures = false;        // Then they do not.
  bool asks_old_backend = false;    // Then only an `init` of that backend counts, and not one of ours.
};

// Where the engine alone would look for the state.
struct BackendChoice {
  std::string type;          // Empty if there is no backend to follow.
  std::optional<Path> file;  // Of the block. None if it has been removed since the migration.
  engine::Location in_block;
  engine::Location from_init;
  engine::Location from_variables;
  std::string label;  // The stem of the last -backend-config file, for naming a state.

  struct Place {
    Path working_directory;
    Path folder;
    const Environment& environment;
  };
  // `replaced` is the type of backend that the backend file has replaced, if any.
  static Result<BackendChoice> read(const Place& place, const std::string& replaced, const BackendOptions& options);
  // Keeps `from_init` in the engine's data folder, for the commands that follow an `init`.
  Result<> save(const Place& place) const;

  bool has_given() const { return !from_init.empty() || !from_variables.empty(); }
  bool says_nothing() const { return !file && !has_given(); }
  // The name of a setting that only the engine can work out, if there is one.
  std::optional<std::string> computed_setting() const;
  BackendId id() const;
};

struct Chosen {
  enum class Kind : std::uint8_t {
    kNoneInParticular,  // The settings leave it to TFKEEP_NAME, or to there being only one.
    kState,
    kAnother,  // A state that the backend file does not know.
  };
  Kind kind = Kind::kNoneInParticular;
  std::string name;
};
// `named` is TFKEEP_NAME. kInvalid if the two contradict each other, or if the settings could mean several states.
Result<Chosen> choose_state(const BackendFile& backend_file, const BackendChoice& choice,
                            const std::optional<std::string>& named);

// Whether the backend file says which settings choose this state. One from an earlier release does not.
bool has_backend_id(const BackendFile& backend_file, const std::string& state_name);
// Whether some state was migrated with this block.
bool has_known_block(const BackendFile& backend_file, const BackendChoice& choice);
// Whether the block is a known one, and what completes it has not been given, as in a fresh clone.
bool awaits_init(const BackendFile& backend_file, const BackendChoice& choice);
// The states that exactly these settings choose.
std::vector<std::string> states_matching(const BackendFile& backend_file, const BackendChoice& choice);

}  // namespace tfkeep::wrapper
