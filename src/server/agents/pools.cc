#include "server/agents/pools.h"

#include <algorithm>
#include <format>
#include <map>

#include "base/input.h"
#include "crypto/digest.h"
#include "net/address.h"

namespace tfkeep::server {
namespace {

constexpr std::string_view kPools = "pools/";
constexpr std::string_view kAgents = "agents/";

std::string key_of(std::string_view id) { return std::format("{}{}", kPools, id); }
std::string agents_of(std::string_view pool_id) { return std::format("{}{}/", kAgents, pool_id); }
bool is_id(std::string_view text) { return text.size() <= 40 && net::is_made_of(text, "-"); }

Result<std::string> key_of_agent(const Caller& caller, std::string_view id) {
  if (!is_id(id)) return fail(Code::kInvalid, "an agent's id is up to 40 letters, digits and hyphens");
  return agents_of(caller.identity.pool()).append(id);
}

}  // namespace

bool Pool::allows(const Workspace& workspace) const {
  return workspace.organization == organization && !std::ranges::contains(excluded, workspace.id()) &&
         (is_for_all || std::ranges::contains(workspaces, workspace.id()) ||
          std::ranges::contains(projects, workspace.project_id()));
}

Token token_for(const Pool& pool, std::string description) {
  return {.identity = {.name = "pool:" + pool.name, .kind = PoolAgent{pool.id}},
          .organization = pool.organization,
          .description = std::move(description)};
}

bool Agent::is_live(Time now) const {
  return !is_refused &&
         now - seen <= std::chrono::seconds(std::clamp<std::int64_t>(status.within_seconds, 1, 3600)) + 15s;
}

std::string_view Agent::condition(Time now) const {
  if (!is_live(now)) return is_refused ? "revoked" : "silent";
  return status.run.empty() ? "idle" : "busy";
}

std::size_t count_live(const std::vector<Agent>& agents, Time now) {
  return static_cast<std::size_t>(std::ranges::count_if(agents, [&](const Agent& one) { return one.is_live(now); }));
}

Result<std::optional<Pool>> Pools::find(std::string_view id) {
  if (!is_id(id)) return std::nullopt;
  return documents_.get_as<Pool>(key_of(id));
}

Result<std::vector<Pool>> Pools::list(std::string_view organization) {
  std::vector<Pool> pools = TRY(documents_.list_as<Pool>(kPools));
  std::erase_if(pools, [&](const Pool& pool) { return pool.organization != organization; });
  std::ranges::sort(pools, {}, &Pool::name);
  return pools;
}

Result<std::optional<Pool>> Pools::default_of(std::string_view organization) {
  for (Pool& pool : TRY(list(organization))) {
    if (pool.is_default) return std::move(pool);
  }
  return std::nullopt;
}

Result<Pool> Pools::pool_of(const Workspace& workspace) {
  std::optional<Pool> pool = TRY(find(workspace.pool()));
  if (pool && pool->allows(workspace)) return *std::move(pool);
  return fail(Code::kInvalid, std::format("{} has no agent pool that it may use", workspace.full_name()),
              "An admin can allow it in a pool, and choose that pool: tfkeep admin workspace set " + workspace.name +
                  " --pool POOL");
}

Result<Pool> Pools::save(const Caller& caller, Pool pool) {
  TRY(of_input("name", check_name("a pool", pool.name, 90)));
  for (const Pool& other : TRY(list(pool.organization))) {
    if (other.id == pool.id) continue;
    if (other.name == pool.name)
      return of_input("name", Result<Pool>(fail(Code::kConflict, std::format("there is a pool {} already", pool.name),
                                                "Choose another name.")));
    if (other.is_default && pool.is_default) {
      return fail(Code::kConflict, std::format("{} is the default pool", other.name),
                  std::format("First run: tfkeep admin pool set {} --default no", other.name));
    }
  }
  if (pool.is_default && !pool.is_for_all)
    return fail(Code::kInvalid, "the default pool must be for every workspace",
                "Add --allow '*', or make another pool the default.");
  const bool is_new = pool.id.empty();
  if (is_new) pool.id = "apool-" + crypto::random_hex(8);
  TRY(documents_.update_as<Pool>(key_of(pool.id), [&](std::optional<Pool>& stored) -> Result<> {
    if (!stored && !is_new)
      return fail(Code::kNotFound, "the pool has been deleted", "Start the agent with the token of another pool.");
    stored = pool;
    return {};
  }));
  audit_.record(caller, {is_new ? "pool.create" : "pool.change", pool.organization, "", pool});
  return pool;
}

Result<> Pools::remove(const Caller& caller, const Pool& pool) {
  TRY(documents_.remove(key_of(pool.id)));
  audit_.record(caller, {"pool.delete", pool.organization, "", {{"id", pool.id}, {"name", pool.name}}});
  return {};
}

Result<> Pools::note_agent(const Caller& caller, const std::string& id, api::AgentStatus status) {
  if (json::to_text(status).size() > 1024) return fail(Code::kInvalid, "an agent's name is too long");
  const Agent agent{
      .id = id, .status = std::move(status), .address = caller.address, .seen = clock_.now(), .token = caller.token_id};
  TRY(documents_.update(TRY(key_of_agent(caller, id)), [&](Message& stored) -> Result<> {
    stored = agent;
    return {};
  }));
  return {};
}

Result<> Pools::remove_agent(const Caller& caller, const std::string& id) {
  return documents_.remove(TRY(key_of_agent(caller, id)));
}

Result<std::vector<Agent>> Pools::agents(std::string_view pool_id) {
  std::vector<Agent> all = TRY(documents_.list_as<Agent>(agents_of(pool_id)));
  std::map<std::string, bool> is_refused = {{"", false}};
  for (Agent& agent : all) {
    const auto [known, is_new] = is_refused.try_emplace(agent.token);
    if (is_new) known->second = failed_with(tokens_.check_id(agent.token), Code::kUnidentified);
    agent.is_refused = known->second;
  }
  return all;
}

Result<> Pools::sweep() {
  for (const std::string& folder : TRY(documents_.folders(kAgents))) {
    for (const Agent& agent : TRY(documents_.list_as<Agent>(folder))) {
      if (clock_.now() - agent.seen > 1h) TRY(documents_.remove(folder + agent.id));
    }
  }
  return {};
}

}  // namespace tfkeep::server
