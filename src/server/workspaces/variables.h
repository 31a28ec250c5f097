#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "protocol/api/jobs.h"
#include "secrets/masker.h"
#include "server/storage/encrypted_lists.h"
#include "server/workspaces/former_secrets.h"
#include "server/workspaces/workspace_access.h"

namespace tfkeep::server {

struct Variable {
  std::string id;
  std::string key;
  std::string value;
  std::string description;
  std::string category = "terraform";  // Or "env".
  bool hcl = false;
  bool sensitive = false;  // Its value is never shown again, and it stays so.
  std::string revision;    // Differs after every change.

  api::Variable for_job() const { return {.key = key, .value = value, .hcl = hcl, .sensitive = sensitive}; }
};
TFKEEP_FIELDS(Variable, id, key, value, description, category, hcl, sensitive, revision)

using SharedMasker = std::shared_ptr<const secrets::Masker>;

// A workspace's variables are encrypted together in one record. Safe to call from any thread.
class Variables {
 public:
  // Called after a change that may leave a secret in the workspace's stored view.
  using OnSecret = std::function<void(const Workspace&)>;
  Variables(Documents& documents, EncryptedLists& lists, FormerSecrets& former, Audit& audit, OnSecret on_secret)
      : documents_(documents), lists_(lists), former_(former), audit_(audit), on_secret_(std::move(on_secret)) {}

  // With every value.
  Result<std::vector<Variable>> list(const Workspace& workspace);
  Result<Variable> get(const Workspace& workspace, const std::string& id);
  // Differs after every change of them. Empty if the workspace has never had any.
  Result<std::string> revision(const Workspace& workspace);

  // Finds the value of each sensitive variable that the workspace has or once had, wherever it has got to.
  Result<SharedMasker> masker(const Workspace& workspace);
  // If there are any former values, the parts of the state that `read` gives which are masked. They tell a job that has
  // that state nothing new.
  Result<std::vector<api::Variable>> former_values_in(const Workspace& workspace,
                                                      const std::function<Result<std::string>()>& read);

  // Creates one if `id` is empty. What `attributes` lacks stays as it is. With `seen`, kConflict unless that is still
  // its revision.
  Result<Variable> set(const WorkspaceAccess& access, const std::string& id, const Message& attributes,
                       const std::optional<std::string>& seen = {});
  Result<> remove(const WorkspaceAccess& access, const std::string& id);
  Result<> remove_all(const Workspace& workspace);

 private:
  static constexpr std::string_view kFolder = "variables/";

  struct Secrets {
    Message document;  // Of the variables. Every change of them gives it other bytes.
    FormerSecrets::Values former;
    secrets::Masker masker;
  };

  static std::string key_of(const Workspace& workspace) { return std::string(kFolder) + workspace.key; }
  Result<std::shared_ptr<const Secrets>> secrets_of(const Workspace& workspace);
  Result<> change(const Workspace& workspace, const std::function<Result<>(std::vector<Variable>&)>& edit);

  Documents& documents_;
  EncryptedLists& lists_;
  FormerSecrets& former_;
  Audit& audit_;
  OnSecret on_secret_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const Secrets>> cached_;  // By the workspace's key. Guarded by mutex_.
};

}  // namespace tfkeep::server
