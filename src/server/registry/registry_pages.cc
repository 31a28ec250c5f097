// The console's pages of modules.

#include <array>
#include <format>

#include "base/text.h"
#include "server/registry/registry_routes.h"
#include "server/web/console/listing.h"

namespace tfkeep::server {
namespace {

std::string module_path(const Module& module) {
  return std::format("/registry/{}/{}/{}", module.organization, module.name, module.provider);
}

Result<Response> modules_page(Registry& registry, Call& call) {
  TRY(check_reads_modules(call));
  console::Section section{
      .title = "Modules",
      .lead =
          "The organization's private modules. terraform and tofu install them with the token that they have for this "
          "server.",
      .columns = {"Module", "Latest", "Published"},
      .if_empty = "There is no module. To publish one:",
      .command = "tfkeep admin module publish NAME/PROVIDER VERSION FOLDER --org " + call.organization.name};
  for (const Module& module : TRY(registry.list(call.organization.name))) {
    const std::vector<ModuleVersion> live = module.live_versions();
    section.rows.push_back({{{module.name + '/' + module.provider, "", module_path(module)},
                             {live.empty() ? "none yet" : live.front().name},
                             {live.empty() ? "" : format_time(live.front().created), "time"}}});
  }
  return console::show_listing(call, "modules", {section});
}

std::vector<console::Section> sections_about(const ModuleContents& contents) {
  console::Section inputs{.title = "Inputs", .columns = {"Name", "Type", "Default"}, .if_empty = "It has no input."};
  for (const ModuleContents::Input& one : contents.inputs) {
    inputs.rows.push_back(
        {{{one.name, "code", "", one.description},
          {one.type, "pre"},
          one.default_value.empty() ? console::Cell{"required", "warning"} : console::Cell{one.default_value, "pre"}}});
  }
  console::Section outputs{.title = "Outputs", .columns = {"Name", "Description"}, .if_empty = "It has no output."};
  for (const ModuleContents::Output& one : contents.outputs)
    outputs.rows.push_back({{{one.name, "code"}, {one.description}}});
  return {{.title = "README", .if_empty = contents.readme.empty() ? "It has no README." : "", .text = contents.readme},
          inputs,
          outputs};
}

Result<Response> module_page(Registry& registry, Call& call) {
  const Module module = TRY(named_module(registry, call));
  const std::vector<ModuleVersion> live = module.live_versions();
  std::vector<console::Section> sections = {{.title = module.name + '/' + module.provider}};
  if (live.empty()) {
    sections.front().if_empty = "It has no version yet.";
    return console::show_listing(call, "modules", sections);
  }
  const std::string wanted = console::asked(call, "version");
  const ModuleVersion shown = wanted.empty() ? live.front() : TRY(module.version(wanted));
  sections.front().text = std::format("module \"{}\" {{\n  source  = \"{}\"\n  version = \"{}\"\n}}", module.name,
                                      source_of(call, module), shown.name);
  sections.append_range(sections_about(TRY(registry.contents_of(shown))));
  console::Section users{
      .title = "Used by",
      .lead = "The workspaces that you may read, whose last apply on an agent or through tfkeep used it.",
      .columns = {"Workspace", "As", "Version"},
      .if_empty = "None of them uses it."};
  for (const ModuleUser& one : TRY(users_of(call, module)))
    users.rows.push_back({{{one.workspace, "", std::format("/app/{}/{}", module.organization, one.workspace)},
                           {one.address, "code"},
                           {one.version}}});
  console::Section versions{.title = "Versions", .columns = {"Version", "Published", "By"}};
  for (const ModuleVersion& one : live) {
    const std::string query = "?version=" + percent_encode(one.name);
    console::Row& row = versions.rows.emplace_back(console::Row{
        {{one.name, "", module_path(module) + query}, {format_time(one.created), "time"}, {one.publisher}}});
    if (call.rights.publishes_modules())
      row.actions = {{"Delete", std::format("{}/delete{}", module_path(module), query)}};
  }
  sections.append_range(std::array{users, versions});
  return console::show_listing(call, "modules", sections);
}

Result<Response> ask_to_delete_version(Registry& registry, Call& call) {
  TRY(check_publishes_modules(call));
  const Module module = TRY(named_module(registry, call));
  const ModuleVersion version = TRY(module.version(console::asked(call, "version")));
  return console::ask(call,
                      {.title = std::format("Delete version {} of {}/{}?", version.name, module.name, module.provider),
                       .lines = {"A stack that needs it can no longer be initialised. Its number can be published "
                                 "again only with the same files."},
                       .button = "Delete",
                       .back = module_path(module)});
}

Result<Response> delete_version(Registry& registry, Call& call) {
  TRY(check_publishes_modules(call));
  const Module module = TRY(named_module(registry, call));
  TRY(registry.remove(call.caller, module.full_name(), TRY(module.version(console::asked(call, "version"))).name));
  return console::report(call, "removed", module_path(module));
}

}  // namespace

std::vector<Route> registry_pages(Registry& registry) {
  const auto to = [&](auto serve) { return std::bind_front(serve, std::ref(registry)); };
  return console::joined({{{"GET", "/registry/{org}", kMember, to(modules_page)},
                           {"GET", "/registry/{org}/{module}/{provider}", kMember, to(module_page)}},
                          console::form_routes("/registry/{org}/{module}/{provider}/delete", kMember,
                                               to(ask_to_delete_version), to(delete_version))});
}

}  // namespace tfkeep::server
