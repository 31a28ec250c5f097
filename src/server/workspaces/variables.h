#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "protocol/api/jobs.h"
#include "secrets/masker.h"
#include "server/auth/organizations.h"
#include "server/storage/encrypted_lists.h"
#include "server/workspaces/former_secrets.h"
#include "server/workspaces/variable_set.h"
#include "server/workspaces/workspace_access.h"

namespace tfkeep::server {

struct Variable {
  std::string id;
  std::string key;
  std::string value;
  std::string description;
  std::string category = "terraform";  // Or "env".
  bool hcl = false;
  bool sensitive = false;   // Its value is never shown again, and it stays so.
  std::string revision;     // Differs after every change.
  bool is_missing = false;  // An import could not read its value. No run that would get it starts until it has one.

  api::Variable for_job() const { return {.key = key, .value = value, .hcl = hcl, .sensitive = sensitive}; }
};
TFKEEP_FIELDS(Variable, id, key, value, description, category, hcl, sensitive, revision, is_missing)

// A variable that reaches a workspace.
struct GivenVariable {
  Variable variable;
  std::optional<VariableSet> set;  // None if it is the workspace's own.
  bool is_overridden = false;

  // In words: "the workspace", or "the variable set aws".
  std::string source() const;
};

// Whose variables are meant, and who is changing them.
struct VariableOwner {
  // NOLINTBEGIN(google-explicit-constructor)
  VariableOwner(Workspace its_workspace) : workspace(std::move(its_workspace)) {}
  VariableOwner(const WorkspaceAccess& access) : caller(access.caller), workspace(access.workspace) {}
  // NOLINTEND(google-explicit-constructor)
  VariableOwner(Caller who, VariableSet its_set) : caller(std::move(who)), set(std::move(its_set)) {}

  Caller caller;
  Workspace workspace;  // Unless there is a set.
  std::optional<VariableSet> set;
};

using SharedMasker = std::shared_ptr<const secrets::Masker>;

// The variables of workspaces and of sets. Those of each are encrypted together in one record. Checks no permission.
// Safe to call from any thread.
class Variables {
 public:
  // Called after a change that may leave a secret in the workspace's stored view.
  using OnSecret = std::function<void(const Workspace&)>;

  Variables(Documents& documents, EncryptedLists& lists, Organizations& organizations, Catalog& catalog,
            FormerSecrets& former, Audit& audit, OnSecret on_secret)
      : documents_(documents),
        lists_(lists),
        organizations_(organizations),
        catalog_(catalog),
        former_(former),
        audit_(audit),
        on_secret_(std::move(on_secret)) {}

  // With every value.
  Result<std::vector<Variable>> list(const VariableOwner& owner);
  Result<Variable> get(const VariableOwner& owner, const std::string& id);
  // Its own and those of its sets, in order of precedence.
  Result<std::vector<GivenVariable>> given_to(const Workspace& workspace);
  // Differs after every change of those. Empty if the workspace has never had any.
  Result<std::string> revision(const Workspace& workspace);

  // Finds the value of each sensitive variable that the workspace gets or once got, wherever it has got to.
  Result<SharedMasker> masker(const Workspace& workspace);
  // For a set, it finds the set's own present ones.
  Result<SharedMasker> masker(const VariableOwner& owner);
  // If there are any former values, the parts of the state that `read` gives which are masked. They tell a job that has
  // that state nothing new.
  Result<std::vector<api::Variable>> former_values_in(const Workspace& workspace,
                                                      const std::function<Result<std::string>()>& read);

  // Creates one if `id` is empty. What `attributes` lacks stays as it is. With `seen`, kConflict unless that is still
  // its revision.
  Result<Variable> set(const VariableOwner& owner, const std::string& id, const Message& attributes,
                       const std::optional<std::string>& seen = {});
  Result<> remove(const VariableOwner& owner, const std::string& id);
  Result<> remove_all(const Workspace& workspace);
  // Keeps the secrets that it gets from sets masked. Comes before a move to another project, or anything else that may
  // cost it a set.
  Result<> remember_secrets_of_sets(const Workspace& workspace);

  // In order of name.
  Result<std::vector<VariableSet>> sets_in(const std::string& organization);
  // In order of precedence.
  Result<std::vector<VariableSet>> sets_of(const Workspace& workspace);
  // Creates one if `id` is empty. `edit` is called again after a lost race.
  Result<VariableSet> save_set(const Caller& caller, const Organization& organization, const std::string& id,
                               const std::function<Result<>(VariableSet&)>& edit);
  Result<> remove_set(const Caller& caller, const VariableSet& set);

 private:
  struct Secrets {
    Message documents;  // Of the variables and the stamp, by their keys. Every change gives one other bytes.
    FormerSecrets::Values former;
    secrets::Masker masker;
  };

  static std::string key_of(const VariableOwner& owner) {
    return "variables/" + (owner.set ? owner.set->id : owner.workspace.key);
  }
  static std::string stamp_of(const Workspace& workspace) { return "former-stamps/" + workspace.key; }
  Result<Message> documents_of(const Workspace& workspace);
  Result<std::shared_ptr<const Secrets>> secrets_of(const Workspace& workspace);
  Result<std::vector<Workspace>> workspaces_of(const VariableOwner& owner);
  Result<> remember(const Variable& variable, const Workspace& workspace);
  Result<> remember_secrets(const VariableOwner& owner, const std::vector<Workspace>& workspaces);
  Result<> change(const VariableOwner& owner, const std::function<Result<>(std::vector<Variable>&)>& edit);
  void audit(const VariableOwner& owner, std::string action, const Variable& variable);

  Documents& documents_;
  EncryptedLists& lists_;
  Organizations& organizations_;
  Catalog& catalog_;
  FormerSecrets& former_;
  Audit& audit_;
  OnSecret on_secret_;

  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const Secrets>> cached_;  // By the workspace's key. Guarded by mutex_.
};

}  // namespace tfkeep::server
