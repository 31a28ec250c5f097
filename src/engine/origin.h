#pragma once

#include <map>
#include <string>
#include <vector>

#include "json/fields.h"
#include "os/environment.h"
#include "os/files.h"

namespace tfkeep::engine {

// Where a version of a state came from: what the state itself does not say. It is the writer's own word, and whatever
// the writer could not find out is empty.
struct Origin {
  struct Module {
    std::string address;
    std::string source;  // Without any credentials.
    std::string version;
  };
  // A block of the root module that reads another stack's outputs.
  struct Reader {
    std::string address;               // Of a data source, or "dependency.NAME" in a Terragrunt unit.
    std::string folder;                // A dependency's `config_path`.
    std::vector<std::string> outputs;  // Those that the configuration names. "*" if it takes them all.
  };

  std::string actor;  // The person, or whoever set off the CI job.
  std::string commit;
  std::string tree;  // "clean", or "dirty" if the checkout differed from that commit.
  std::string job_url;
  std::map<std::string, std::string> providers;  // Versions, by source.
  std::vector<Module> modules;
  std::vector<Reader> readers;

  bool is_empty() const;
  // Takes from `other` what this lacks.
  void complete_with(const Origin& other);
};
TFKEEP_FIELDS(Origin::Module, address, source, version)
TFKEEP_FIELDS(Origin::Reader, address, folder, outputs)
TFKEEP_FIELDS(Origin, actor, commit, tree, job_url, providers, modules, readers)

inline constexpr std::size_t kMaxOriginSize = std::size_t{1} << 20;  // As JSON.

// The providers, modules and readers of the configuration in `folder`, which has been initialised.
Origin origin_in(const Path& folder, const Environment& environment);

// The `dependency` blocks of a Terragrunt unit.
std::vector<Origin::Reader> dependencies_of_unit(const Path& folder);

// `url` without any user and password.
std::string without_user(std::string url);

}  // namespace tfkeep::engine
