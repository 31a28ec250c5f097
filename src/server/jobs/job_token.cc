#include "server/jobs/job_token.h"

namespace tfkeep::server {

// It has to outlast any outage, because it also vouches for a state that comes late.
std::string JobToken::sign(const SignedTokens& signed_tokens, std::string_view prefix) const {
  return std::string(prefix) + signed_tokens.issue(prefix, *this, std::chrono::days(3650));
}

Result<JobToken> JobToken::open(const SignedTokens& signed_tokens, std::string_view prefix, std::string_view token) {
  const Result<Message> claims = signed_tokens.open(prefix, token.substr(std::min(prefix.size(), token.size())));
  if (!claims || !token.starts_with(prefix)) return fail(Code::kUnidentified, "this needs the token of a job");
  return claims->get<JobToken>();
}

Caller JobToken::caller(const Workspace& workspace, std::string address) const {
  const Member member{.memberships = {{workspace.organization, "workspace:" + workspace.name}},
                      .workspace = workspace.place()};
  return {.identity = {.name = run, .kind = member},
          .token_id = attempt,
          .address = std::move(address),
          .authors = {.run = run, .started_by = started_by, .approved_by = approved_by}};
}

}  // namespace tfkeep::server
