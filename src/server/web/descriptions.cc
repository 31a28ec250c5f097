#include "server/web/descriptions.h"

#include "server/runs/authors.h"

namespace tfkeep::server {

Message describe(const state::Version& version, const RunAuthors& authors) {
  return {{"version", version.number},
          {"created", version.created},
          {"who", version.who},
          {"operation", version.operation},
          {"serial", version.serial ? Message(*version.serial) : Message()},
          {"size", version.size},
          {"run", authors.run},
          {"started_by", authors.started_by},
          {"approved_by", authors.approved_by}};
}

Result<Message> describe_versions(Services& services, std::span<const state::Version> versions) {
  AuthorsOfRuns authors(services.run_store, services.clock);
  Message all = Message::array();
  for (const state::Version& version : versions) all.push_back(describe(version, TRY(authors.of(version))));
  return all;
}

Message describe(const Grant& grant) {
  return {{"subject", grant.subject}, {"role", grant.role}, {"workspaces", grant.workspaces}};
}

Message describe(const UserAccess& access, Time now) {
  Message described = {{"name", access.name},
                       {"grants", Message::array()},
                       {"tokens", Message::array()},
                       {"created_tokens", Message::array()},
                       {"tokens_of_unknown_origin", access.tokens_of_unknown_origin},
                       {"secrets", access.secrets},
                       {"runs", access.runs}};
  for (const Grant& grant : access.grants) described["grants"].push_back(describe(grant));
  for (const Token& token : access.tokens) described["tokens"].push_back(describe(token, now));
  for (const Token& token : access.created) described["created_tokens"].push_back(describe(token, now));
  return described;
}

Message describe(const Token& token, Time now) {
  return {{"id", token.id},
          {"name", token.identity.name},
          {"organization", token.organization},
          {"operator", token.identity.is_operator()},
          {"description", token.description},
          {"created", token.created},
          {"creator", token.creator},
          {"expires", token.expires},
          {"status", token.status(now)}};
}

}  // namespace tfkeep::server
