#include "server/users/users.h"

#include <algorithm>
#include <format>
#include <map>

#include "base/text.h"
#include "tfstate/inventory.h"

namespace tfkeep::server {
namespace {

Result<std::string> subject_named(std::string_view name) {
  tfkeep::take(name, "user:");
  std::string subject = std::format("user:{}", name);
  TRY(check_subject(subject));
  return subject;
}

// As the user would be with all that any of their tokens has, revoked or not.
Identity widest_identity(const std::string& user, const std::vector<Token>& tokens, const Organization& organization) {
  Member widest{.memberships = {{organization.name, user}}};
  for (const Token& token : tokens) {
    if (is_same_subject(token.identity.name, user))
      widest.memberships.append_range(token.identity.member().memberships);
  }
  return {.name = user, .kind = widest};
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

Result<std::vector<tfstate::SecretLocation>> secrets_in_state(Workspaces& workspaces, const Caller& caller,
                                                              const Workspace& workspace) {
  const WorkspaceAccess access{caller, workspace, Role::kRead};
  GuardedState state = TRY(workspaces.state_for(access));
  const std::optional<state::Version> current = TRY(state.head()).current;
  if (!current) return {};
  return tfstate::list_secrets(TRY(state.read(*current, "secrets")).bytes);
}

}  // namespace

bool Users::is_active_in(Requester by, const Token& token) {
  return token.seen_from(by.organization.name).status(clock_.now()) == "active";
}

Result<> Users::add_secrets(Requester by, const Workspace& workspace, Role role, std::vector<ReadableSecret>& secrets) {
  const SharedMasker masker = TRY(variables_.masker(workspace));
  // Whoever may plan can run code that reads these.
  for (const auto& [one, set, is_overridden] : TRY(variables_.given_to(workspace))) {
    if (!one.sensitive || role < Role::kPlan) continue;
    secrets.push_back(
        {workspace.name, "variable", set ? std::format("{}, of the set {}", one.key, set->name) : one.key});
  }
  for (const tfstate::SecretLocation& one : TRY(secrets_in_state(workspaces_, by.caller, workspace))) {
    const bool is_output = one.address.starts_with("output.");
    if (!is_output && role < Role::kRead) continue;
    secrets.push_back({workspace.name, is_output ? "output" : "state",
                       masker->mask(one.path.empty() ? one.address : one.address + ' ' + one.path)});
  }
  return {};
}

Result<std::vector<UnfinishedRun>> Users::unfinished_runs(Requester by, const std::string& user) {
  std::vector<UnfinishedRun> found;
  for (const std::string& key : TRY(run_store_.busy())) {
    const std::optional<Workspace> workspace = TRY(catalog_.find_by_key(key));
    if (!workspace || workspace->organization != by.organization.name) continue;
    for (const Run& run : TRY(run_store_.get(key)).runs) {
      const bool is_theirs = is_same_subject(run.creator, user) || is_same_subject(run.confirmer, user) ||
                             is_same_subject(run.approver, user);
      if (is_theirs && !run.is_over()) found.push_back({run.id, workspace->name, run.status == Status::kApplying});
    }
  }
  return found;
}

Result<> Users::cancel_run(Requester by, const UnfinishedRun& run) {
  const std::optional<Workspace> workspace = TRY(catalog_.find_by_key(workspace_key_in(run.id)));
  if (!workspace) return {};
  const Result<> canceled =
      runs_.cancel({by.caller, *workspace, Role::kAdmin}, run.id, RunActions::Urgency::kInterrupt);
  return failed_with(canceled, Code::kConflict) ? Result<>{} : canceled;  // It has ended meanwhile.
}

Result<std::vector<UserSummary>> Users::list(Requester by) {
  const Organization& organization = by.organization;
  std::map<std::string, UserSummary> users;
  const auto user = [&](const std::string& name) -> UserSummary& {
    return users.try_emplace(name.contains('@') ? to_lower(name) : name, name).first->second;
  };
  for (const Token& token : TRY(tokens_.list())) {
    if (!token.identity.name.starts_with("user:") || !counts_in(token, organization)) continue;
    UserSummary& summary = user(token.identity.name);
    summary.tokens += is_active_in(by, token) ? 1 : 0;
    summary.oidc = summary.oidc || token.organization.empty();
    for (const Grant& grant : organization.grants) {
      const bool is_shared = grant.subject.starts_with("group:") || grant.subject.starts_with("team:");
      if (is_shared && holds(token.identity, organization, grant)) summary.groups.insert(grant.subject);
    }
  }
  for (const Grant& grant : organization.grants) {
    if (grant.subject.starts_with("user:")) ++user(grant.subject).grants;
  }
  for (const Team& team : organization.teams) {
    for (const std::string& member : team.members) {
      if (member.starts_with("user:")) user(member).groups.insert(team.subject());
    }
  }
  for (const std::string& name : organization.invited) user(name);
  for (const std::string& name : organization.removed) user(name).removed = true;
  return users | std::views::values | std::ranges::to<std::vector>();
}

Result<UserAccess> Users::access_of(Requester by, std::string_view name) {
  const Organization& organization = by.organization;
  UserAccess access{.name = TRY(subject_named(name))};
  std::vector<Token> tokens = TRY(tokens_.list());
  std::erase_if(tokens, [&](const Token& token) { return !counts_in(token, organization); });

  const Identity widest = widest_identity(access.name, tokens, organization);
  access.grants = grants_held_by(widest, organization);
  for (const Token& token : tokens) {
    if (!is_active_in(by, token)) continue;
    if (is_same_subject(token.identity.name, access.name)) {
      access.tokens.push_back(token.seen_from(organization.name));
    } else if (token.creator.empty() && !token.organization.empty() && !token.identity.name.starts_with("ci:")) {
      ++access.tokens_of_unknown_origin;
    }
  }
  access.created = made_by(access.name, std::move(tokens), organization.name);
  std::erase_if(access.created, [&](const Token& token) { return !is_active_in(by, token); });

  const Rights rights(widest, organization);
  for (const Catalog::Listing all = TRY(catalog_.list(organization.name)); const auto& workspace : *all) {
    const Role role = rights.in(workspace->place());
    // A workspace that cannot be examined must not keep anyone from being removed.
    if (role != Role::kNone && !add_secrets(by, *workspace, role, access.secrets)) {
      access.secrets.push_back({workspace->name, "state", "(all of it, which could not be examined)"});
    }
  }
  access.runs = TRY(unfinished_runs(by, access.name));
  return access;
}

// The tokens go first, because one with no grant left is no longer seen to count here.
Result<UserAccess> Users::remove(Requester by, std::string_view name) {
  UserAccess access = TRY(access_of(by, name));
  for (const Token& seen : access.tokens) {
    const std::optional<Token> token = TRY(tokens_.find(seen.id));
    if (token) TRY(token_access_.revoke_in(by, *token, by.organization.name));
  }
  access.runs = TRY(unfinished_runs(by, access.name));  // They can start no more now.
  for (const UnfinishedRun& run : access.runs) {
    if (!run.is_applying) TRY(cancel_run(by, run));
  }
  TRY(organizations_.remove_user(by.caller, by.organization.name, access.name));
  return access;
}

Result<> Users::readmit(Requester by, std::string_view name) {
  return organizations_.readmit_user(by.caller, by.organization.name, TRY(subject_named(name)));
}

}  // namespace tfkeep::server
