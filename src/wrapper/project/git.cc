#include "wrapper/project/git.h"

#include <fcntl.h>
#include <re2/re2.h>
#include <sys/file.h>

#include <algorithm>
#include <format>
#include <ranges>

#include "base/text.h"
#include "os/process.h"
#include "wrapper/project/backend_file.h"

namespace tfkeep::wrapper::git {
namespace {

constexpr std::string_view kIgnoreFile = ".gitignore";

// Its standard output, if it succeeds.
std::optional<std::string> ask(const Path& folder, Environment environment, std::vector<std::string> arguments,
                               std::optional<Duration> patience = {}) {
  const std::optional<Path> program = os::find_program("git", environment);
  const Fd nowhere(::open("/dev/null", O_RDWR | O_CLOEXEC));
  if (!program || !nowhere || !find_upward(folder, ".git")) return std::nullopt;
  // A hook that runs tfkeep has these set for its own repository.
  for (const char* name : {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"}) environment.unset(name);
  arguments.insert(arguments.begin(), {"-C", folder, "-c", "core.quotePath=false"});
  Result<os::Captured> answer = os::capture({.program = *program,
                                             .arguments = std::move(arguments),
                                             .environment = std::move(environment),
                                             .input = nowhere.get(),
                                             .errors = nowhere.get()},
                                            patience);
  return answer && answer->exit_code == 0 ? std::optional(std::move(answer->output)) : std::nullopt;
}

std::optional<std::vector<std::string>> roots(const Path& folder, const Environment& environment,
                                              std::vector<std::string> from) {
  from.insert(from.begin(), {"rev-list", "--max-parents=0"});
  const std::optional<std::string> listed = ask(folder, environment, std::move(from));
  if (!listed) return std::nullopt;
  auto found = lines(*listed) | std::ranges::to<std::vector<std::string>>();
  if (ask(folder, environment, {"rev-parse", "--is-shallow-repository"}) == "false\n") return found;
  // A shallow clone lists the commits where it was cut, but their text still names their parents.
  const auto is_first = [&](const std::string& id) {
    const std::optional<std::string> text = ask(folder, environment, {"cat-file", "commit", id});
    return text && !text->substr(0, text->find("\n\n")).contains("\nparent ");
  };
  return std::ranges::all_of(found, is_first) ? std::optional(std::move(found)) : std::nullopt;
}

std::string exception_for(const Path& file) { return '!' + file.filename().string(); }

}  // namespace

std::optional<std::vector<std::string>> first_commits(const Path& folder, const Environment& environment) {
  return roots(folder, environment, {"--all"});
}

std::string first_commit_of_branch(const Path& folder, const Environment& environment) {
  const auto found = roots(folder, environment, {"--first-parent", "HEAD", "--"});
  return found && !found->empty() ? found->front() : "";
}

std::optional<Status> status(const Path& folder, const Environment& environment) {
  constexpr Duration kPatience = 3s;  // A write may be waiting, with its lock.
  // Terragrunt runs many of these at once, and none may take the lock on git's index.
  const std::optional<std::string> listed =
      ask(folder, environment,
          {"--no-optional-locks", "status", "--porcelain=v2", "--branch", "--no-ahead-behind", "--untracked-files=all"},
          kPatience);
  if (!listed) {
    const std::optional<std::string> commit = ask(folder, environment, {"rev-parse", "--verify", "HEAD"}, 1s);
    return commit.transform([](const std::string& line) { return Status{.commit = std::string(trim(line))}; });
  }
  // A saved plan and the engine's folders say nothing of what was applied. Nor does the backend file, which we mend.
  static const RE2 kConfiguration(R"re((\.\./)*([^./][^/]*/)*[^./][^/]*\.(tf|tofu|tfvars|hcl)(\.json)?"?)re");
  Status found{.is_dirty = false};
  for (std::string_view line : lines(*listed)) {
    if (line.ends_with(kBackendFileName)) continue;
    if (take(line, "# branch.oid ")) {
      if (line != "(initial)") found.commit = line;
    } else if (take(line, "? ")) {
      found.is_dirty = found.is_dirty == true || RE2::FullMatch(line, kConfiguration);
    } else if (!line.starts_with('#')) {
      found.is_dirty = true;
    }
  }
  return found;
}

std::string user(const Path& folder, const Environment& environment) {
  const auto setting = [&](const char* name) { return ask(folder, environment, {"config", name}, 1s); };
  return std::string(trim(setting("user.email").or_else([&] { return setting("user.name"); }).value_or("")));
}

std::optional<Path> ignored_by(const Path& file, const Environment& environment) {
  const Path folder = file.parent_path();
  const std::optional<Path> top = find_upward(folder, ".git");
  if (top && os::find_program("git", environment)) {
    if (!ask(folder, environment, {"check-ignore", "--quiet", file.filename()})) return std::nullopt;
    const std::string rule = ask(folder, environment, {"check-ignore", "--verbose", file.filename()}).value_or("");
    return resolve(*top, rule.substr(0, rule.find(':')));
  }
  for (Path above = folder;; above = above.parent_path()) {
    const std::string text = read_text_file(above / kIgnoreFile).value_or("");
    for (const std::string_view rule : lines(text) | std::views::reverse) {
      if (rule == exception_for(file)) return std::nullopt;
      if (matches(rule, file.filename().native())) return above / kIgnoreFile;
    }
    if (above == top || above == above.parent_path()) return std::nullopt;
  }
}

Result<std::optional<Path>> stop_ignoring(const Path& file, const Environment& environment) {
  const std::optional<Path> source = ignored_by(file, environment);
  if (!source) return std::nullopt;
  // A user's own rules, which clones do not get, yield to any .gitignore. So does a file outside the project.
  const std::optional<Path> top = find_upward(file.parent_path(), ".git");
  const bool is_shared = top && source->filename() == kIgnoreFile && source->native().starts_with(top->native() + '/');
  Path target = is_shared ? *source : top.value_or(file.parent_path()) / kIgnoreFile;

  // Terragrunt runs many folders at once. Our caller may hold the lock on the project's own folder.
  const Fd turn = top ? TRY(lock_path(*top / ".git", LOCK_EX)) : Fd();
  const std::string text = TRY(read_file_if_present(target)).value_or("");
  const std::vector<std::string_view> rules = lines(text);
  if (!rules.empty() && rules.back() == exception_for(file)) return std::nullopt;
  const std::string_view end = text.contains("\r\n") ? "\r\n" : "\n";
  TRY(write_file(target,
                 std::format("{}{}# This file says which state is its folder's, so it must be committed.{}{}{}", text,
                             text.empty() || text.ends_with('\n') ? "" : end, end, exception_for(file), end),
                 {.mode = 0644}));
  return target;
}

}  // namespace tfkeep::wrapper::git
