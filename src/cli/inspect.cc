// The commands that show a state and its history.
#include <unistd.h>

#include <format>

#include "base/text.h"
#include "cli/ask/answer_output.h"
#include "cli/ask/questions.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/review/diff_output.h"
#include "json/message.h"
#include "os/supervisor.h"
#include "review/state_diff.h"
#include "tfstate/inventory.h"
#include "wrapper/recovery/doctor.h"
#include "wrapper/remote/server_workspace.h"

namespace tfkeep::cli {
namespace {

using wrapper::ServerWorkspace;

std::unexpected<Error> fail_empty(std::string_view name) {
  return fail(Code::kNotFound, std::format("state \"{}\" has no version yet", name), "The first apply writes one.");
}

void warn_if_left(Console& console, const state::Head& head) {
  if (!head.has_left()) return;
  console.warning(std::format("state \"{}\" has {}; this is how it was when it left", head.name, head.lock->info));
}

// The history of a state that has left can still be read.
Result<State> open_to_read(Project& project) {
  project.see_departed();
  State state = TRY(project.open());
  warn_if_left(*project.host().console, TRY(state.head()));
  return state;
}

// The current one if there is no `number`.
Result<state::Snapshot> read_version(State& state, std::optional<std::uint64_t> number) {
  if (number) return state.read(*number);
  std::optional<state::Snapshot> current = TRY(state.read_current());
  if (!current) return fail_empty(state.name());
  return *std::move(current);
}

Result<int> set_view(Project& project, const std::string& text) {
  const std::optional<tfstate::ViewMode> mode = tfstate::parse_view_mode(text);
  if (!mode)
    return fail(Code::kInvalid, std::format("\"{}\" is not a view mode", text), "Use outline, redacted or none.");
  State state = TRY(project.open());
  const os::Uninterrupted uninterrupted;
  TRY(state.set_view_mode(*mode));
  project.host().console->notice(
      std::format("the view of \"{}\" is now {}, for everyone", state.name(), to_string(*mode)));
  return 0;
}

// Anyone who can write to the store can write a view.
Result<int> print_view(std::string_view text) {
  if (::isatty(STDOUT_FILENO) == 0) return print(text);
  std::string escaped;
  for (const std::string_view line : split(trim(text), '\n')) escaped += printable(line) + '\n';
  return print(escaped);
}

struct View : Invocation {
  std::optional<std::string> new_mode = text({"--set", "change what it shows: outline, redacted or none", "MODE"});
};

Result<int> view(const View& given) {
  Project project = TRY(given.project());
  if (const auto server = TRY(ServerWorkspace::of(project))) {
    if (!given.new_mode) return print_view(TRY(server->view()));
    return fail(Code::kInvalid, "a workspace on a server has no view mode to set", "Roles decide who sees what there.");
  }
  if (given.new_mode) return set_view(project, *given.new_mode);

  const store::Store store = TRY(project.store());
  const std::string name = TRY(project.name());
  const std::optional<state::StoredHead> stored = TRY(state::peek_head(store, name));
  if (!stored) return project.fail_missing(project.backend_file().value_or(wrapper::BackendFile()), name);
  const state::Head& head = stored->head;
  warn_if_left(given.console(), head);
  if (head.view == tfstate::ViewMode::kNone) {
    return fail(Code::kNotFound, std::format("state \"{}\" is stored without a view", name),
                "To publish one: tfkeep view --set outline");
  }
  if (!head.current) return fail_empty(name);

  const std::string refresh = std::format("To make it afresh: tfkeep view --set {}", to_string(head.view));
  const std::optional<std::string> text = TRY(state::read_view(store, name));
  if (!text) return fail(Code::kNotFound, std::format("the view of state \"{}\" has not been stored", name), refresh);
  if (const auto shown = tfstate::read_view_heading(*text).value_or(tfstate::ViewHeading());
      shown.version != head.version()) {
    given.console().warning(std::format("this view is stale: it shows version {}, and the state is at version {}",
                                        shown.version, head.version()),
                            head.lock ? "A run holds the lock, and will store a new view when it ends." : refresh);
  }
  return print_view(*text);
}

Result<std::vector<state::Version>> history_of(Project& project, std::vector<engine::Origin>& origins) {
  if (const auto server = TRY(ServerWorkspace::of(project))) return server->history(&origins);
  State state = TRY(open_to_read(project));
  std::vector<state::Version> versions = TRY(state.history());
  origins = TRY(state.origins_of(versions));
  return versions;
}

Result<int> history(const WithJson<>& given) {
  Project project = TRY(given.project());
  Message list = Message::array();
  std::vector<Row> rows = {{"VERSION", "CREATED", "SERIAL", "BYTES", "OPERATION", "WHO", "ACTOR", "COMMIT", "JOB"}};
  std::vector<engine::Origin> origins;
  const std::vector<state::Version> versions = TRY(history_of(project, origins));
  for (const auto& [version, origin] : std::views::zip(versions, origins)) {
    list.push_back({{"version", version.number},
                    {"created", format_time(version.created)},
                    {"serial", version.serial ? Message(*version.serial) : Message()},
                    {"size", version.size},
                    {"operation", version.operation},
                    {"who", version.who}});
    list.back().update(origin);
    list.back().erase("readers");
    rows.push_back({std::to_string(version.number), to_the_second(version.created),
                    version.serial ? std::to_string(*version.serial) : "-", std::to_string(version.size),
                    version.operation, version.who, origin.actor, short_commit(origin.commit, origin.tree),
                    origin.job_url});
  }
  if (rows.size() == 1) rows[0].resize(rows[0].size() - 3);
  return print(given.as_json ? json::to_indented_text(list) : table(without_empty_columns(std::move(rows))));
}

struct Diff : Invocation {
  std::optional<std::uint64_t> first = number({"A", "a version", "", Count::kRequired});
  std::optional<std::uint64_t> second = number({"B", "another; the current one by default"});
  bool exact = flag({"--exact", "show every difference, even of order, spelling or defaults"});
  bool as_json = json_flag();
};

Result<std::vector<review::ObjectChange>> changes_asked_for(const Diff& given) {
  Project project = TRY(given.project());
  if (const auto server = TRY(ServerWorkspace::of(project)))
    return server->diff(given.first, given.second, given.exact);
  State state = TRY(open_to_read(project));
  const state::Snapshot before = TRY(read_version(state, given.first));
  const state::Snapshot after = TRY(read_version(state, given.second));
  return review::diff_states(before.bytes, after.bytes, given.exact);
}

Result<int> diff(const Diff& given) {
  const std::vector<review::ObjectChange> changes = TRY(changes_asked_for(given));
  return print(given.as_json ? diff_as_json(changes) : diff_as_text(changes, given.exact));
}

struct OfVersion : Invocation {
  std::optional<std::uint64_t> version = number({"--version", "an earlier version", "N"});
};

struct Export : OfVersion {
  std::optional<std::string> orphan =
      text({"--orphan", "instead, a write that a restore has lost, as `doctor` names it", "NAME"});
};

Result<int> export_version(const Export& given) {
  Project project = TRY(given.project());
  if (const auto server = TRY(ServerWorkspace::of(project))) {
    if (!given.orphan) return print(TRY(server->read(given.version)));
    return fail(Code::kInvalid, "a server does not hand out orphans", "See: tfkeep admin workspace set-aside --help");
  }
  State state = TRY(open_to_read(project));
  if (given.orphan) {
    if (given.version) return fail(Code::kInvalid, "give --version or --orphan, not both");
    return print(TRY(state.read_orphan(*given.orphan)));
  }
  return print(TRY(read_version(state, given.version)).bytes);
}

struct Secrets : Asking {
  std::optional<std::uint64_t> version = number({"--version", "an earlier version", "N"});
  bool all = flag({"--all", "those of every state, oldest first, with the states that share each"});
};

Result<std::vector<tfstate::SecretLocation>> secrets_asked_for(const Secrets& given) {
  Project project = TRY(given.project());
  if (const auto server = TRY(ServerWorkspace::of(project))) return server->secrets(given.version);
  State state = TRY(open_to_read(project));
  return tfstate::list_secrets(TRY(read_version(state, given.version)).bytes);
}

Result<int> secrets(const Secrets& given) {
  if (given.all && given.version)
    return fail(Code::kInvalid, "--all is about the current versions, and takes no --version");
  if (given.all) return list_all_secrets(given);
  if (given.state || given.org || given.data) return fail(Code::kInvalid, "--state, --org and --data need --all");
  Message list = Message::array();
  std::vector<Row> rows = {{"ADDRESS", "PATH", "WHY"}};
  for (const tfstate::SecretLocation& secret : TRY(secrets_asked_for(given))) {
    list.push_back({{"address", secret.address}, {"path", secret.path}, {"reason", secret.reason}});
    rows.push_back({secret.address, secret.path.empty() ? "-" : secret.path, secret.reason});
  }
  if (given.as_json) return print(json::to_indented_text(list));
  return print(list.empty() ? "No secret was found.\n" : table(rows));
}

struct Doctor : Invocation {
  bool all = all_flag();
  bool as_json = json_flag();
};

Result<int> doctor(const Doctor& given) {
  Project project = TRY(given.project());
  Message list = Message::array();
  bool has_problem = false;
  wrapper::examine(project, given.all, [&](const wrapper::Finding& finding) {
    has_problem = has_problem || finding.health == wrapper::Health::kProblem;
    list.push_back({{"status", to_string(finding.health)},
                    {"subject", finding.subject},
                    {"message", finding.message},
                    {"remedy", finding.remedy}});
    if (given.as_json) return;
    std::string text =
        std::format("{:9}{}: {}\n", to_string(finding.health), printable(finding.subject), printable(finding.message));
    for (const std::string_view line : lines(finding.remedy)) text += std::format("{:11}{}\n", "", printable(line));
    best_effort(print(text));  // The exit code still tells.
  });
  if (given.as_json) TRY(print(json::to_indented_text(list)));
  return has_problem ? 1 : 0;
}

}  // namespace

std::vector<Command> inspecting_commands() {
  return {
      command("view", "Print the state with its secrets hidden; needs no key", view),
      command("history", "List the state's versions", history),
      command("diff", "Compare two versions, with secrets masked", diff),
      command("export", "Print the state's exact bytes, secrets included", export_version),
      command("secrets", "List where the secrets are and why each counts as one", secrets),
      command("doctor", "Check the store, the keys and every version, and say how to mend them", doctor),
  };
}

}  // namespace tfkeep::cli
