#include "review/review.h"

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <format>
#include <functional>
#include <ranges>

#include "base/text.h"
#include "cli/ask/questions.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/review/plan_files.h"
#include "review/format/format.h"
#include "review/text/encoding.h"
#include "wrapper/run/plan_json.h"
#include "wrapper/run/provider_sets.h"

namespace tfkeep::cli {
namespace {

using review::Report;

using Format = std::function<std::string(const Report&)>;

struct Review : Invocation {
  std::vector<std::string> files = texts({"FILE",
                                          "a saved plan, its JSON or its text; a folder of them; - for standard input; "
                                          "NAME=FILE names one; with none, read what is piped in, or else plan now"});
  std::optional<std::string> title = text({"--title", "a heading for the report", "TEXT"});
  std::optional<std::string> format = text({"--format", "text, markdown, json, html or sarif", "FORMAT"});
  bool as_json = json_flag();
  std::vector<std::string> fail_on = texts(
      {"--fail-on", "exit with 2 on major, minor, patch, destroy, leak, risk, violation, check or incomplete", "WHAT"});
  bool exact = flag({"--exact", "show every change, even of order, spelling, defaults or copies"});
  bool is_alone = flag({"--alone", "do not ask whether other states use what the plan removes"});
  bool color = flag({"--color", "colour the text, even if it goes to no terminal"});
  bool no_color = flag({"--no-color", "never colour it"});
  std::vector<std::string> dashes = texts({"--", "Arguments after -- go to `plan`."}, Count::kAfterDashes);
};

Result<Format> format_of(const Review& given) {
  const std::string name = to_lower(given.format.value_or(given.as_json ? "json" : "text"));
  if (name == "json") return review::to_json;
  if (name == "html") return review::to_html;
  if (name == "markdown" || name == "md") return [](const Report& report) { return review::to_markdown(report); };
  if (name == "sarif") {
    const std::string file = given.files.size() == 1 ? given.files[0] : "-";
    return std::bind_back(review::to_sarif, file == "-" ? "plan" : file);
  }
  if (name != "text") {
    return fail(Code::kInvalid, std::format("\"{}\" is not a format", name),
                "Use text, markdown, json, html or sarif.");
  }
  const bool by_default = ::isatty(STDOUT_FILENO) == 1 && !given.host.environment.get("NO_COLOR");
  review::TextStyle style{.in_colour = !given.no_color && (by_default || given.color)};
  if (winsize window{}; ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col >= 60)
    style.width = window.ws_col;
  return std::bind_back(review::to_text, style);
}

struct Gate {
  std::string name;
  std::function<bool(const Report&)> is_closed_to;
};

Result<Gate> gate_named(std::string name) {
  if (name == "destroy") return Gate{name, [](const Report& report) { return report.summary.destroy > 0; }};
  if (name == "leak") return Gate{name, [](const Report& report) { return !report.leaks.empty(); }};
  if (name == "risk") return Gate{name, [](const Report& report) { return !report.risks.empty(); }};
  if (name == "violation") return Gate{name, [](const Report& report) { return !report.violations.empty(); }};
  if (name == "check") return Gate{name, [](const Report& report) { return !report.checks.empty(); }};
  if (name == "incomplete") return Gate{name, &Report::incomplete};
  if (const auto least = review::parse_verdict(name); least > review::Verdict::kNone) {
    return Gate{name, [least](const Report& report) { return report.verdict >= least; }};
  }
  return fail(
      Code::kInvalid, std::format("--fail-on does not know \"{}\"", name),
      "Use major, minor, patch, destroy, leak, risk, violation, check or incomplete, with commas between several.");
}

Result<std::vector<Gate>> gates_of(const Review& given) {
  std::vector<Gate> gates;
  for (const std::string& list : given.fail_on) {
    for (const std::string_view name : split(list, ',')) gates.push_back(TRY(gate_named(to_lower(trim(name)))));
  }
  return gates;
}

// Only the rules are read, so that a review does not depend on the store or the keys.
Result<std::vector<review::Rule>> rules_of(const Invocation& given) {
  const std::optional<SettingsFile> file = TRY(wrapper::find_settings(given.working_directory));
  return file ? review::load_rules(file->text, file->path.string()) : review::load_rules();
}

bool is_input_redirected() {
  struct stat input{};
  return ::fstat(STDIN_FILENO, &input) == 0 && (S_ISFIFO(input.st_mode) || S_ISREG(input.st_mode));
}

Result<std::vector<review::Input>> inputs_of(const Review& given) {
  if (!given.files.empty() && !given.dashes.empty()) {
    return fail(Code::kInvalid, "arguments for `plan` make no sense with a plan that is made",
                "Leave one of them out.");
  }
  if (!given.files.empty()) return plans_named(given.files, given);
  if (given.dashes.empty() && is_input_redirected()) {
    std::string bytes = TRY(read_all(STDIN_FILENO, "standard input"));
    if (!bytes.empty()) return plans_in(std::move(bytes), given);  // CI gives commands an empty pipe.
  }
  Project project = TRY(given.project());
  std::vector<std::string> arguments(std::from_range, given.dashes | std::views::drop(1));
  auto inputs = TRY(review::read_inputs(TRY(wrapper::plan_now(project, given.global, std::move(arguments)))));
  inputs.front().ask_for_sets = TRY(wrapper::sets_of_installed_providers(project));
  return inputs;
}

Result<> check_all_were_read(const Report& report) {
  std::vector<std::string> unread;
  for (const review::Unit& unit : report.units) {
    if (unit.errored) unread.push_back(unit.name);
  }
  if (unread.empty()) return {};
  return fail(Code::kInvalid,
              std::format("{} failed, or could not be reviewed: {}", counted(unread.size(), "unit"),
                          join_first(5, unread, ", ")),
              "The report's notes say why.");
}

Result<int> run_review(const Review& given) {
  const Format format = TRY(format_of(given));
  const std::vector<Gate> gates = TRY(gates_of(given));
  const std::vector<review::Rule> rules = TRY(rules_of(given));
  Report report = TRY(review::review(TRY(inputs_of(given)), rules, given.exact));
  if (!given.is_alone) add_uses_elsewhere(report, given, given.files.empty() ? "" : given.files.front());
  report.title = review::text::valid_utf8(given.title.value_or(""));
  TRY(print(format(report)));

  std::vector<std::string> closed;
  for (const Gate& gate : gates) {
    if (gate.is_closed_to(report)) closed.push_back(gate.name);
  }
  if (!closed.empty()) {
    given.console().notice(std::format("this plan fails --fail-on {}", join(closed, ",")));
    return kGateClosed;
  }
  TRY(check_all_were_read(report));
  if (report.errored && !gates.empty()) {
    return fail(Code::kFailed, "planning failed, so --fail-on cannot pass this plan", "Mend the error and plan again.");
  }
  return 0;
}

}  // namespace

std::vector<Command> review_commands() { return {command("review", "Show what a plan really changes", run_review)}; }

}  // namespace tfkeep::cli
