#include "server/users/users.h"

#include <algorithm>
#include <format>
#include <map>

#include "server/users/token_access.h"
#include "tfstate/inventory.h"

namespace tfkeep::server {
namespace {

Result<std::string> subject_named(std::string_view name) {
  take(name, "user:");
  std::string subject = std::format("user:{}", name);
  TRY(check_subject(subject));
  return subject;
}

bool is_active_in(const Call& call, const Token& token) {
  return token.seen_from(call.organization.name).status(call.services.clock.now()) == "active";
}

// As the user would be with all that any of their tokens has, revoked or not.
Identity widest_identity(const std::string& user, const std::vector<Token>& tokens, const Organization& organization) {
  Identity widest{.name = user, .memberships = {{organization.name, user}}};
  for (const Token& token : tokens) {
    if (is_same_subject(token.identity.name, user)) widest.memberships.append_range(token.identity.memberships);
  }
  return widest;
}

// Oldest first, a token comes after the one that made it.
std::vector<Token> made_by(const std::string& user, std::vector<Token> tokens, const std::string& organization) {
  std::ranges::stable_sort(tokens, {}, &Token::created);
  std::set<std::string> ids;
  std::vector<Token> made;
  for (Token& token : tokens) {
    const bool is_theirs = is_same_subject(token.creator, user) || ids.contains(token.created_with);
    if (!is_theirs || token.organization != organization || is_same_subject(token.identity.name, user)) continue;
    ids.insert(token.id);
    made.push_back(std::move(token));
  }
  return made;
}

Result<std::vector<tfstate::SecretLocation>> secrets_in_state(const Call& call, const Workspace& workspace) {
  const WorkspaceAccess access{call.caller, workspace, Role::kRead};
  GuardedState state = TRY(call.services.state_of(access));
  const std::optional<state::Version> current = TRY(state.head()).current;
  if (!current) return {};
  return tfstate::list_secrets(TRY(state.read(*current, "secrets")).bytes);
}

Result<> add_secrets(const Call& call, const Workspace& workspace, Role role, std::vector<ReadableSecret>& secrets) {
  const SharedMasker masker = TRY(call.services.variables.masker(workspace));
  // Whoever may plan can run code that reads these.
  for (const Variable& one : TRY(call.services.variables.list(workspace))) {
    if (one.sensitive && role >= Role::kPlan) secrets.push_back({workspace.name, "variable", one.key});
  }
  for (const tfstate::SecretLocation& one : TRY(secrets_in_state(call, workspace))) {
    const bool is_output = one.address.starts_with("output.");
    if (!is_output && role < Role::kRead) continue;
    secrets.push_back({workspace.name, is_output ? "output" : "state",
                       masker->mask(one.path.empty() ? one.address : one.address + ' ' + one.path)});
  }
  return {};
}

Result<std::vector<UnfinishedRun>> unfinished_runs(const Call& call, const std::string& user) {
  std::vector<UnfinishedRun> found;
  for (const std::string& key : TRY(call.services.run_store.busy())) {
    const std::optional<Workspace> workspace = TRY(call.services.catalog.find_by_key(key));
    if (!workspace || workspace->organization != call.organization.name) continue;
    for (const Run& run : TRY(call.services.run_store.get(key)).runs) {
      const bool is_theirs = is_same_subject(run.creator, user) || is_same_subject(run.confirmer, user) ||
                             is_same_subject(run.approver, user);
      if (is_theirs && !run.is_over()) found.push_back({run.id, workspace->name, run.status == Status::kApplying});
    }
  }
  return found;
}

Result<> cancel_run(const Call& call, const UnfinishedRun& run) {
  const std::optional<Workspace> workspace = TRY(call.services.catalog.find_by_key(workspace_key_in(run.id)));
  if (!workspace) return {};
  const Result<> canceled = call.services.runs.cancel({call.caller, *workspace, Role::kAdmin}, run.id, /*force=*/false);
  return failed_with(canceled, Code::kConflict) ? Result<>{} : canceled;  // It has ended meanwhile.
}

}  // namespace

Result<std::vector<UserSummary>> list_users(const Call& call) {
  const Organization& organization = call.organization;
  std::map<std::string, UserSummary> users;
  const auto user = [&](const std::string& name) -> UserSummary& {
    return users.try_emplace(name.contains('@') ? to_lower(name) : name, name).first->second;
  };
  for (const Token& token : TRY(call.services.tokens.list())) {
    if (!token.identity.name.starts_with("user:") || !counts_in(token, organization)) continue;
    UserSummary& summary = user(token.identity.name);
    summary.tokens += is_active_in(call, token) ? 1 : 0;
    summary.oidc = summary.oidc || token.organization.empty();
    for (const Grant& grant : organization.grants) {
      if (grant.subject.starts_with("group:") && holds(token.identity, organization, grant))
        summary.groups.insert(grant.subject);
    }
  }
  for (const Grant& grant : organization.grants) {
    if (grant.subject.starts_with("user:")) ++user(grant.subject).grants;
  }
  for (const std::string& name : organization.removed) user(name).removed = true;
  return users | std::views::values | std::ranges::to<std::vector>();
}

Result<UserAccess> access_of_user(const Call& call, std::string_view name) {
  const Organization& organization = call.organization;
  UserAccess access{.name = TRY(subject_named(name))};
  std::vector<Token> tokens = TRY(call.services.tokens.list());
  std::erase_if(tokens, [&](const Token& token) { return !counts_in(token, organization); });

  const Identity widest = widest_identity(access.name, tokens, organization);
  std::ranges::copy_if(organization.grants, std::back_inserter(access.grants),
                       [&](const Grant& grant) { return holds(widest, organization, grant); });
  for (const Token& token : tokens) {
    if (!is_active_in(call, token)) continue;
    if (is_same_subject(token.identity.name, access.name)) {
      access.tokens.push_back(token.seen_from(organization.name));
    } else if (token.creator.empty() && !token.organization.empty() && !token.identity.name.starts_with("ci:")) {
      ++access.tokens_of_unknown_origin;
    }
  }
  access.created = made_by(access.name, std::move(tokens), organization.name);
  std::erase_if(access.created, [&](const Token& token) { return !is_active_in(call, token); });

  const Rights rights(widest, organization);
  for (const Catalog::Listing all = TRY(call.services.catalog.list(organization.name)); const auto& workspace : *all) {
    const Role role = rights.in(workspace->name);
    // A workspace that cannot be examined must not keep anyone from being removed.
    if (role != Role::kNone && !add_secrets(call, *workspace, role, access.secrets)) {
      access.secrets.push_back({workspace->name, "state", "(all of it, which could not be examined)"});
    }
  }
  access.runs = TRY(unfinished_runs(call, access.name));
  return access;
}

// The tokens go first, because one with no grant left is no longer seen to count here.
Result<UserAccess> remove_user(const Call& call, std::string_view name) {
  UserAccess access = TRY(access_of_user(call, name));
  for (const Token& seen : access.tokens) {
    const std::optional<Token> token = TRY(call.services.tokens.find(seen.id));
    if (token) TRY(revoke_in_organization(call, *token, call.organization.name));
  }
  access.runs = TRY(unfinished_runs(call, access.name));  // They can start no more now.
  for (const UnfinishedRun& run : access.runs) {
    if (!run.is_applying) TRY(cancel_run(call, run));
  }
  TRY(call.services.organizations.remove_user(call.caller, call.organization.name, access.name));
  return access;
}

Result<> readmit_user(const Call& call, std::string_view name) {
  return call.services.organizations.readmit_user(call.caller, call.organization.name, TRY(subject_named(name)));
}

}  // namespace tfkeep::server
