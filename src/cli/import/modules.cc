// Importing private modules.

#include <set>

#include "base/text.h"
#include "cli/import/pass.h"

namespace tfkeep::cli::importing {
namespace {

Result<> bring_module_version(Pass& pass, const Message& module, const std::string& version) {
  const std::string path =
      percent_encode(std::format("{}/{}/{}", text_of(module, "name"), text_of(module, "provider"), version), "/");
  if (!pass.is_dry_run) {
    const std::string archive =
        TRY(pass.source.download_module(percent_encode(text_of(module, "namespace")) + '/' + path));
    TRY(pass.admin.send("PUT", pass.admin.ours("modules/" + path), archive));
  }
  ++pass.report.brought["module version"];
  return {};
}

}  // namespace

Result<> bring_modules(Pass& pass) {
  std::set<std::string> present;
  for (const Message& module :
       pass.has_organization ? TRY(pass.admin.call("GET", pass.admin.ours("modules"))) : Message()) {
    for (const Message& one : module.at("versions"))
      present.insert(to_lower(
          std::format("{}/{} {}", module.value("name", ""), module.value("provider", ""), one.value("version", ""))));
  }
  for (const Message& module : TRY(pass.source.list_if_there(pass.there("registry-modules"))).all) {
    if (text_of(module, "registry-name") != "private")
      continue;  // The engines fetch a public one from its own registry.
    const std::string name = std::format("{}/{}", text_of(module, "name"), text_of(module, "provider"));
    for (const Message& one : attribute_of(module, "version-statuses")) {
      const std::string version = one.at("version");
      const std::string which = std::format("{} {}", name, version);
      if (one.value("status", "") != "ok" || present.contains(to_lower(which))) continue;
      TRY(pass.attempt("the module " + which, [&] { return bring_module_version(pass, module, version); }));
    }
    if (const Message repository = attribute_of(module, "vcs-repo"); repository.is_object()) {
      pass.leave(
          std::format("the link from the module {} to the repository {}", name, repository.value("identifier", "")),
          "tfkeep does not watch a git forge",
          "Have its CI run: " + pass.command(std::format("module publish {} VERSION", name)));
    }
  }
  return {};
}

}  // namespace tfkeep::cli::importing
