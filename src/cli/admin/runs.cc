// The `admin` commands for runs.
#include <unistd.h>

#include <ranges>

#include "base/text.h"
#include "cli/admin/admin.h"
#include "cli/output.h"
#include "protocol/api/jobs.h"

namespace tfkeep::cli {
namespace {

struct OfRun : Admin {
  std::string run = required({"RUN", "its id"});
};

std::string run_path(const OfRun& admin) { return "/api/v2/runs/" + percent_encode(admin.run); }

struct ListRuns : Listing<> {
  std::string workspace = required({"WORKSPACE", "its name"});
  bool all = flag({"--all", "not just the latest"});
};

Result<int> list_runs(const ListRuns& admin) {
  const std::string path = std::format("/api/v2/workspaces/{}/runs", TRY(admin.workspace_id(admin.workspace)));
  const Message runs = admin.all ? TRY(admin.all_pages(path)) : TRY(admin.call("GET", path)).at("data");
  return admin.list(flattened(runs), {"id", "created-at", "kind", "status", "verdict", "needs-approval",
                                      "state-set-aside", "creator", "agent", "changed-since-plan"});
}

// The engine's colours pass. Nothing else that a terminal would act on does.
std::string harmless(std::string_view line, bool in_colour) {
  std::string text;
  for (std::size_t start = 0; (start = line.find("\x1b[")) != std::string_view::npos;) {
    const std::size_t end = line.find_first_not_of("0123456789;", start + 2);
    const bool is_colour = end != std::string_view::npos && line[end] == 'm';
    text += printable(line.substr(0, is_colour ? start : start + 2));
    if (is_colour && in_colour) text += line.substr(start, end + 1 - start);
    line.remove_prefix(is_colour ? end + 1 : start + 2);
  }
  return text + printable(line);
}

Result<int> show_log(const OfRun& admin) {
  const bool in_colour = ::isatty(STDOUT_FILENO) == 1 && !admin.host.environment.get("NO_COLOR");
  const Message run = TRY(admin.call("GET", run_path(admin) + "?include=plan,apply"));
  for (const Message& phase : run.at("included")) {
    const std::string url = phase.at("attributes").at("log-read-url");
    std::string log;
    for (std::size_t before = std::string::npos; std::exchange(before, log.size()) != log.size();) {
      log += TRY(admin.send("GET", std::format("{}?offset={}", url.substr(url.find("/api/")), log.size())));
    }
    std::erase_if(log, [](char c) { return c == '\x02' || c == '\x03'; });
    for (const std::string_view line : split(log, '\n') | std::views::drop(phase.at("type") == "applies" ? 3 : 0)) {
      TRY(print(harmless(line, in_colour) + '\n'));
    }
  }
  return 0;
}

Result<int> list_sources(const Listing<OfRun>& admin) {
  return admin.list(TRY(admin.call("GET", std::format("/api/tfkeep/v1/runs/{}/variables", percent_encode(admin.run)))),
                    {"key", "category", "source", "overrides"});
}

Result<int> approve(const OfRun& admin) {
  const Message before = TRY(admin.call("GET", run_path(admin))).at("data").at("attributes");
  if (const auto changes = before.value("changed-since-plan", std::vector<std::string>()); !changes.empty()) {
    admin.console().warning("the workspace may differ from what was planned", api::about_changes(changes));
  }
  TRY(admin.call("POST", run_path(admin) + "/actions/apply"));
  const bool still_waits = TRY(admin.call("GET", run_path(admin))).at("data").at("attributes").at("needs-approval");
  if (still_waits)
    return fail(Code::kDenied, "the run is confirmed, but only an admin of its workspace can approve it",
                "Ask one to run the same command.");
  return admin.report("the run will be applied");
}

Result<int> discard(const OfRun& admin) {
  TRY(admin.call("POST", run_path(admin) + "/actions/discard"));
  return admin.report("the run will not be applied");
}

struct CancelRun : OfRun {
  bool force = flag({"--force", "do not wait for its agent"});
};

Result<int> cancel(const CancelRun& admin) {
  TRY(admin.call("POST", run_path(admin) + (admin.force ? "/actions/force-cancel" : "/actions/cancel")));
  return admin.report("the run is canceled, or will be once its engine has stopped");
}

struct RecoverRun : Admin {
  std::string run_or_file =
      required({"RUN_OR_FILE", "a run whose state was set aside, or an agent's log or encrypted file"});
  bool force = flag({"--force", "even on top of a newer version"});
};

Result<int> recover(const RecoverRun& admin) {
  std::string run = admin.run_or_file;
  if (const Path file = admin.file_named(run); path_exists(file) || !run.starts_with("run-")) {
    const Message taken =
        json::parse_message(TRY(admin.send("POST", admin.ours("unsaved-states"), TRY(read_file(file)))));
    run = taken.at("run");
    if (taken.at("saved") == true) return admin.report(std::format("the state of {} is saved", run));
  }
  const Message saved = TRY(
      admin.call("POST", std::format("/api/tfkeep/v1/runs/{}/recover", percent_encode(run)), {{"force", admin.force}}));
  return admin.report(std::format("saved the state of {} as version {}", run, saved.value("version", 0)));
}

}  // namespace

std::vector<Command> run_commands() {
  return {
      admin_command("run list", "List a workspace's latest runs", list_runs),
      admin_command("run log", "Print a run's logs, with its review", show_log),
      admin_command("run variables", "Say where each of a run's variables came from", list_sources),
      admin_command("run approve", "Let a planned run be applied", approve),
      admin_command("run discard", "Drop a run that is waiting", discard),
      admin_command("run cancel", "Interrupt a run", cancel),
      admin_command("run recover", "Finish saving a state that a run failed to save", recover),
  };
}

}  // namespace tfkeep::cli
