#pragma once

#include <set>
#include <string>
#include <vector>

#include "server/runs/run_actions.h"
#include "server/users/token_access.h"
#include "server/workspaces/guarded_state.h"

namespace tfkeep::server {

struct UserSummary {
  std::string name;
  std::set<std::string> groups;  // Those that have a grant here, and their teams.
  std::size_t grants = 0;        // Their own.
  std::size_t tokens = 0;        // The active ones.
  bool oidc = false;
  bool removed = false;
};
TFKEEP_FIELDS(UserSummary, name, groups, grants, tokens, oidc, removed)

// Where a secret is. No member holds its value.
struct ReadableSecret {
  std::string workspace;
  std::string kind;  // "state", "output" or "variable".
  std::string name;
};
TFKEEP_FIELDS(ReadableSecret, workspace, kind, name)

// A run that a user has started or agreed to, and that is not over.
struct UnfinishedRun {
  std::string id;
  std::string workspace;
  bool is_applying = false;  // Such a run is left to finish, because stopping it halfway would do more harm.
};
TFKEEP_FIELDS(UnfinishedRun, id, workspace, is_applying)

// What a user has, and what they would take with them.
struct UserAccess {
  std::string name;
  std::vector<Grant> grants;   // Their own and their groups'.
  std::vector<Token> tokens;   // The active ones.
  std::vector<Token> created;  // Active tokens of other names that they have made, or that such a token has.
  std::size_t tokens_of_unknown_origin = 0;
  std::vector<ReadableSecret> secrets;
  std::vector<UnfinishedRun> runs;
};

// The users of the request's organization, for its admins. A user is whoever a `user:NAME` stands for: a person who
// signs in through OIDC, or the bearer of a token of that name. The server knows their groups only from their tokens.
// A `name` may lack its "user:".
class Users {
 public:
  Users(Organizations& organizations, Tokens& tokens, TokenAccess& token_access, Catalog& catalog,
        Workspaces& workspaces, Variables& variables, RunStore& run_store, RunActions& runs, Clock& clock)
      : organizations_(organizations),
        tokens_(tokens),
        token_access_(token_access),
        catalog_(catalog),
        workspaces_(workspaces),
        variables_(variables),
        run_store_(run_store),
        runs_(runs),
        clock_(clock) {}

  // In order of name.
  Result<std::vector<UserSummary>> list(Requester by);
  // Reads the current state of every workspace in which the user has a role.
  Result<UserAccess> access_of(Requester by, std::string_view name);
  // Also cancels their runs that are not yet applying. Gives what they had. May be repeated.
  Result<UserAccess> remove(Requester by, std::string_view name);
  Result<> readmit(Requester by, std::string_view name);

 private:
  bool is_active_in(Requester by, const Token& token);
  Result<> add_secrets(Requester by, const Workspace& workspace, Role role, std::vector<ReadableSecret>& secrets);
  Result<std::vector<UnfinishedRun>> unfinished_runs(Requester by, const std::string& user);
  Result<> cancel_run(Requester by, const UnfinishedRun& run);

  Organizations& organizations_;
  Tokens& tokens_;
  TokenAccess& token_access_;
  Catalog& catalog_;
  Workspaces& workspaces_;
  Variables& variables_;
  RunStore& run_store_;
  RunActions& runs_;
  Clock& clock_;
};

}  // namespace tfkeep::server
