// The report of an organization's last import. Plain JSON.

#include "server/imports/import_routes.h"

#include <format>

#include "protocol/api/import_report.h"

namespace tfkeep::server {
namespace {

std::string import_folder_of(const std::string& organization) { return "import-" + mark_of_organization(organization); }

Result<Response> show_import(Artifacts& artifacts, Call& call) {
  Message answer;
  answer["last"] = TRY(last_import(artifacts, call.organization.name));
  answer["missing_values"] = TRY(missing_values_in(call));
  return json_response(answer);
}

Result<Response> keep_import(Artifacts& artifacts, Call& call) {
  const api::ImportReport report = call.body();
  Message kept = report;
  kept.update({{"finished", call.services.clock.now()}, {"who", call.caller.identity.name}});
  const std::string folder = import_folder_of(call.organization.name);
  TRY(artifacts.add_folder(folder));
  TRY(artifacts.put(folder, "report", json::to_text(kept)));
  call.services.audit.record(call.caller, {"import.finish",
                                           call.organization.name,
                                           "",
                                           {{"source", report.source},
                                            {"source_locked", report.is_source_locked},
                                            {"brought", report.brought},
                                            {"left_over", report.left_over.size()}}});
  return done();
}

}  // namespace

Result<Message> last_import(Artifacts& artifacts, const std::string& organization) {
  return json::parse_message(TRY(artifacts.find(import_folder_of(organization), "report")).value_or("null"));
}

Result<std::vector<MissingValue>> missing_values_in(const Call& call) {
  const std::string& organization = call.organization.name;
  std::vector<VariableOwner> owners;
  for (VariableSet& set : TRY(call.services.variables.sets_in(organization)))
    owners.emplace_back(call.caller, std::move(set));
  for (const Catalog::Listing all = TRY(call.services.catalog.list(organization)); const auto& one : *all) {
    if (!one->setting("imported-from").empty()) owners.emplace_back(*one);
  }
  std::vector<MissingValue> missing;
  for (const VariableOwner& owner : owners) {
    const std::string page = owner.set ? std::format("/admin/{}/variable-sets/{}/", organization, owner.set->id)
                                       : std::format("/app/{}/variables/", owner.workspace.full_name());
    for (const Variable& one : TRY(call.services.variables.list(owner))) {
      if (one.is_missing)
        missing.push_back(
            {owner.workspace.name, owner.set ? owner.set->name : "", one.key, one.category, page + one.id});
    }
  }
  return missing;
}

void mount_imports(Mount& mount) {
  const auto to = [&](auto serve) { return std::bind_front(serve, std::ref(mount.storage.artifacts)); };
  constexpr std::string_view kPath = "/api/tfkeep/v1/organizations/{org}/import";
  mount.add_pages(import_pages(mount.storage.artifacts));
  mount.add_routes({{"GET", kPath, kOrganizationAdmin, to(show_import)},
                    {"PUT", kPath, kOrganizationAdmin, to(keep_import), {.max_body = std::size_t{32} << 20}}});
}

}  // namespace tfkeep::server
