#include "wrapper/migrate/left_behind.h"

#include "base/text.h"
#include "wrapper/project/git.h"
#include "wrapper/project/guards.h"
#include "wrapper/remote/tfe_host.h"

namespace tfkeep::wrapper {
namespace {

// Only names are given.
Result<std::vector<std::string>> variables_of(const Project& project, const OldStates& old) {
  const hcl::Attributes settings = old.backend.value().attributes();
  const TfeHost host = TRY(TfeHost::named_by(project, settings));
  const std::string organization = percent_encode(engine::setting_or(settings, "organization").value_or(""));
  std::vector<std::string> found;
  for (const OldState& one : old.states) {
    const std::string name = engine::remote_workspace(settings, one.old_workspace).value_or("");
    Message workspace = TRY(
        host.call("GET", host.tfe(std::format("organizations/{}/workspaces/{}", organization, percent_encode(name)))));
    const std::string path = host.tfe("workspaces/" + percent_encode(workspace["data"].value("id", "")));
    Result<Message> variables = host.all_pages(path + "/all-vars");  // With those of variable sets.
    if (failed_with(variables, Code::kNotFound)) variables = host.all_pages(path + "/vars");
    for (Message& variable : TRY(std::move(variables))) {
      const Message& about = variable["attributes"];
      found.push_back(printable(std::format("{}: {} ({}{})", name, about.value("key", ""),
                                            about.value("category", "") == "env" ? "environment" : "input",
                                            about.value("sensitive", false) ? ", sensitive" : "")));
    }
  }
  return found;
}

}  // namespace

Result<> set_local_states_aside(const Project& project) {
  for (const Path& file : TRY(local_state_files(project))) {
    Path aside = file.string() + ".pre-tfkeep";
    for (int number = 2; path_exists(aside); ++number) aside = std::format("{}.pre-tfkeep-{}", file.string(), number);
    TRY(rename_file(file, aside));
  }
  return {};
}

Result<> list_plaintext(const Project& project, const OldStates& old, bool is_fenced) {
  std::vector<std::string> places;
  if (old.origin == OldStates::Origin::kBackend) {
    std::string backend = old.backend.value().description();
    if (old.backend->type == "local")
      backend += " at " + resolve(project.folder(), old.backend->settings.value("path", "")).string();
    places.push_back(
        is_fenced ? std::format("any earlier versions and backups that {} keeps (keep the fence itself)", backend)
                  : backend + ", with any versions and backups that it keeps");
  }
  if (old.origin == OldStates::Origin::kFile && is_file(old.states[0].description))
    places.push_back(old.states[0].description);
  for (const Path& entry : TRY(list_directory(project.working_directory()))) {
    const bool may_hold_state = is_file(entry) || entry.filename() == engine::kLocalWorkspacesFolder;
    if (entry.filename().string().contains(".tfstate") && entry.extension() != ".age" && may_hold_state &&
        !std::ranges::contains(places, entry.string())) {
      places.push_back(entry);
    }
  }
  if (places.empty()) return {};
  const bool could_be_committed = std::ranges::any_of(places, [&](const std::string& place) {
    return path_exists(place) && Path(place).parent_path() == project.folder() &&
           !git::ignored_by(place, project.host().environment);
  });
  for (std::string& place : places) place = printable(place);
  if (could_be_committed) places.emplace_back("Git does not ignore all of these, so take care not to commit them.");
  project.host().console->warning("the state is still in the clear here; delete these once you are satisfied:",
                                  join(places, "\n"));
  return {};
}

bool list_variables_left_behind(const Project& project, const OldStates& old) {
  if (!old.backend || (old.backend->type != "cloud" && old.backend->type != "remote")) return false;
  const std::string advice = "Give them to your runs before you apply, or the plan will differ.";
  Console& console = *project.host().console;
  const Result<std::vector<std::string>> variables = variables_of(project, old);
  if (!variables) {
    console.warning(
        "any variables of the old workspaces stay behind, and cannot be listed: " + variables.error().message, advice);
  } else if (!variables->empty()) {
    console.warning("these variables stay behind:", join(*variables, "\n") + '\n' + advice);
  }
  return !variables || !variables->empty();
}

}  // namespace tfkeep::wrapper
