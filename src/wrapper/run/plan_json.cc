#include "wrapper/run/plan_json.h"

#include <re2/re2.h>

#include <format>

#include "crypto/age.h"
#include "engine/folder.h"
#include "json/message.h"
#include "os/memory_file.h"
#include "wrapper/remote/server_workspace.h"
#include "wrapper/run/run.h"
#include "wrapper/run/saved_plan.h"

namespace tfkeep::wrapper {
namespace {

Result<std::string> show(const Project& project, const engine::CommandLine& global, const os::MemoryFile& plan) {
  os::Command command = TRY(engine_command(project, global.with({"show", "-json", plan.path()})));
  command.environment.unset_prefix("TF_CLI_ARGS");
  os::Captured shown = TRY(os::capture(command));
  if (shown.exit_code == 0) return std::move(shown.output);
  return fail(Code::kInvalid, std::format("{} cannot show the plan", command.program.filename().string()),
              "A saved plan needs the engine that made it, in its initialised folder.\n"
              "Elsewhere, review the output of `show -json`.");
}

std::unexpected<Error> fail_planning() {
  return fail(Code::kFailed, "planning failed, so there is nothing to review", "Mend what the engine reports above.");
}

bool has_planned(int exit_code) { return exit_code == 0 || exit_code == 2; }

// Under `cloud`, -out makes a remote run that anyone could then apply. The engine does not say whether a workspace's
// runs are remote, but if they are it refuses a -parallelism other than its default, before it starts anything.
// Answers false if it has, and so has saved no plan.
Result<bool> plan_unless_remote(const Project& project, engine::CommandLine command_line) {
  engine::CommandLine whole = command_line;
  TRY(whole.absorb(project.host().environment));
  if (whole.flag("parallelism").value_or("10") == "10") command_line.set_flag("parallelism", "9");
  const os::MemoryFile errors = TRY(os::MemoryFile::create());
  os::Command command = TRY(engine_command(project, command_line));
  command.errors = errors.fd();
  const os::Captured planned = TRY(os::capture(command));
  const std::string said = TRY(errors.read());
  if (!has_planned(planned.exit_code) && (said + planned.output).contains("Custom parallelism")) return false;
  project.host().console->write(said);
  if (!has_planned(planned.exit_code)) return fail_planning();
  return true;
}

// Makes a run that cannot be applied, and gives what the engine would have saved for one that can: its address.
Result<Message> plan_speculatively(const Project& project, const engine::CommandLine& command_line) {
  static const RE2 kLinkToRun(R"(https://([^/\s]+)/app/\S+/runs/(run-[-\w]+))");
  const os::Captured planned = TRY(os::capture(TRY(engine_command(project, command_line))));
  std::string host;
  std::string run;
  if (has_planned(planned.exit_code) && RE2::PartialMatch(planned.output, kLinkToRun, &host, &run)) {
    return Message{{"remote_plan_format", 1}, {"run_id", run}, {"hostname", host}};
  }
  project.host().console->write(planned.output);  // A remote run's errors are in its log.
  return fail_planning();
}

// Under `backend "remote"`, the engine can neither save a remote plan nor show one.
Result<std::string> fetch_plan(const TfeHost& host, const std::string& run) {
  Message described = TRY(host.call("GET", host.tfe("runs/" + run)));
  const std::string plan = described["data"]["relationships"]["plan"]["data"].value("id", "");
  return host.download(host.tfe(std::format("plans/{}/json-output", plan)));
}

}  // namespace

Result<std::string> show_plan(Project& project, const engine::CommandLine& global, std::string_view saved) {
  if (!crypto::is_age_file(saved)) return show(project, global, TRY(os::MemoryFile::create(saved)));
  return show(project, global, TRY(open_plan(TRY(project.open()), saved, "this")).file);
}

Result<std::string> plan_now(Project& project, const engine::CommandLine& global, std::vector<std::string> arguments) {
  if (TRY(engine::configuration_files(project.working_directory())).empty()) {
    return fail(Code::kInvalid, "there is no configuration here to plan", "Name a plan to review: tfkeep review FILE");
  }
  arguments.insert(arguments.begin(), {"plan", "-input=false"});
  engine::CommandLine command_line = global.with(std::move(arguments));
  if (command_line.flag("out")) {
    return fail(Code::kInvalid, "review saves no plan", "Run `tfkeep plan -out=FILE`, then `tfkeep review FILE`.");
  }
  const os::MemoryFile plan = TRY(os::MemoryFile::create());
  engine::CommandLine saving = command_line;
  saving.set_flag("out", plan.path().string());
  const auto backends = TRY(engine::declared_backends(project.working_directory()));
  const std::string type = project.backend_file() || backends.empty() ? "" : backends.back().type;
  if (const std::optional<ServerWorkspace> server = type == "remote" ? TRY(ServerWorkspace::of(project)) : std::nullopt;
      server && TRY(server->describe()).at("attributes").value("operations", false)) {
    return fetch_plan(server->host(), TRY(plan_speculatively(project, command_line)).at("run_id"));
  }
  if (type != "cloud") {
    if (!has_planned(TRY(run_silently(project, saving)))) return fail_planning();
  } else if (!TRY(plan_unless_remote(project, saving))) {
    return show(project, global,
                TRY(os::MemoryFile::create(json::to_text(TRY(plan_speculatively(project, command_line))))));
  }
  return show(project, global, plan);
}

}  // namespace tfkeep::wrapper
