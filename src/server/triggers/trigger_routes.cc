// The TFE API: run triggers.

#include "server/triggers/trigger_routes.h"

#include <format>

#include "server/web/tfe/answers.h"
#include "server/web/tfe/requests.h"

namespace tfkeep::server {
namespace {

namespace tfe = backend::tfe;

Result<Message> describe_trigger(const Call& call, const Triggers::Pair& pair, Included& included) {
  const auto name_of = [&](const Workspace& one) { return call.rights.in(one.place()) == Role::kNone ? "" : one.name; };
  for (const auto& [include, one] : {std::pair("workspace", &pair.workspace), {"sourceable", &pair.source}}) {
    if (includes(call, include) && !name_of(*one).empty()) included.add(TRY(describe_workspace(call, *one)));
  }
  const std::string obstacle = TRY(obstacle_in(call, pair.workspace));
  return tfe::resource("run-triggers", std::format("rt-{}-{}", pair.workspace.key, pair.source.key),
                       {{"workspace-name", name_of(pair.workspace)},
                        {"sourceable-name", name_of(pair.source)},
                        {"created-at", pair.created},
                        {"obstacle", obstacle}},  // This one is ours.
                       {{"workspace", tfe::link("workspaces", pair.workspace.id())},
                        {"sourceable", tfe::link("workspaces", pair.source.id())}});
}

Result<Response> list_triggers(Triggers& triggers, Call& call) {
  const std::string type = filter_of(call, "filter[run-trigger][type]");
  if (type != "inbound" && type != "outbound")
    return tfe::refusal(400, "filter[run-trigger][type] must be inbound or outbound");
  const auto pairs = TRY(type == "inbound" ? triggers.sources_of(call.access.workspace)
                                           : triggers.followers_of(call.access.workspace));
  Included included;
  return page_of(
      call.request, pairs.size(), [&](std::size_t at) { return describe_trigger(call, pairs[at], included); },
      included);
}

Result<Response> add_trigger(Triggers& triggers, Call& call) {
  const std::string id = related_id(TRY(accepted_data(call, {"", "sourceable"})), "sourceable");
  const Triggers::Pair added =
      TRY(add_trigger_to(triggers, call, TRY(call.services.catalog.find_by_key(id.substr(id.find('-') + 1)))));
  Included included;
  return tfe::document(TRY(describe_trigger(call, added, included)), 201);
}

Result<Response> serve_trigger(Triggers& triggers, Call& call) {
  for (const Triggers::Pair& pair : TRY(triggers.sources_of(call.access.workspace))) {
    if (pair.source.key != call.rest_of_id()) continue;
    if (call.request.method == "DELETE") return triggers.remove(call.access, pair.source).transform(done);
    Included included;
    Message resource = TRY(describe_trigger(call, pair, included));
    return tfe::document(std::move(resource), 200, included.beside());
  }
  return fail(Code::kNotFound, "there is no such trigger");
}

}  // namespace

Result<std::string> obstacle_in(const Call& call, const Workspace& workspace) {
  if (call.rights.in(workspace.place()) < Role::kRead) return "";
  const Result<> ready = call.services.runs.check_can_be_triggered(workspace);
  if (failed_with(ready, Code::kInvalid)) return ready.error().message;
  TRY(ready);
  return "";
}

Result<Triggers::Pair> add_trigger_to(Triggers& triggers, const Call& call, const std::optional<Workspace>& source) {
  if (source && source->organization == call.organization.name && call.rights.in(source->place()) >= Role::kRead)
    return triggers.add(call.access, *source);
  return fail(Code::kInvalid, "the source is no workspace that you may read", "See: tfkeep admin workspace list");
}

void mount_triggers(Mount& mount) {
  Services& services = mount.services;
  auto& triggers = mount.own<Triggers>(mount.storage.documents, services.organizations, services.catalog, services.runs,
                                       services.audit, services.clock);
  services.feed.subscribe("triggers", [&](const Event& event) -> Result<bool> {
    if (event.kind != Event::Kind::kRun || event.run->status != Status::kApplied) return false;
    TRY(triggers.fire(event.workspace, *event.run));
    return true;
  });
  const auto to = [&](auto serve) { return std::bind_front(serve, std::ref(triggers)); };
  constexpr std::string_view kAll = "/api/v2/workspaces/ws-{id}/run-triggers";
  constexpr std::string_view kIncludes = "workspace,sourceable";
  mount.add_pages(trigger_pages(triggers));
  mount.add_routes(refusing_other_queries({
      {"GET",
       kAll,
       with_role(Role::kRead),
       to(list_triggers),
       {.filters = "filter[run-trigger][type]", .includes = kIncludes}},
      {"POST", kAll, with_role(Role::kAdmin), to(add_trigger)},
      {"GET", "/api/v2/run-triggers/rt-{id}", with_role(Role::kRead), to(serve_trigger), {.includes = kIncludes}},
      {"DELETE", "/api/v2/run-triggers/rt-{id}", with_role(Role::kAdmin), to(serve_trigger)},
  }));
}

}  // namespace tfkeep::server
