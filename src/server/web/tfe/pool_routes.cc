// Agent pools, their tokens and their agents, in the TFE API.

#include "base/text.h"
#include "server/web/authorize.h"
#include "server/web/tfe/answers.h"
#include "server/web/tfe/requests.h"
#include "server/web/workspace_changes.h"

namespace tfkeep::server {
namespace {

namespace tfe = backend::tfe;

Result<Message> describe(const Call& call, const Pool& pool) {
  const auto agents = TRY(call.services.pools.agents(pool.id));
  return tfe::resource("agent-pools", pool.id,
                       {{"name", pool.name},
                        {"organization-scoped", pool.is_for_all},
                        {"default", pool.is_default},
                        {"agent-count", count_live(agents, call.services.clock.now())}},
                       {{"organization", tfe::link("organizations", pool.organization)},
                        {"allowed-workspaces", links_to("workspaces", pool.workspaces)},
                        {"allowed-projects", links_to("projects", pool.projects)},
                        {"excluded-workspaces", links_to("workspaces", pool.excluded)}});
}

Result<Response> list_pools(Call& call) {
  std::vector<Pool> pools = TRY(call.services.pools.list(call.organization.name));
  std::erase_if(pools, [&](const Pool& pool) { return !is_asked_for(call, pool.name); });
  return page_of(call.request, pools.size(), [&](std::size_t at) { return describe(call, pools[at]); });
}

Result<Response> show_pool(Call& call) { return tfe::document(TRY(describe(call, call.pool))); }

Result<Response> save(Call& call) {
  const Message present = call.pool.id.empty() ? Message::object() : TRY(describe(call, call.pool)).at("attributes");
  const Message data =
      TRY(accepted_data(call, {"name,organization-scoped,default",
                               "organization,allowed-workspaces,allowed-projects,excluded-workspaces", present}));
  Pool pool = call.pool;
  pool.organization = call.organization.name;
  take_attribute(data, "name", pool.name);
  take_attribute(data, "organization-scoped", pool.is_for_all);
  take_attribute(data, "default", pool.is_default);
  for (const auto& [name, ids] : {std::pair("allowed-workspaces", &pool.workspaces),
                                  {"allowed-projects", &pool.projects},
                                  {"excluded-workspaces", &pool.excluded}}) {
    if (const Message all = related(data, name); all.is_array()) *ids = ids_in(all);
  }
  return tfe::document(TRY(describe(call, TRY(save_pool_of(call, std::move(pool))))), status_after_saving(call));
}

Result<Response> remove_pool(Call& call) { return call.services.pools.remove(call.caller, call.pool).transform(done); }

Message describe(const Token& token) {
  return tfe::resource(
      "authentication-tokens", "at-" + token.id,
      {{"description", token.description}, {"created-at", token.created}, {"expired-at", token.expires}});
}

Result<Response> list_pool_tokens(Call& call) {
  std::vector<Token> tokens = TRY(call.services.tokens.list());
  std::erase_if(tokens, [&](const Token& token) { return token.identity.pool() != call.pool.id || token.is_revoked; });
  return page_of(call.request, tokens.size(), [&](std::size_t at) { return describe(tokens[at]); });
}

Result<Response> create_pool_token(Call& call) {
  const Message attributes = TRY(accepted_data(call, {"description"})).at("attributes");
  const Tokens::Issued issued = TRY(call.services.tokens.issue(
      call.caller, token_for(call.pool, attributes.value("description", "")), Tokens::kLongestLife));
  Message resource = describe(issued.token);
  resource["attributes"]["token"] = issued.text.expose();
  return tfe::document(std::move(resource), 201);
}

// The tfe provider needs a 404 to forget one.
Result<Token> token_of(Call& call) {
  std::optional<Token> token = TRY(call.services.tokens.find(call.part("token")));
  if (!token || token->identity.pool().empty() || token->is_revoked)
    return fail(Code::kNotFound, "there is no such pool token", "See: tfkeep admin token list");
  TRY(enter_pool(token->identity.pool(), call));
  return *std::move(token);
}

Result<Response> show_token(Call& call) { return tfe::document(describe(TRY(token_of(call)))); }

Result<Response> revoke_pool_token(Call& call) {
  return call.services.tokens.revoke(call.caller, TRY(token_of(call))).transform(done);
}

Result<Response> list_agents(Call& call) {
  const std::vector<Agent> agents = TRY(call.services.pools.agents(call.pool.id));
  return page_of(call.request, agents.size(), [&](std::size_t at) {
    const Agent& agent = agents[at];
    const Time now = call.services.clock.now();
    return tfe::resource(
        "agents", "agent-" + agent.id,
        {{"name", agent.status.name},
         {"status", agent.is_live(now) ? agent.condition(now) : "unknown"},  // The TFE API has no more.
         {"condition", agent.condition(now)},
         {"ip-address", agent.address},
         {"last-ping-at", agent.seen},
         {"accepts", agent.status.accepts},
         {"run", agent.status.run}});
  });
}

}  // namespace

std::vector<Route> pool_routes() {
  constexpr AccessRule kPoolAdmin{AccessRule::Scope::kPoolAdmin};
  constexpr std::string_view kPool = "/api/v2/agent-pools/apool-{pool}";
  constexpr std::string_view kTokens = "/api/v2/agent-pools/apool-{pool}/authentication-tokens";
  return {
      {"GET", "/api/v2/organizations/{org}/agent-pools", kMember, list_pools, {.filters = "q"}},
      {"POST", "/api/v2/organizations/{org}/agent-pools", kOrganizationAdmin, save, {.max_body = Documents::kMaxSize}},
      {"GET", kPool, kPoolAdmin, show_pool},
      {"PATCH", kPool, kPoolAdmin, save, {.max_body = Documents::kMaxSize}},
      {"DELETE", kPool, kPoolAdmin, remove_pool},
      {"GET", kTokens, kPoolAdmin, list_pool_tokens},
      {"POST", kTokens, kPoolAdmin, create_pool_token},
      {"GET", "/api/v2/authentication-tokens/at-{token}", kSignedIn, show_token},
      {"DELETE", "/api/v2/authentication-tokens/at-{token}", kSignedIn, revoke_pool_token},
      {"GET", "/api/v2/agent-pools/apool-{pool}/agents", kPoolAdmin, list_agents},
  };
}

}  // namespace tfkeep::server
