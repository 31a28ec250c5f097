// The TFE API: the registry's modules and their versions.

#include <format>

#include "base/text.h"
#include "crypto/encoding.h"
#include "server/registry/registry_routes.h"
#include "server/web/tfe/answers.h"
#include "server/web/tfe/requests.h"

namespace tfkeep::server {
namespace {

namespace tfe = backend::tfe;

constexpr std::string_view kModuleUpload = "/api/v2/registry-modules/mod-{id}/upload/{ticket}";

// Without its prefix.
std::string id_of(const Module& module) {
  return std::format("{}-{}", mark_of_organization(module.organization),
                     crypto::to_hex(to_lower(module.name) + '/' + module.provider));
}

Result<Module> module_by_id(Registry& registry, const Call& call, std::string_view id) {
  TRY(check_reads_modules(call));
  const std::string name = crypto::from_hex(split(id, '-').back()).value_or("");
  return registry.get(
      {call.organization.name, std::string(split(name, '/').front()), std::string(split(name, '/').back())});
}

Result<Module> module_in_path(Registry& registry, const Call& call) {
  if (call.parts.contains("item")) return module_by_id(registry, call, call.part("item"));
  if (call.parts.contains("namespace") && call.part("namespace") != call.organization.name)
    return fail(Code::kNotFound, "a private module's namespace is its organization");
  return named_module(registry, call);
}

Message describe_module(const Module& module) {
  Message statuses = Message::array();
  for (const ModuleVersion& one : module.live_versions()) statuses.push_back({{"version", one.name}, {"status", "ok"}});
  return tfe::resource("registry-modules", "mod-" + id_of(module),
                       {{"name", module.name},
                        {"provider", module.provider},
                        {"namespace", module.organization},
                        {"registry-name", "private"},
                        {"no-code", false},
                        {"publishing-mechanism", "non_vcs"},
                        {"status", statuses.empty() ? "pending" : "setup_complete"},
                        {"version-statuses", statuses},
                        {"created-at", module.created}},
                       {{"organization", tfe::link("organizations", module.organization)}});
}

Message describe_module_version(const Module& module, const std::string& version, std::string_view status) {
  return tfe::resource("registry-module-versions", std::format("modver-{}-{}", id_of(module), crypto::to_hex(version)),
                       {{"version", version}, {"status", status}, {"source", "tfe-api"}},
                       {{"registry-module", tfe::link("registry-modules", "mod-" + id_of(module))}});
}

Result<Response> list_modules(Registry& registry, Call& call) {
  TRY(check_reads_modules(call));
  const auto passes = [&](const char* filter, std::string_view value) {
    return filter_of(call, filter).empty() || filter_of(call, filter) == value;
  };
  std::vector<Module> all = TRY(registry.list(call.organization.name));
  std::erase_if(all, [&](const Module& one) {
    return !is_asked_for(call, one.name) || !passes("filter[provider]", one.provider) ||
           !passes("filter[registry_name]", "private") || !passes("filter[organization_name]", one.organization);
  });
  return page_of(call.request, all.size(), [&](std::size_t at) { return describe_module(all[at]); });
}

Result<Response> create_module(Registry& registry, Call& call) {
  TRY(check_publishes_modules(call));
  const Message usual = {{"registry-name", "private"}, {"namespace", call.organization.name}};
  const Message given = TRY(accepted_data(call, {"name,provider", "", usual})).at("attributes");
  return tfe::document(describe_module(TRY(registry.create(
                           call.caller, {call.organization.name, given.at("name"), given.at("provider")}))),
                       201);
}

// A module has nothing that a PATCH could change.
Result<Response> show_module(Registry& registry, Call& call) {
  Message resource = describe_module(TRY(module_in_path(registry, call)));
  if (call.request.method == "PATCH") TRY(accepted_data(call, {.defaults = resource.at("attributes")}));
  return tfe::document(std::move(resource));
}

// Nothing is stored until the archive arrives.
Result<Response> announce_version(Registry& registry, Call& call) {
  TRY(check_publishes_modules(call));
  const Module module = TRY(module_in_path(registry, call));
  const std::string version =
      TRY(canonical_version(TRY(accepted_data(call, {"version"})).at("attributes").value("version", "")));
  if (module.version(version))
    return fail(Code::kInvalid, std::format("version {} is published already, and a version never changes", version));
  Message resource = describe_module_version(module, version, "pending");
  resource["links"] = {{"upload", call.signed_url(kModuleUpload, id_of(module), {{"version", version}})}};
  return tfe::document(std::move(resource), 201);
}

Result<Response> upload_version(Registry& registry, Call& call) {
  TRY(check_publishes_modules(call));
  const Module module = TRY(module_by_id(registry, call, call.part("id")));
  TRY(registry.publish(call.caller, module.full_name(), call.url_claims.value("version", ""), call.request.body));
  return Response{};
}

Result<Response> show_module_version(Registry& registry, Call& call) {
  const Module module = TRY(module_in_path(registry, call));
  return tfe::document(
      describe_module_version(module, TRY(module.version(filter_of(call, "module_version"))).name, "ok"));
}

Result<Response> remove_module(Registry& registry, Call& call) {
  TRY(check_publishes_modules(call));
  const std::string version = call.parts.contains("version") ? call.part("version") : "";
  if (call.parts.contains("version")) TRY(canonical_version(version));
  return registry.remove(call.caller, TRY(module_in_path(registry, call)).full_name(), version).transform(done);
}

Result<Response> remove_for_every_provider(Registry& registry, Call& call) {
  TRY(check_publishes_modules(call));
  std::vector<Module> all = TRY(registry.list(call.organization.name));
  std::erase_if(all, [&](const Module& one) {
    return to_lower(one.name) != to_lower(call.part("module")) || call.part("namespace") != one.organization;
  });
  if (all.empty()) return fail(Code::kNotFound, "there is no such module");
  for (const Module& one : all) TRY(registry.remove(call.caller, one.full_name(), ""));
  return done();
}

}  // namespace

std::vector<Route> tfe_module_routes(Registry& registry) {
  const auto to = [&](auto serve) { return std::bind_front(serve, std::ref(registry)); };
  constexpr std::string_view kAll = "/api/v2/organizations/{org}/registry-modules";
  constexpr std::string_view kOne =
      "/api/v2/organizations/{org}/registry-modules/private/{namespace}/{module}/{provider}";
  constexpr AccessRule kUploader{.scope = AccessRule::Scope::kMember, .is_by_signed_url = true};
  return {
      {"GET",
       kAll,
       kMember,
       to(list_modules),
       {.filters = "q,filter[provider],filter[registry_name],filter[organization_name]"}},
      {"POST", kAll, kMember, to(create_module)},
      {"GET", "/api/v2/registry-modules/mod-{item}", kMember, to(show_module)},
      {"GET", kOne, kMember, to(show_module)},
      {"PATCH", kOne, kMember, to(show_module)},
      {"DELETE", kOne, kMember, to(remove_module)},
      {"DELETE", "/api/v2/organizations/{org}/registry-modules/private/{namespace}/{module}", kMember,
       to(remove_for_every_provider)},
      {"DELETE", "/api/v2/organizations/{org}/registry-modules/private/{namespace}/{module}/{provider}/{version}",
       kMember, to(remove_module)},
      {"GET",
       "/api/v2/organizations/{org}/registry-modules/private/{namespace}/{module}/{provider}/version",
       kMember,
       to(show_module_version),
       {.filters = "module_version"}},
      {"POST", "/api/v2/organizations/{org}/registry-modules/private/{namespace}/{module}/{provider}/versions", kMember,
       to(announce_version)},
      {"POST", "/api/v2/registry-modules/{org}/{module}/{provider}/versions", kMember, to(announce_version)},
      {"PUT", kModuleUpload, kUploader, to(upload_version), {.max_body = ModuleContents::kMaxArchive}},
  };
}

}  // namespace tfkeep::server
