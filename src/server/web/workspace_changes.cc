#include "server/web/workspace_changes.h"

#include "base/input.h"
#include "base/text.h"
#include "server/web/authorize.h"
#include "server/web/route.h"

namespace tfkeep::server {
namespace {

Result<> configure(const Call& call, Workspace& workspace, const Message& attributes) {
  const Workspace before = workspace;
  TRY(workspace.configure(attributes));
  if (workspace.setting("approval-above") != before.setting("approval-above")) {
    TRY(call.access.require(Role::kAdmin, "changing which plans need approval"));
  }
  for (const char* sharing : {"global-remote-state", "project-remote-state"}) {
    if (workspace.is_on(sharing) && !before.is_on(sharing))
      TRY(of_input(sharing, call.access.require(Role::kAdmin, "sharing its outputs")));
  }
  // An import puts a state wherever it finds its mark.
  if (workspace.setting("imported-from") != before.setting("imported-from") ||
      workspace.setting("imported-digests") != before.setting("imported-digests") ||
      workspace.is_on("import-unfinished") != before.is_on("import-unfinished")) {
    TRY(only_for("an admin of all the organization's workspaces", call.rights.everywhere() == Role::kAdmin, call));
    TRY(call.services.organizations.leave_first_format(workspace.organization));
  }
  if (attributes.value("follows-default-pool", Message()) == true) {
    const std::optional<Pool> usual = TRY(call.services.pools.default_of(workspace.organization));
    workspace.settings.update(
        {{"execution-mode", usual ? "agent" : "local"}, {"agent-pool-id", usual ? usual->id : ""}});
  } else if (workspace.is_on("follows-default-pool") &&
             !(attributes.value("execution-mode", Message()).is_null() && workspace.pool() == before.pool())) {
    workspace.settings["follows-default-pool"] = false;
  }
  if (workspace.setting("execution-mode") == "local") return {};
  if (workspace.pool().empty()) {
    workspace.settings["agent-pool-id"] =
        TRY(call.services.pools.default_of(workspace.organization)).value_or(Pool()).id;
  }
  // A pool's list of workspaces is made after them, so it is checked when a run begins.
  const std::optional<Pool> pool = TRY(call.services.pools.find(workspace.pool()));
  if (pool ? pool->organization == workspace.organization
           : !workspace.pool().empty() && workspace.pool() == before.pool())
    return {};
  return fail_input("agent-pool-id", "remote runs need one of the organization's agent pools",
                    "See: tfkeep admin pool list");
}

Result<> put_in_project(const Call& call, Workspace& workspace, const Message& attributes) {
  const std::string id = attributes.value("project-id", workspace.project_id());
  if (id == workspace.project_id()) return {};
  if (!call.organization.project(id))
    return fail_input("project-id", "the organization has no such project", "See: tfkeep admin project list");
  workspace.project = id == default_project_of(workspace.organization) ? "" : id;
  return {};
}

Result<> move_if_asked(const Call& call, Workspace& workspace, const Message& attributes) {
  const Workspace before = workspace;
  TRY(put_in_project(call, workspace, attributes));
  if (workspace.project == before.project) return {};
  TRY(call.access.require(Role::kAdmin, "moving it to another project"));
  // A project's access is for its admins to change, and so is what it applies to.
  TRY(only_for("an admin of both projects",
               call.rights.maintains(before.project_id()) && call.rights.maintains(workspace.project_id()), call));
  return call.services.variables.remember_secrets_of_sets(before);
}

// A grant to workspace:NAME is meant for the workspace of whoever may write under that name.
Result<> check_takes_no_grant(const Call& call, const std::string& name) {
  const auto awaits_it = [&](const Grant& one) { return one.holder.empty() && one.subject == "workspace:" + name; };
  if (call.rights.in({.name = name}) >= Role::kWrite || std::ranges::none_of(call.organization.grants, awaits_it))
    return {};
  return fail_input("name", std::format("the runs of a workspace named {} would have access to others", name),
                    "Choose another name, or ask an admin of the whole organization to create it.");
}

}  // namespace

Result<> check_shadows_no_import(const Call& call, const Workspace& wanted) {
  if (call.organization.format < Documents::kSecondFormat || !wanted.setting("imported-from").empty()) return {};
  for (const Catalog::Listing all = TRY(call.services.catalog.list(wanted.organization)); const auto& one : *all) {
    if (one->name == wanted.name || to_lower(one->name) != to_lower(wanted.name) ||
        one->setting("imported-from").empty())
      continue;
    return fail_input("name", std::format("an imported workspace has that name, spelt {}", one->name),
                      "Letter case matters here, so write it in that way.");
  }
  return {};
}

Result<> check_may_name(const Call& call, const Workspace& wanted, std::string_view doing) {
  if (call.rights.may_create(wanted.place())) return {};
  if (wanted.project.empty() && call.rights.maintains_any()) {
    return fail(Code::kDenied, std::format("{} needs one of the projects that you maintain", doing),
                "Name it with `project` in the `workspaces` block, or with --project.");
  }
  if (wanted.project.empty()) {
    const Workspace by_name{.organization = wanted.organization, .name = wanted.name};
    TRY(WorkspaceAccess{call.caller, by_name, call.rights.in(by_name.place())}.require(Role::kWrite, doing));
  }
  const std::string project = call.organization.project(wanted.project_id()).value_or(Project()).name;
  return fail(Code::kDenied, std::format("{} needs the role maintain in the project {}", doing, project),
              "An admin can grant it: tfkeep admin grant add SUBJECT maintain " + shell_quote("project:" + project));
}

Result<RenamedAccess> check_rename(const Call& call, const std::string& name, bool may_widen) {
  Workspace wanted = call.access.workspace;
  TRY(call.access.require(Role::kAdmin, "renaming it"));
  TRY(of_input("name", check_name("a workspace", name, kLongestWorkspaceName)));
  if (std::exchange(wanted.name, name) == name) return fail_input("name", "it has that name already");
  TRY(check_may_name(call, wanted, "taking that name"));
  TRY(only_for("an admin of all the organization's workspaces", !may_widen || call.access.administers_organization,
               call));
  RenamedAccess access = access_if_renamed(call.organization, call.access.workspace.place(), name);
  if (call.access.administers_organization || access.gained.empty()) return access;
  return fail_input("name", std::format("the name {} would widen access, because other grants match it", name),
                    "Ask an admin of the whole organization to rename it.");
}

Result<RenamedAccess> rename_workspace(Call& call, const std::string& name, bool may_widen) {
  TRY(check_rename(call, name, may_widen));
  Workspaces::Renamed renamed = TRY(call.services.workspaces.rename(call.access, name, may_widen));
  call.access.workspace = std::move(renamed.workspace);
  TRY(enter_organization(call.organization.name, call));  // Its grants now go by the workspace's id.
  call.services.signals.note(call.access.workspace.key);  // A run may have met the lock.
  return std::move(renamed.access);
}

Result<Pool> save_pool_of(const Call& call, Pool pool) {
  if (!pool.projects.empty() || !pool.excluded.empty())
    TRY(call.services.organizations.leave_first_format(pool.organization));
  Pool saved = TRY(call.services.pools.save(call.caller, std::move(pool)));
  if (!saved.is_default) return saved;
  for (const Catalog::Listing all = TRY(call.services.catalog.list(saved.organization)); const auto& workspace : *all) {
    if (!workspace->is_on("follows-default-pool") || workspace->pool() == saved.id) continue;
    const Result<Workspace> moved = call.services.workspaces.change({call.caller, *workspace}, [&](Workspace& one) {
      if (one.is_on("follows-default-pool"))
        one.settings.update({{"execution-mode", "agent"}, {"agent-pool-id", saved.id}});
      return Result<>{};
    });
    if (!failed_with(moved, Code::kNotFound)) TRY(moved);
  }
  return saved;
}

Result<> create_workspace(Call& call, const std::string& name, const Message& attributes,
                          const ChangeTags& change_tags) {
  WorkspaceAccess& access = call.access;
  access = {call.caller, {.organization = call.organization.name, .name = name}};
  TRY(of_input("name", check_name("a workspace", name, kLongestWorkspaceName)));
  TRY(put_in_project(call, access.workspace, attributes));
  access.role = call.rights.in(access.workspace.place());
  TRY(of_input("name", check_may_name(call, access.workspace, "there is no such workspace, and creating it")));
  TRY(check_takes_no_grant(call, name));
  if (TRY(call.services.pools.default_of(call.organization.name)))
    access.workspace.settings["execution-mode"] = "agent";
  if (const std::optional<std::string> engine = engine_of(call.request)) access.workspace.settings["engine"] = *engine;
  TRY(configure(call, access.workspace, attributes));
  TRY(check_shadows_no_import(call, access.workspace));
  TRY(change_tags(access.workspace));
  access.workspace = TRY(of_input("name", call.services.workspaces.create(call.caller, access.workspace)));
  return {};
}

Result<> change_workspace(Call& call, const Message& attributes, const ChangeTags& change_tags) {
  call.access.workspace = TRY(call.services.workspaces.change(call.access, [&](Workspace& one) -> Result<> {
    TRY(configure(call, one, attributes));
    if (change_tags) TRY(change_tags(one));
    return move_if_asked(call, one, attributes);
  }));
  if (attributes.contains("project-id")) call.services.workspaces.note_written(call.access.workspace);  // For its view.
  return call.services.run_store.apply_settings(call.access.workspace);
}

}  // namespace tfkeep::server
