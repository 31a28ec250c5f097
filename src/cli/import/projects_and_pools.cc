// Importing projects and pools of agents.

#include <algorithm>

#include "base/text.h"
#include "cli/import/pass.h"
#include "net/address.h"
#include "server/auth/organization.h"

namespace tfkeep::cli::importing {
namespace {

constexpr const char* kUsualPool = "remote";

Result<std::string> provide_pool(Pass& pass, const Message& present, const std::string& name, bool is_for_all) {
  const Message ours = find_by(present, "name", name);
  if (ours.is_null() || attribute_of(ours, "agent-count") == 0) {
    pass.leave("the agents of the pool " + name,
               "tfkeep has no machines of its own, and HashiCorp's agents cannot connect",
               "Start `tfkeep agent` with a token from: " + pass.command("pool token " + name));
  }
  if (!ours.is_null()) return ours.value("id", "");
  return pass.make_so(
      {"pool", pass.admin.tfe("agent-pools"), "", {{"name", name}, {"organization-scoped", is_for_all}}}, nullptr);
}

// HCP Terraform allows any character in it.
std::string pool_name_of(const Message& pool) {
  std::string name = text_of(pool, "name").substr(0, 90);
  std::ranges::replace_if(name, [](char c) { return !net::is_made_of({&c, 1}, "-_"); }, '-');
  return name;
}

}  // namespace

Result<> bring_projects(Pass& pass) {
  const Message present = TRY(pass.list_here("projects"));
  const std::vector<Message> projects = TRY(pass.source.list_if_there(pass.there("projects"))).all;
  Message made = present;
  const std::string usual = server::default_project_of(pass.admin.organization);
  made.erase(std::ranges::remove_if(made, [&](const Message& one) { return one.at("id") == usual; }).begin(),
             made.end());
  pass.leave_those_only_here("project", "project delete", made, projects);
  for (const Message& project : projects) {
    const std::string name = text_of(project, "name");
    TRY(pass.attempt("the project " + name, [&]() -> Result<> {
      const std::string id = project.at("id");
      const auto tags = bindings_in(TRY(pass.source.list_if_there(std::format("projects/{}/tag-bindings", id))).all);
      const Message ours = find_by(present, "name", name);
      const std::string our_id = ours.is_null() ? "" : ours.value("id", "");
      const auto our_tags =
          bindings_in(TRY(pass.list_here(our_id, std::format("/api/v2/projects/{}/tag-bindings", our_id))));
      pass.ids[id] = TRY(pass.make_so({"project",
                                       pass.admin.tfe("projects"),
                                       "/api/v2/projects/",
                                       {{"name", name}, {"description", text_of(project, "description")}},
                                       {{"tag-bindings", as_bindings(tags)}},
                                       tags != our_tags},
                                      ours));
      return {};
    }));
  }
  return {};
}

Result<> bring_pools(Pass& pass, const std::vector<Message>& workspaces) {
  const Message present = TRY(pass.list_here("agent-pools"));
  for (const Message& pool : TRY(pass.source.list_if_there(pass.there("agent-pools"))).all) {
    TRY(pass.attempt("the pool " + text_of(pool, "name"), [&]() -> Result<> {
      pass.ids[pool.at("id")] =
          TRY(provide_pool(pass, present, pool_name_of(pool), attribute_of(pool, "organization-scoped") != false));
      return {};
    }));
  }
  const auto needs_it = [](const Message& one) {
    return text_of(one, "execution-mode") != "local" && id_of(one, "agent-pool").empty();
  };
  if (std::ranges::none_of(workspaces, needs_it)) return {};
  const Message now = TRY(pass.list_here("agent-pools"));
  const auto usual = std::ranges::find_if(now, [](const Message& one) { return attribute_of(one, "default") == true; });
  pass.usual_pool =
      TRY(provide_pool(pass, now, usual == now.end() ? kUsualPool : text_of(*usual, "name"), /*is_for_all=*/true));
  return {};
}

Result<> bring_pool_scopes(Pass& pass) {
  const Message present = TRY(pass.list_here("agent-pools"));
  for (const Message& pool : TRY(pass.source.list_if_there(pass.there("agent-pools"))).all) {
    const Message ours = find_by(present, "name", pool_name_of(pool));
    if (ours.is_null()) continue;
    Pass::Wanted wanted{.single = "/api/v2/agent-pools/",
                        .attributes = {{"organization-scoped", attribute_of(pool, "organization-scoped") != false}}};
    for (const char* list : {"allowed-workspaces", "allowed-projects", "excluded-workspaces"}) {
      const std::vector<std::string> ids = pass.merged(ids_of(pool, list), ids_of(ours, list));
      wanted.relationships[list] = linking(list, ids);
      wanted.is_stale = wanted.is_stale || !std::ranges::is_permutation(ids, ids_of(ours, list));
    }
    TRY(pass.attempt("who may use the pool " + pool_name_of(pool),
                     [&] { return pass.make_so(wanted, ours).transform([](const auto&) {}); }));
  }
  return {};
}

}  // namespace tfkeep::cli::importing
