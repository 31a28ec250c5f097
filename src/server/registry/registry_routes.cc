// The module registry: the engines' protocol, and tfkeep's own API.

#include "server/registry/registry_routes.h"

#include <format>

#include "base/text.h"
#include "server/web/authorize.h"
#include "server/web/tfe/requests.h"

namespace tfkeep::server {
namespace {

constexpr std::string_view kOfArchive = "module-archive";

Result<Response> list_module_versions(Registry& registry, Call& call) {
  const Module module = TRY(named_module(registry, call));
  Message versions = Message::array();
  for (const ModuleVersion& one : module.live_versions()) versions.push_back({{"version", one.name}});
  const std::string source = std::format("{}/{}/{}", module.organization, module.name, module.provider);
  return json_response({{"modules", Message::array({{{"source", source}, {"versions", versions}}})}});
}

// An engine sends no token to the URL that it is given, and tells the kind of archive by its ending.
Result<Response> locate_archive(Registry& registry, Call& call) {
  const Module module = TRY(named_module(registry, call));
  const ModuleVersion version = TRY(module.version(call.part("version")));
  TRY(call.services.audit.require(call.caller,
                                  {"module.read",
                                   module.organization,
                                   "",
                                   {{"module", module.name + '/' + module.provider}, {"version", version.name}}}));
  const std::string ticket = call.services.signed_tokens.issue(kOfArchive, {{"folder", version.folder}}, 5min);
  return Response{.status = 204,
                  .headers = {{"x-terraform-get", std::format("/api/registry/v1/archives/{}/module.tar.gz", ticket)}}};
}

Result<Response> send_archive(Registry& registry, Call& call) {
  const Message claims = TRY(call.services.signed_tokens.open(kOfArchive, call.part("ticket")));
  std::string archive = TRY(registry.archive_in(claims.at("folder")));
  return Response{.headers = {{"content-type", "application/gzip"}}, .body = std::move(archive)};
}

Message summary_of(const Call& call, const Module& module) {
  Message versions = Message::array();
  for (const ModuleVersion& one : module.live_versions())
    versions.push_back(
        {{"version", one.name}, {"digest", one.digest}, {"created", one.created}, {"publisher", one.publisher}});
  return {{"name", module.name},
          {"provider", module.provider},
          {"source", source_of(call, module)},
          {"versions", versions}};
}

Result<Response> list_own_modules(Registry& registry, Call& call) {
  TRY(check_reads_modules(call));
  Message all = Message::array();
  for (const Module& module : TRY(registry.list(call.organization.name))) all.push_back(summary_of(call, module));
  return json_response(all);
}

Result<Response> show_own_module(Registry& registry, Call& call) {
  const Module module = TRY(named_module(registry, call));
  Message answer = summary_of(call, module);
  answer["users"] = TRY(users_of(call, module));
  return json_response(answer);
}

Result<Response> show_own_version(Registry& registry, Call& call) {
  return json_response(TRY(registry.contents_of(TRY(TRY(named_module(registry, call)).version(call.part("version"))))));
}

Result<Response> publish_archive(Registry& registry, Call& call) {
  TRY(check_publishes_modules(call));
  const ModuleName name{call.organization.name, call.part("module"), call.part("provider")};
  const bool is_new = TRY(registry.publish(call.caller, name, call.part("version"), call.request.body));
  const std::string source = source_of(call, TRY(registry.get(name)));
  return json_response({{"source", source}, {"is_new", is_new}}, is_new ? 201 : 200);
}

}  // namespace

Result<> check_reads_modules(const Call& call) {
  return only_for("someone with the role read in some workspace", call.rights.reads_modules(), call);
}

Result<> check_publishes_modules(const Call& call) {
  return only_for("an admin of the organization, or a team with manage-modules", call.rights.publishes_modules(), call);
}

Result<Module> named_module(Registry& registry, const Call& call) {
  TRY(check_reads_modules(call));
  return registry.get({call.organization.name, call.part("module"), call.part("provider")});
}

std::string source_of(const Call& call, const Module& module) {
  return std::format("{}/{}/{}/{}", call.origin.substr(call.origin.find("://") + 3), module.organization, module.name,
                     module.provider);
}

Result<std::vector<ModuleUser>> users_of(const Call& call, const Module& module) {
  const std::string wanted = to_lower(std::format("{}/{}/{}", module.organization, module.name, module.provider));
  const auto is_it = [&](std::string_view source) {
    source = source.substr(0, source.find("//"));  // A folder within it may follow.
    const std::string_view host = source.substr(0, source.find('/'));
    return !host.starts_with("registry.terraform.") && !host.starts_with("registry.opentofu.") &&
           host != "app.terraform.io" && to_lower(source) == std::format("{}/{}", to_lower(host), wanted);
  };
  std::vector<ModuleUser> users;
  for (const Catalog::Listing all = TRY(call.services.catalog.list(module.organization));
       const auto& workspace : *all) {
    const WorkspaceAccess access{call.caller, *workspace, call.rights.in(workspace->place())};
    const std::optional<state::Head> head =
        access.role < Role::kRead ? std::nullopt : TRY(call.services.workspaces.peek(*workspace));
    if (!head || !head->current) continue;
    const std::vector<engine::Origin> origins =
        TRY(TRY(call.services.workspaces.state_for(access)).origins_of({&*head->current, 1}));
    for (const engine::Origin::Module& one : origins.front().modules) {
      if (is_it(one.source)) users.push_back({workspace->name, one.address, one.version});
    }
  }
  return users;
}

void mount_registry(Mount& mount) {
  auto& registry =
      mount.own<Registry>(mount.storage.documents, mount.storage.artifacts, mount.services.audit, mount.services.clock);
  mount.add_sweep("removing the files of unpublished modules", [&] { return registry.sweep(); });
  const auto to = [&](auto serve) { return std::bind_front(serve, std::ref(registry)); };
  constexpr std::string_view kVersion = "/api/tfkeep/v1/organizations/{org}/modules/{module}/{provider}/{version}";
  mount.add_pages(registry_pages(registry));
  mount.add_routes(refusing_other_queries(tfe_module_routes(registry)));
  mount.add_routes({
      {"GET", "/api/registry/v1/modules/{org}/{module}/{provider}/versions", kMemberOrRun, to(list_module_versions)},
      {"GET", "/api/registry/v1/modules/{org}/{module}/{provider}/{version}/download", kMemberOrRun,
       to(locate_archive)},
      {"GET", "/api/registry/v1/archives/{ticket}/module.tar.gz", kAnyone, to(send_archive)},
      {"GET", "/api/tfkeep/v1/organizations/{org}/modules", kMember, to(list_own_modules)},
      {"GET", "/api/tfkeep/v1/organizations/{org}/modules/{module}/{provider}", kMember, to(show_own_module)},
      {"GET", kVersion, kMember, to(show_own_version)},
      {"PUT", kVersion, kMember, to(publish_archive), {.max_body = ModuleContents::kMaxArchive}},
  });
}

}  // namespace tfkeep::server
