#include "wrapper/migrate/estate.h"

#include <re2/re2.h>

#include "base/text.h"
#include "os/memory_file.h"
#include "wrapper/fence/readers.h"
#include "wrapper/migrate/earlier_versions.h"
#include "wrapper/project/guards.h"

namespace tfkeep::wrapper {
namespace {

std::string terragrunt_text(const Path& folder) { return read_text_file(folder / "terragrunt.hcl").value_or(""); }

// A terragrunt.hcl with no module of its own is a parent that others include. A module for units has an empty backend
// block, and no state.
Result<bool> is_stack(const Project& project, const Path& root) {
  const Path& folder = project.working_directory();
  if (project.backend_file() || !TRY(local_state_files(project)).empty()) return true;
  if (project.is_bare_unit()) {
    static const RE2 kSourceOrInclude(R"((?m)^\s*include\b|\bsource\s*=)");
    return !TRY(engine::configuration_files(folder)).empty() || !is_file(folder / "terragrunt.hcl") ||
           RE2::PartialMatch(terragrunt_text(folder), kSourceOrInclude);
  }
  const std::optional<engine::Backend> backend = TRY(other_backend(project));
  if (!backend || backend->has_settings) return backend.has_value();
  return !std::ranges::contains(folder.lexically_relative(root), Path("modules")) &&
         !engine::is_called_as_module(folder, root);
}

// A command of ours for the stack's folder. With `through_terragrunt` it runs where the engine would.
Result<os::Command> command_for(const Estate& estate, const Stack& stack, bool through_terragrunt,
                                std::vector<std::string> words) {
  os::Command command{.program = resolve("/", os::this_program()), .environment = estate.host.environment};
  Environment& environment = command.environment;
  const Project project = TRY(Project::locate(estate.host, stack.folder));
  if (project.settings().engine) environment.set("TFKEEP_ENGINE", *project.settings().engine);
  command.arguments = {"-chdir=" + stack.folder.string()};
  if (through_terragrunt) {
    environment.set("TG_TF_PATH", command.program);
    environment.set("TFKEEP_UNMIGRATED", "run");  // For its `init`, and for the outputs of its dependencies.
    for (const char* name : {"TG_NON_INTERACTIVE", "TG_TF_FORWARD_STDOUT", "TG_NO_COLOR"})
      environment.set(name, "true");
    const std::optional<Path> terragrunt = os::find_program("terragrunt", environment);
    if (!terragrunt) return fail(Code::kInvalid, "cannot find terragrunt on PATH");
    command.program = *terragrunt;
    command.arguments = {"run", "--working-dir", stack.folder, "--no-auto-init", "--"};
  }
  command.arguments.append_range(std::move(words));
  return command;
}

struct Said {
  os::Captured captured;
  std::string errors;

  // The first error is the cause of the others.
  std::string reason() const {
    static const RE2 kColour(R"(\x1b\[[0-9;]*m)");
    static const RE2 kError(R"((?:tfkeep: error|Error): (.+))");
    static const RE2 kErrorOfTerragrunt(R"(ERROR +(?:error occurred:\s+\* )?(.+))");
    std::string text = errors;
    RE2::GlobalReplace(&text, kColour, "");
    std::string first;
    if (RE2::PartialMatch(text, kError, &first) || RE2::PartialMatch(text, kErrorOfTerragrunt, &first)) return first;
    return std::format("it failed with code {}", captured.exit_code);
  }
};

Result<Said> run_quietly(os::Command command) {
  const os::MemoryFile errors = TRY(os::MemoryFile::create());
  command.errors = errors.fd();
  Said said{.captured = TRY(os::capture(std::move(command)))};
  said.errors = TRY(errors.read());
  return said;
}

std::vector<std::string> options_for(const Estate& estate, const Stack& stack, std::string_view command) {
  std::vector<std::string> words = {std::string(command)};
  const bool has_moved = stack.survey.status == Survey::kMoved || stack.survey.status == Survey::kFenced;
  if (estate.server) words.append_range(std::vector<std::string>{"--to", *estate.server});
  if (has_moved && estate.server) return words;
  if (estate.options.fence) words.emplace_back("--fence");
  if (estate.options.sends_sensitive_outputs) words.emplace_back("--sensitive-outputs");
  if (estate.options.history && !has_moved && keeps_history(stack.survey.backend)) words.emplace_back("--history");
  for (const std::string& setting : estate.options.backend_config) {
    if (!stack.is_unit) words.push_back("--backend-config=" + setting);
  }
  return words;
}

Result<Survey> ask_for_survey(const Estate& estate, const Stack& stack, bool through_terragrunt) {
  const Said said =
      TRY(run_quietly(TRY(command_for(estate, stack, through_terragrunt, options_for(estate, stack, kSurveyCommand)))));
  const std::vector<std::string_view> output = lines(said.captured.output);  // A hook may have printed some.
  const auto line = std::ranges::find_if(output, [](std::string_view one) { return one.starts_with(R"({"status")"); });
  if (line == output.end()) return fail(Code::kFailed, said.reason());
  Survey found = TRY(json::decode_as<Survey>(*line, "the survey"));
  if (found.blocker.ends_with("` failed")) found.blocker += ": " + said.reason();
  return found;
}

// Terragrunt may give a backend's settings only to `init`. That is not run at once, because it would start a state for
// a unit that has no backend.
Result<Survey> survey_apart(const Estate& estate, const Stack& stack) {
  const bool through_terragrunt = stack.is_unit && !TRY(Project::locate(estate.host, stack.folder)).backend_file();
  Survey found = TRY(ask_for_survey(estate, stack, through_terragrunt));
  if (!found.needs_init || !through_terragrunt) return found;
  const Said said = TRY(run_quietly(TRY(command_for(estate, stack, true, {"init", "-input=false", "-no-color"}))));
  if (said.errors.contains(tfstate::kFenceProvider))
    return fail(Code::kConflict, "it has already moved; update your checkout");
  if (said.captured.exit_code != 0) return fail(Code::kFailed, said.reason());
  return ask_for_survey(estate, stack, true);
}

// Two folders on one key must not get a copy each.
void block_both(Stack& first, Stack& second) {
  for (const auto& [one, rival] : {std::pair(&first, &second), std::pair(&second, &first)}) {
    if (one->survey.status != Survey::kReady) continue;
    one->survey.status = Survey::kBlocked;
    one->survey.blocker = std::format("{} uses the same state", rival->label);
  }
}

void relate(std::vector<Stack>& stacks) {
  static const RE2 kDependency(R"re(config_path\s*=\s*"(?:\$\{get_terragrunt_dir\(\)\}/)?([^"$]+)")re");
  std::map<std::string, Stack*> by_place;
  std::map<std::string, Stack*> by_name;
  for (Stack& stack : stacks) {
    by_place[stack.folder] = &stack;
    for (const Survey::Part& part : stack.survey.parts) {
      if (part.place.empty() || part.size == 0) continue;
      Stack* const other = std::exchange(by_place[part.place], &stack);
      if (other != nullptr && other != &stack) block_both(stack, *other);
    }
    if (stack.survey.name.empty() || by_name.emplace(stack.survey.name, &stack).second) continue;
    stack.survey.status = Survey::kBlocked;
    stack.survey.blocker =
        std::format("its state would have the same name as that of {}", by_name[stack.survey.name]->label);
  }
  for (const Stack& reader : stacks) {
    std::vector<std::string> places = reader.survey.reads;
    const std::string text = terragrunt_text(reader.folder);
    re2::StringPiece rest = text;
    for (std::string path; RE2::FindAndConsume(&rest, kDependency, &path);)
      places.push_back(resolve(reader.folder, path));
    for (const std::string& place : places) {
      const auto read = by_place.find(place);
      if (read != by_place.end() && !std::ranges::contains(read->second->read_by, reader.label))
        read->second->read_by.push_back(reader.label);
    }
  }
}

// None if there is nothing to do.
std::optional<Result<os::Command>> next_step(const Estate& estate, const Stack& stack) {
  const Survey& found = stack.survey;
  const bool has_moved = found.status == Survey::kMoved || found.status == Survey::kFenced;
  if (found.status == Survey::kReady || (has_moved && estate.server))
    return command_for(estate, stack, stack.is_unit && !has_moved, options_for(estate, stack, "migrate"));
  if (found.status != Survey::kMoved || !estate.options.fence) return std::nullopt;
  if (found.has_old_copy) {
    std::vector<std::string> words = {"fence", "--all"};
    if (estate.options.sends_sensitive_outputs) words.emplace_back("--outputs=all");
    return command_for(estate, stack, false, std::move(words));
  }
  if (found.backend == "local") return std::nullopt;
  return command_for(estate, stack, stack.is_unit, options_for(estate, stack, "migrate"));
}

}  // namespace

Result<> Estate::find_stacks(const Path& root, bool descends) {
  for (const Path& folder : descends ? folders_below(root) : std::vector{root}) {
    const Result<Project> project = Project::locate(host, folder);
    if (folder == root && !project) return std::unexpected(project.error());
    // What is wrong with a folder shows in its survey.
    if (!project || is_stack(*project, root).value_or(true)) {
      stacks.push_back(
          {.folder = folder, .label = folder.lexically_relative(root), .is_unit = project && project->is_bare_unit()});
    }
  }
  if (stacks.empty()) {
    return fail(Code::kNotFound, std::format("there is no stack {} {}", descends ? "in or below" : "in", root.string()),
                "A stack is a folder with a backend block, a local state or a terragrunt.hcl.");
  }
  for (std::size_t count = 0; Stack& stack : stacks) {
    host.console->notice(std::format("[{}/{}] looking at {}", ++count, stacks.size(), stack.label));
    const Result<Survey> found = survey_apart(*this, stack);
    stack.survey = found ? *found : Survey{.status = Survey::kBlocked, .blocker = found.error().message};
  }
  relate(stacks);
  return {};
}

void Estate::move_stacks() {
  std::vector<std::pair<Stack*, Result<os::Command>>> steps;
  for (Stack& stack : stacks) {
    if (std::optional<Result<os::Command>> step = next_step(*this, stack)) steps.emplace_back(&stack, *std::move(step));
  }
  for (std::size_t count = 0; auto& [stack, step] : steps) {
    host.console->notice(std::format("[{}/{}] moving {}", ++count, steps.size(), stack->label));
    const Result<Said> said = step.and_then(run_quietly);
    if (said) host.console->write(said->errors);
    Survey& found = stack->survey;
    if (!said || said->captured.exit_code != 0) {
      found.status = Survey::kFailed;
      found.blocker = said ? said->reason() : said.error().message;
    } else if (server) {
      found.status = Survey::kOnServer;
    } else if (const Result<Survey> now = survey_apart(*this, *stack)) {
      found.status = now->status;
      found.blocker = now->blocker;
    }
  }
}

}  // namespace tfkeep::wrapper
