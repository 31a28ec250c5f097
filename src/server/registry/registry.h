#pragma once

#include <functional>
#include <string>
#include <vector>

#include "server/auth/audit.h"
#include "server/registry/module_contents.h"
#include "server/storage/artifacts.h"

namespace tfkeep::server {

// Names are the same in any letter case, as they are to the engines.
struct ModuleName {
  std::string organization;
  std::string name;
  std::string provider;
};

struct ModuleVersion {
  std::string name;  // 1.2.3
  std::string digest;
  std::string folder;  // Of its artifacts. Empty once it is deleted, which does not free its name for other contents.
  Time created;
  std::string publisher;
};
TFKEEP_FIELDS(ModuleVersion, name, digest, folder, created, publisher)

struct Module {
  std::string organization;
  std::string name;
  std::string provider;
  Time created;                         // Zero once it is deleted.
  std::vector<ModuleVersion> versions;  // The highest first.

  ModuleName full_name() const { return {organization, name, provider}; }
  std::vector<ModuleVersion> live_versions() const;
  // kNotFound unless it is among those.
  Result<ModuleVersion> version(std::string_view wanted) const;
};
TFKEEP_FIELDS(Module, organization, name, provider, created, versions)

// A semantic version, without the `v` that a git tag may have.
Result<std::string> canonical_version(std::string_view text);

// Modules, whose files are encrypted. A version never changes. Checks no permission. Safe to call from any thread.
class Registry {
 public:
  static constexpr std::size_t kMostVersions = 1000;

  Registry(Documents& documents, Artifacts& artifacts, Audit& audit, Clock& clock)
      : documents_(documents), artifacts_(artifacts), audit_(audit), clock_(clock) {}

  // In order of name.
  Result<std::vector<Module>> list(const std::string& organization);
  // kNotFound if there is none.
  Result<Module> get(const ModuleName& name);
  // One with no version yet. kInvalid if it exists.
  Result<Module> create(const Caller& caller, const ModuleName& name);

  // Creates the module if need be. Answers false if the version is there with the same files, and is kConflict if it is
  // or was there with others.
  Result<bool> publish(const Caller& caller, const ModuleName& name, std::string_view version,
                       std::string_view archive);
  // The whole module, if `version` is empty.
  Result<> remove(const Caller& caller, const ModuleName& name, const std::string& version);

  Result<std::string> archive_in(const std::string& folder);
  Result<ModuleContents> contents_of(const ModuleVersion& version);

  // Removes the files of each publication that was cut short, and of each removal that was.
  Result<> sweep();

 private:
  Result<Module> change(const ModuleName& name, const std::function<Result<>(Module&)>& edit);

  Documents& documents_;
  Artifacts& artifacts_;
  Audit& audit_;
  Clock& clock_;
};

}  // namespace tfkeep::server
