// The console's pages of a workspace's run triggers.

#include <format>

#include "base/input.h"
#include "server/triggers/trigger_routes.h"
#include "server/web/console/listing.h"

namespace tfkeep::server {
namespace {

std::string triggers_path(const Call& call) { return console::path_of(call.access.workspace) + "/triggers"; }

console::Cell cell_of_workspace(const Call& call, const Workspace& workspace) {
  if (call.rights.in(workspace.place()) == Role::kNone) return {"a workspace that you may not see"};
  return {workspace.name, "", console::path_of(workspace)};
}

Result<Response> triggers_page(Triggers& triggers, Call& call) {
  const Workspace& workspace = call.access.workspace;
  const bool is_admin = call.access.role == Role::kAdmin;
  console::Section sources{
      .title = "It follows",
      .lead =
          std::format("An apply in one of these starts a run here, with the files that were last applied. That run {}.",
                      workspace.is_on("auto-apply-run-trigger") ? "applies without asking" : "waits for a yes"),
      .columns = {"Source", "Since"},
      .if_empty = "It follows no workspace."};
  if (is_admin) sources.actions = {{"Follow a workspace", triggers_path(call) + "/new"}};
  for (const Triggers::Pair& pair : TRY(triggers.sources_of(workspace))) {
    console::Row& row = sources.rows.emplace_back(
        console::Row{{cell_of_workspace(call, pair.source), {format_time(pair.created), "time"}}});
    if (is_admin) row.actions = {{"Remove", std::format("{}/{}/remove", triggers_path(call), pair.source.id())}};
  }
  if (const std::string obstacle = sources.rows.empty() ? "" : TRY(obstacle_in(call, workspace)); !obstacle.empty())
    sources.warning = std::format("No run can be triggered now: {}.", obstacle);
  console::Section followers{
      .title = "It is followed by", .columns = {"Workspace", "Ready"}, .if_empty = "No workspace follows it."};
  for (const Triggers::Pair& pair : TRY(triggers.followers_of(workspace))) {
    const std::string obstacle = TRY(obstacle_in(call, pair.workspace));
    console::Cell ready = obstacle.empty() ? console::Cell{"yes"} : console::Cell{"no", "warning", "", obstacle};
    if (call.rights.in(pair.workspace.place()) < Role::kRead) ready = {};
    followers.rows.push_back({{cell_of_workspace(call, pair.workspace), ready}});
  }
  return console::show_listing(call, "triggers", {sources, followers});
}

Result<Response> ask_for_source(Call& call) {
  return console::show_form(call, {.title = "Follow a workspace",
                                   .lines = {"Each apply there will start a run here."},
                                   .fields = {{.name = "source", .label = "Its name", .is_required = true}},
                                   .button = "Follow",
                                   .back = triggers_path(call)});
}

Result<Response> save_source(Triggers& triggers, Call& call) {
  const auto source =
      TRY(of_input("source", call.services.catalog.find(call.organization.name, console::posted(call)["source"])));
  TRY(of_input("source", add_trigger_to(triggers, call, source)));
  return console::report(call, "saved", triggers_path(call));
}

Result<Response> ask_to_drop_source(Call& call) {
  return console::ask(call, {.title = "Remove this trigger?",
                             .lines = {"An apply there will no longer start a run here."},
                             .button = "Remove",
                             .back = triggers_path(call)});
}

Result<Response> drop_source(Triggers& triggers, Call& call) {
  TRY(triggers.remove(call.access, TRY(call.services.catalog.find_by_key(call.part("source"))).value_or(Workspace())));
  return console::report(call, "removed", triggers_path(call));
}

}  // namespace

std::vector<Route> trigger_pages(Triggers& triggers) {
  const auto to = [&](auto serve) { return std::bind_front(serve, std::ref(triggers)); };
  return console::joined(
      {{{"GET", "/app/{org}/{name}/triggers", with_role(Role::kRead), to(triggers_page)}},
       console::form_routes("/app/{org}/{name}/triggers/new", with_role(Role::kAdmin), ask_for_source, to(save_source)),
       console::form_routes("/app/{org}/{name}/triggers/ws-{source}/remove", with_role(Role::kAdmin),
                            ask_to_drop_source, to(drop_source))});
}

}  // namespace tfkeep::server
