// Pools and their agents.
#include <algorithm>
#include <format>

#include "base/input.h"
#include "base/text.h"
#include "crypto/digest.h"
#include "server/web/console/forms.h"
#include "server/web/console/run_status.h"
#include "server/web/workspace_changes.h"

namespace tfkeep::server::console {
namespace {

std::string pools_path(const Call& call) { return std::format("/fleet/{}/pools", call.organization.name); }

// As in the API, any member sees the pools, and only an admin their agents.
Result<Response> list_pools(Call& call) {
  const Time now = call.services.clock.now();
  Message pools = Message::array();
  std::vector<std::pair<std::string, Agent>> agents;
  for (const Pool& pool : TRY(call.services.pools.list(call.organization.name))) {
    const std::vector<Agent> members = TRY(call.services.pools.agents(pool.id));
    pools.emplace_back(pool).update(
        {{"agents", count_live(members, now)}, {"lost", members.size() - count_live(members, now)}});
    if (call.rights.everywhere() != Role::kAdmin) continue;
    for (const Agent& agent : members) agents.emplace_back(pool.name, agent);
  }
  const auto describe_agent = [&](std::size_t at) -> Result<Message> {
    const auto& [pool, agent] = agents[at];
    Message described = agent;
    described.update({{"pool", pool}, {"condition", agent.condition(now)}});
    described["run"] = TRY(link_to_run(call, agent.status.run));
    return described;
  };
  auto list = TRY(paged(call, agents.size(), describe_agent));
  return show(call, "pools",
              {{"pools", paged(call, pools, "pools")}, {"agents", std::move(list)}, {"server", how_to_connect(call)}});
}

// A new one, if the path names none.
Result<Pool> named_pool(const Call& call) {
  if (!call.parts.contains("pool")) return Pool{.organization = call.organization.name};
  std::optional<Pool> pool = TRY(call.services.pools.find("apool-" + call.part("pool")));
  if (pool && pool->organization == call.organization.name) return *std::move(pool);
  return fail(Code::kNotFound, "there is no such pool", "Choose one from the list of pools.");
}

std::string revision_of(const Pool& pool) { return crypto::sha256_hex(json::to_text(pool)).substr(0, 16); }

Result<Response> edit_pool(Call& call) {
  const Pool pool = TRY(named_pool(call));
  std::vector<std::string> allowed;
  for (const Catalog::Listing all = TRY(call.services.catalog.list(pool.organization)); const auto& workspace : *all) {
    if (std::ranges::contains(pool.workspaces, workspace->id())) allowed.push_back(workspace->name);
  }
  return show_form(call, {.title = pool.id.empty() ? "Create a pool" : "Edit the pool " + pool.name,
                          .fields = {{.name = "name", .label = "Name", .value = pool.name, .is_required = true},
                                     {"workspaces", "The workspaces that may use it, with commas between, or * for all",
                                      pool.is_for_all ? "*" : join(allowed, ", ")},
                                     {"default", "New workspaces use it", pool.is_default ? "on" : "", "tick"},
                                     {.name = "revision", .value = revision_of(pool), .kind = "hidden"}},
                          .button = "Save",
                          .back = pools_path(call)});
}

Result<Response> save_pool(Call& call) {
  net::Form form = posted(call);
  Pool pool = TRY(named_pool(call));
  if (form.contains("revision") && form["revision"] != revision_of(pool))
    return fail(Code::kConflict, "someone has changed this pool since you opened it, so nothing was saved",
                "To replace their change, save again.");
  pool.name = form["name"];
  pool.is_default = form.contains("default");
  pool.is_for_all = form["workspaces"] == "*";
  pool.workspaces.clear();
  for (const std::string& name : comma_separated(pool.is_for_all ? "" : form["workspaces"])) {
    const Result<std::optional<Workspace>> found = call.services.catalog.find(pool.organization, name);
    if (failed_with(found, Code::kInvalid) || (found && !*found))
      return fail_input("workspaces", std::format("there is no workspace {}", name),
                        "Give whole names. A pool takes no pattern.");
    pool.workspaces.push_back(TRY(found)->id());
  }
  TRY(save_pool_of(call, std::move(pool)));
  return report(call, "saved", pools_path(call));
}

Result<Response> ask_for_pool_token(Call& call) {
  const Pool pool = TRY(named_pool(call));
  return show_form(call, {.title = "Make a token for the agents of " + pool.name,
                          .lines = {"Whoever has it can take the pool's jobs, and so read their states and variables."},
                          .fields = {{"description", "Description"}, once_field()},
                          .button = "Make a token",
                          .back = pools_path(call)});
}

Result<Response> make_pool_token(Call& call) {
  const Pool pool = TRY(named_pool(call));
  TRY(check_is_first_sending(call));
  const Tokens::Issued issued =
      TRY(call.services.tokens.issue(call.caller, token_for(pool, posted(call)["description"]), Tokens::kLongestLife));
  const std::string command = std::format("TFKEEP_AGENT_TOKEN=TOKEN tfkeep agent --address {}{}", call.origin,
                                          call.services.options.has_own_certificate ? " --ca-file ca.pem" : "");
  return show_secret(call, "A token for the agents of " + pool.name, issued.text.expose(), command, pools_path(call));
}

Result<Response> ask_to_delete_pool(Call& call) {
  const Pool pool = TRY(named_pool(call));
  const Catalog::Listing all = TRY(call.services.catalog.list(pool.organization));
  const auto users = std::ranges::count_if(*all, [&](const auto& one) { return one->pool() == pool.id; });
  return ask(call,
             {.title = std::format("Delete the pool {}?", pool.name),
              .lines = {std::format(
                  "Its tokens stop working, and so its agents stop. It is the pool of {}, where no run can then start.",
                  counted(static_cast<std::size_t>(users), "workspace"))},
              .button = "Delete",
              .back = pools_path(call)});
}

Result<Response> delete_pool(Call& call) {
  TRY(call.services.pools.remove(call.caller, TRY(named_pool(call))));
  return report(call, "removed", pools_path(call));
}

}  // namespace

std::vector<Route> pool_pages() {
  return joined(
      {{{"GET", "/fleet/{org}/pools", kMember, list_pools}},
       form_routes("/fleet/{org}/pools/new", kOrganizationAdmin, edit_pool, save_pool),
       form_routes("/fleet/{org}/pools/apool-{pool}", kOrganizationAdmin, edit_pool, save_pool),
       form_routes("/fleet/{org}/pools/apool-{pool}/token", kOrganizationAdmin, ask_for_pool_token, make_pool_token),
       form_routes("/fleet/{org}/pools/apool-{pool}/delete", kOrganizationAdmin, ask_to_delete_pool, delete_pool)});
}

}  // namespace tfkeep::server::console
