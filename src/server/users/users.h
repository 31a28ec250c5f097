#pragma once

#include <set>
#include <string>
#include <vector>

#include "server/web/call.h"

// The users of the call's organization, for its admins. A user is whoever a `user:NAME` stands for: a person who signs
// in through OIDC, or the bearer of a token of that name. The server knows their groups only from their tokens.
namespace tfkeep::server {

struct UserSummary {
  std::string name;
  std::set<std::string> groups;  // Those that have a grant here.
  std::size_t grants = 0;        // Their own.
  std::size_t tokens = 0;        // The active ones.
  bool oidc = false;
  bool removed = false;
};
TFKEEP_FIELDS(UserSummary, name, groups, grants, tokens, oidc, removed)

// In order of name.
Result<std::vector<UserSummary>> list_users(const Call& call);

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

// `name` may lack its "user:". Reads the current state of every workspace in which the user has a role.
Result<UserAccess> access_of_user(const Call& call, std::string_view name);
// Also cancels their runs that are not yet applying. Gives what they had. May be repeated.
Result<UserAccess> remove_user(const Call& call, std::string_view name);
Result<> readmit_user(const Call& call, std::string_view name);

}  // namespace tfkeep::server
