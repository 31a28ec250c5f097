#include "cli/review/plan_files.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <format>
#include <map>
#include <set>

#include "base/text.h"
#include "crypto/age.h"
#include "engine/folder.h"
#include "wrapper/fence/readers.h"
#include "wrapper/run/plan_json.h"
#include "wrapper/run/provider_sets.h"

namespace tfkeep::cli {
namespace {

struct PlanFile {
  std::string name;  // Of its unit.
  std::string path;  // As the user would type it.
  bool is_named = false;
};

bool is_folder(const Path& path) { return path_exists(path / "."); }

bool has_plain_name(const Path& file) { return to_lower(file.stem().string()) == "plan" || file.stem() == "tfplan"; }

bool may_be_plan(const Path& file) {
  constexpr auto kEndings = std::to_array<std::string_view>({".json", ".txt", ".log", ".out", ".plan", ".tfplan"});
  const std::string name = to_lower(file.filename().string());
  const bool is_other = name.starts_with('.') || name.ends_with(".tf.json") || name.ends_with(".tfvars.json") ||
                        name.ends_with(".hcl.json") || name.ends_with(".tofu.json");
  const auto ends_so = [&](std::string_view ending) { return name.ends_with(ending); };
  return !is_other && (name == "plan" || name == "tfplan" || std::ranges::any_of(kEndings, ends_so));
}

// prod/db/tfplan.json is the unit prod/db, and prod/db.json is too.
std::string unit_of(Path file) {
  file = file.lexically_normal();
  if (const std::size_t cache = file.string().find("/.terragrunt-cache/"); cache != std::string::npos)
    return file.string().substr(0, cache);
  if (has_plain_name(file) && file.has_parent_path()) return file.parent_path();
  return file.replace_extension();
}

// JSON says the most, and text the least.
int rank_of(const Path& file) {
  const std::string ending = to_lower(file.extension().string());
  return (ending == ".json" ? 0 : 1) + (ending == ".txt" || ending == ".log" ? 1 : 0);
}

// Files that differ only in their endings are taken for one plan in several forms, unless those are of one rank.
Result<std::vector<PlanFile>> files_in(const Path& folder, const std::string& typed, Console& console) {
  std::map<Path, std::vector<Path>> by_stem;
  for (const Path& below : wrapper::folders_below(folder)) {
    for (const Path& entry : TRY(list_directory(below))) {
      if (!may_be_plan(entry) || !is_file(below / entry)) continue;
      const Path file = (below / entry).lexically_relative(folder).lexically_normal();
      Path stem = Path(file).replace_extension();
      if (stem.has_extension() && may_be_plan(stem)) stem.replace_extension();  // As in prod.tfplan.json.
      by_stem[stem].push_back(file);
    }
  }
  if (by_stem.empty()) {
    return fail(
        Code::kNotFound, std::format("there is no plan in the folder {}", typed),
        "A plan's name ends in .json, .txt, .log, .out, .plan or .tfplan, or is tfplan. Name any other file itself.");
  }
  std::vector<PlanFile> files;
  std::vector<std::string> passed_over;
  for (const auto& [stem, forms] : by_stem) {
    const int best = rank_of(std::ranges::min(forms, {}, rank_of));
    for (const Path& file : forms) {
      const std::string path = (Path(typed) / file).lexically_normal();
      if (rank_of(file) == best) files.push_back({unit_of(Path(stem) += file.extension()), path});
      if (rank_of(file) != best) passed_over.push_back(path);
    }
  }
  if (!passed_over.empty())
    console.notice(std::format("passed over what seems to be the same plan in another form: {}",
                               join_first(3, passed_over, ", ")));
  return files;
}

Result<std::vector<PlanFile>> files_of_operand(const std::string& operand, const Invocation& given) {
  const std::size_t equals = path_exists(given.file_named(operand)) ? std::string::npos : operand.find('=');
  const std::string name = equals == std::string::npos ? "" : operand.substr(0, equals);
  const std::string path = equals == std::string::npos ? operand : operand.substr(equals + 1);
  if (path.empty() || equals == 0)
    return fail(Code::kInvalid, std::format("\"{}\" lacks a name or a file", operand),
                "Write NAME=FILE, or only FILE.");
  if (path == "-" || !is_folder(given.file_named(path))) {
    if (!name.empty()) return std::vector<PlanFile>{{name, path, true}};
    return std::vector<PlanFile>{{path == "-" ? "standard input" : unit_of(path), path}};
  }
  std::vector<PlanFile> files = TRY(files_in(resolve(given.working_directory, path), path, given.console()));
  for (PlanFile& file : files) {
    if (!name.empty()) file.name = files.size() == 1 ? name : std::format("{}/{}", name, file.name);
  }
  return files;
}

Result<std::string> bytes_of(const std::string& path, const Invocation& given) {
  return path == "-" ? read_all(STDIN_FILENO, "standard input") : read_file(given.file_named(path));
}

// A saved plan that lies in a stack's folder is that stack's.
Result<std::vector<review::Input>> plans_of(const PlanFile& file, Invocation given) {
  std::string bytes = TRY(bytes_of(file.path, given));
  const Path folder = resolve(given.working_directory, given.file_named(file.path).parent_path());
  if (file.path != "-" && folder != given.working_directory && !TRY(engine::configuration_files(folder)).empty()) {
    given.working_directory = folder;
    given.global = engine::CommandLine({"-chdir=" + folder.string()});
  }
  return plans_in(std::move(bytes), given);
}

// Units that would have one name are told apart by their whole paths.
Result<> make_names_differ(std::vector<PlanFile>& files) {
  std::map<std::string, std::size_t> uses;
  std::set<std::string> chosen;
  std::set<Path> paths;
  for (const PlanFile& file : files) {
    ++uses[file.name];
    if (file.is_named && !chosen.insert(file.name).second)
      return fail(Code::kInvalid, std::format("two plans are named \"{}\"", file.name), "Give each a name of its own.");
  }
  std::erase_if(files, [&](const PlanFile& file) {
    return !paths.insert(Path(file.path).lexically_normal()).second && !file.is_named;
  });
  for (const PlanFile& file : files) {
    if (unit_of(file.path) != file.name) ++uses[unit_of(file.path)];
  }
  for (PlanFile& file : files) {
    if (!file.is_named && uses[file.name] > 1)
      file.name = uses[unit_of(file.path)] > 1 ? file.path : unit_of(file.path);
  }
  return {};
}

// The log of a run may be given beside the plans that the run has saved. A plan says more than its text, but the
// file of a unit that has failed is left from an earlier run.
void add_units_of_log(std::vector<review::Input> log, const PlanFile& file, std::vector<review::Input>& inputs,
                      Console& console) {
  std::map<std::string, std::size_t> saved;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].is_partial && !file.is_named) saved[inputs[i].unit] = i;
  }
  const auto is_saved = [&](const review::Input& one) { return one.is_partial && saved.contains(one.unit); };
  const bool is_of_saved = std::ranges::any_of(log, is_saved);
  if (is_of_saved) console.notice(std::format("took {} for the log of the run that saved the other plans", file.path));
  for (review::Input& input : log) {
    if (const auto same = saved.find(input.unit); !is_of_saved || same == saved.end()) {
      if (!is_of_saved) input.unit = std::format("{}/{}", file.name, input.unit);
      inputs.push_back(std::move(input));
    } else if (input.failure || input.errored) {
      inputs[same->second] = std::move(input);
    }
  }
}

}  // namespace

Result<std::vector<review::Input>> plans_in(std::string bytes, const Invocation& given) {
  if (!review::is_saved_plan(bytes) && !crypto::is_age_file(bytes)) return review::read_inputs(std::move(bytes));
  Project project = TRY(given.project());
  std::vector<review::Input> inputs = TRY(review::read_inputs(TRY(wrapper::show_plan(project, given.global, bytes))));
  inputs.front().ask_for_sets = TRY(wrapper::sets_of_installed_providers(project));
  return inputs;
}

Result<std::vector<review::Input>> plans_named(std::span<const std::string> operands, const Invocation& given) {
  std::vector<PlanFile> files;
  for (const std::string& operand : operands) files.append_range(TRY(files_of_operand(operand, given)));
  if (files.size() == 1 && files[0].path == operands[0] && operands.size() == 1) {
    // A lone saved plan is this folder's, wherever it lies, if this folder has a configuration.
    const bool is_in_stack = !TRY(engine::configuration_files(given.working_directory)).empty();
    return is_in_stack ? plans_in(TRY(bytes_of(operands[0], given)), given) : plans_of(files[0], given);
  }
  TRY(make_names_differ(files));
  std::vector<review::Input> inputs;
  std::vector<std::pair<const PlanFile*, std::vector<review::Input>>> logs;
  for (const PlanFile& file : files) {
    Result<std::vector<review::Input>> found = plans_of(file, given);
    if (!found) found = std::vector<review::Input>{{.failure = found.error()}};
    for (review::Input& input : *found) input.file = file.path == "-" ? "" : file.path;
    if (found->size() > 1) {
      logs.emplace_back(&file, *std::move(found));
    } else {
      inputs.emplace_back(std::move(found->front())).unit = file.name;
    }
  }
  for (auto& [file, log] : logs) add_units_of_log(std::move(log), *file, inputs, given.console());
  return inputs;
}

}  // namespace tfkeep::cli
