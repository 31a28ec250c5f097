// Projects.

#include <format>

#include "base/text.h"
#include "server/web/console/listing.h"
#include "server/web/descriptions.h"
#include "server/web/organization_changes.h"

namespace tfkeep::server::console {
namespace {

Result<Response> list_projects(Call& call) {
  const Catalog::Listing all = TRY(call.services.catalog.list(call.organization.name));
  std::map<std::string, std::size_t> counts;
  for (const auto& one : *all) counts[one->project_id()] += call.rights.in(one->place()) == Role::kNone ? 0 : 1;
  Section section{
      .title = "Projects",
      .lead = "A project is a group of workspaces. A role or a variable set can be given to all of them at once.",
      .columns = {"Project", "Workspaces", "Tags"}};
  if (call.rights.may_create_projects()) section.actions = {{"Create a project", admin_path(call, "projects/new")}};
  for (const Project& one : call.organization.all_projects()) {
    section.rows.push_back({{{one.name, "", admin_path(call, "projects/" + one.id), one.description},
                             {std::to_string(counts[one.id])},
                             {tags_in_words(one.tags)}}});
  }
  return show_listing(call, "projects", {section});
}

Result<Response> show_project(Call& call) {
  const Project project = TRY(named_project(call));
  const std::string path = admin_path(call, "projects/" + project.id);
  Section workspaces{
      .title = project.name,
      .lead = project.description,
      .columns = {"Workspace", "Tags"},
      .if_empty = "It has no workspace that you may see. A workspace's settings say which project it is in."};
  for (const Catalog::Listing all = TRY(call.services.catalog.list(call.organization.name)); const auto& one : *all) {
    if (one->project_id() == project.id && call.rights.in(one->place()) != Role::kNone)
      workspaces.rows.push_back({{{one->name, "", path_of(*one)}, {tags_in_words(one->tags)}}});
  }
  if (!call.rights.administers(project.id)) return show_listing(call, "projects", {workspaces});
  workspaces.actions = {{"Edit", path + "/edit"}};
  if (project.id != default_project_of(call.organization.name))
    workspaces.actions.push_back({"Delete", path + "/delete"});
  Section access{
      .title = "Access",
      .columns = {"Who", "Role"},
      .if_empty = std::format("Nobody has a role in the whole project. Grant one for project:{}.", project.name)};
  if (call.rights.everywhere() == Role::kAdmin) access.actions = {{"Grant a role", admin_path(call, "roles")}};
  for (const Grant& grant : call.organization.grants) {
    if (grant.target == project.id) access.rows.push_back({{{grant.subject}, {describe(grant).value("role", "")}}});
  }
  return show_listing(call, "projects", {workspaces, access});
}

Result<Response> edit_project(Call& call) {
  const Project project = call.parts.contains("item") ? TRY(named_project(call)) : Project();
  TRY(check_administers(call, project.id));
  return show_form(call, {.title = project.id.empty() ? "Create a project" : "Edit the project " + project.name,
                          .lines = {"A project's name is a part of its workspaces' workload identity."},
                          .fields = {{.name = "name", .label = "Name", .value = project.name, .is_required = true},
                                     {"description", "Description", project.description},
                                     {.name = "tags",
                                      .label = "Tags that its workspaces inherit",
                                      .value = tags_in_words(project.tags),
                                      .example = "team=payments"}},
                          .button = "Save",
                          .back = admin_path(call, "projects")});
}

Result<Response> save_project(Call& call) {
  net::Form form = posted(call);
  const Project saved = TRY(save_project_of(call, [&](Project& project) -> Result<> {
    project = {project.id, form["name"], form["description"], tags_from_words(form["tags"])};
    return {};
  }));
  return report(call, "saved", admin_path(call, "projects/" + saved.id));
}

Result<Response> ask_to_delete_project(Call& call) {
  const Project project = TRY(named_project(call));
  TRY(check_administers(call, project.id));
  return ask(call, {.title = std::format("Delete the project {}?", project.name),
                    .lines = {"It must have no workspace and no variable set. The roles in it go with it."},
                    .button = "Delete",
                    .back = admin_path(call, "projects/" + project.id)});
}

Result<Response> delete_project(Call& call) {
  TRY(remove_named_project(call));
  return report(call, "removed", admin_path(call, "projects"));
}

}  // namespace

std::vector<Route> project_pages() {
  return joined(
      {{{"GET", "/admin/{org}/projects", kMember, list_projects},
        {"GET", "/admin/{org}/projects/prj-{item}", kMember, show_project}},
       form_routes("/admin/{org}/projects/new", kMember, edit_project, save_project),
       form_routes("/admin/{org}/projects/prj-{item}/edit", kMember, edit_project, save_project),
       form_routes("/admin/{org}/projects/prj-{item}/delete", kMember, ask_to_delete_project, delete_project)});
}

}  // namespace tfkeep::server::console
