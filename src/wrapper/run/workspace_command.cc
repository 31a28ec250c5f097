#include "wrapper/run/workspace_command.h"

#include <unistd.h>

#include <format>

#include "base/text.h"
#include "engine/folder.h"
#include "json/message.h"
#include "tfstate/document.h"
#include "wrapper/fence/fence.h"
#include "wrapper/project/guards.h"
#include "wrapper/project/workspaces.h"
#include "wrapper/recovery/recover.h"

namespace tfkeep::wrapper {
namespace {

using engine::CommandLine;
using engine::kDefaultWorkspace;

// Scripts read these lines, so they are the engines' own.
Result<> print(std::string_view text) { return write_all(STDOUT_FILENO, text, "standard output"); }

// As Terraform 1.16 prints it.
std::string listing_as_json(const std::vector<std::string>& names, const std::string& current) {
  Message workspaces = Message::array();
  for (const std::string& name : names) {
    workspaces.push_back(name == current ? Message{{"name", name}, {"is_current", true}} : Message{{"name", name}});
  }
  return json::to_indented_text(
      {{"format_version", "1.0"}, {"workspaces", workspaces}, {"diagnostics", Message::array()}});
}

Result<> list(Project& project, bool as_json) {
  std::vector<std::string> names = {std::string(kDefaultWorkspace)};
  if (project.backend_file()) names.append_range(TRY(list_workspaces(TRY(project.open_base()))));
  if (as_json) return print(listing_as_json(names, project.workspace()));
  std::string text;
  for (const std::string& name : names) text += std::format("{} {}\n", name == project.workspace() ? '*' : ' ', name);
  return print(text + '\n');
}

Result<> check_may_select(const Project& project, const std::string& name) {
  if (project.host().environment.get("TF_WORKSPACE").value_or(name) == name) return {};
  return fail(Code::kInvalid, std::format("TF_WORKSPACE selects the workspace \"{}\"", project.workspace()),
              "Change that variable, or unset it.");
}

Result<> record_selection(const Project& project, const std::string& name) {
  return engine::select_workspace(project.working_directory(), project.host().environment, name);
}

Result<> create(Project& project, const std::string& name, const std::optional<std::string>& state_file) {
  std::string bytes;
  if (state_file) {
    bytes = without_byte_order_mark(TRY(read_file(project.working_directory() / *state_file, tfstate::kMaxStateSize)));
    if (!tfstate::looks_like_state(bytes)) {
      return fail(Code::kInvalid, std::format("{} does not hold a whole state file", *state_file),
                  "Give a file that `state pull` wrote.");
    }
  }
  State base = TRY(project.open_base(IfUnnamed::kStartFolder));
  const Result<> is_new = check_no_stray_workspace(project, base, name);
  if (failed_with(is_new, Code::kConflict)) TRY(is_new);
  if (!is_new)
    project.host().console->warning("cannot check whether the old backend has this workspace: " +
                                    is_new.error().message);
  State state = TRY(create_workspace(base, name));
  if (state_file) {
    const state::Version version = TRY(state.commit(bytes, {.operation = "workspace new", .who = user_at_host()}));
    TRY(state.publish_view(bytes, version.number));
  }
  TRY(record_selection(project, name));
  return print(std::format("Created and switched to workspace \"{}\"!\n", name));
}

Result<> select(Project& project, const std::string& name, bool may_create) {
  if (name != kDefaultWorkspace) {
    const State base = TRY(project.open_base(may_create ? IfUnnamed::kStartFolder : IfUnnamed::kFail));
    const Result<State> state = open_workspace(base, name);
    if (may_create && failed_with(state, Code::kNotFound)) return create(project, name, std::nullopt);
    if (!state) return std::unexpected(state.error());
  }
  TRY(record_selection(project, name));
  return print(std::format("Switched to workspace \"{}\".\n", name));
}

Result<> remove(Project& project, const std::string& name, bool force) {
  if (name == kDefaultWorkspace)
    return fail(Code::kInvalid, "the default workspace cannot be deleted", "To empty it, run: tfkeep destroy");
  if (name == project.workspace()) {
    return fail(Code::kInvalid, std::format("\"{}\" is the selected workspace", name), "Select another one first.");
  }
  State state = TRY(open_workspace(TRY(project.open_base()), name));
  TRY(check_nothing_unsaved(project, state));
  const std::optional<state::Snapshot> current = TRY(state.read_current());
  if (const Result<std::size_t> count = current ? tfstate::count_managed(current->bytes) : 0; count != 0 && !force) {
    return fail(Code::kConflict,
                std::format("the workspace \"{}\" still manages {}", name,
                            count ? counted(*count, "resource") : "a state that tfkeep cannot look into"),
                "Destroy them first. To delete it all the same: tfkeep workspace delete -force " + shell_quote(name));
  }
  TRY(state.mark_deleted(current ? current->version.id() : state::VersionId()));
  if (current) project.host().console->notice("its history stays, and comes back if you create it again");
  return print(std::format("Deleted workspace \"{}\"!\n", name));
}

}  // namespace

Result<> run_workspace_command(Project& project, const CommandLine& command_line) {
  const std::string action = command_line.subcommand();
  const std::vector<std::string> operands = command_line.operands();
  TRY(check_state_is_nowhere_else(project, command_line));
  project.set_backend_purpose(Purpose::kRunEngine);
  if (action == "list") return list(project, command_line.is_on("json"));
  if (operands.size() != 2 || (action != "new" && action != "select" && action != "delete")) {
    return fail(Code::kInvalid, "that is not `workspace list`, or `new`, `select` or `delete` with one name",
                "See: tfkeep workspace -help");
  }
  const std::string& name = operands[1];
  if (action == "delete") return remove(project, name, command_line.is_on("force"));
  TRY(check_may_select(project, name));
  if (name != kDefaultWorkspace) TRY(check_starts_no_state_in_ci(project));
  return action == "new" ? create(project, name, command_line.flag("state"))
                         : select(project, name, command_line.is_on("or-create"));
}

}  // namespace tfkeep::wrapper
