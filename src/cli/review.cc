#include "review/review.h"

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <format>
#include <functional>
#include <map>

#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "crypto/age.h"
#include "review/format/format.h"
#include "wrapper/run/plan_json.h"

namespace tfkeep::cli {
namespace {

using review::Report;

using Format = std::function<std::string(const Report&)>;

Result<Format> format_of(const Invocation& invocation) {
  const std::string name = invocation.format();
  if (name == "json") return review::to_json;
  if (name == "html") return review::to_html;
  if (name == "markdown" || name == "md") return [](const Report& report) { return review::to_markdown(report); };
  if (name == "sarif") {
    const std::string file = invocation.value("FILE").value_or("-");
    return std::bind_back(review::to_sarif, file == "-" ? "plan" : file);
  }
  if (name != "text") {
    return fail(Code::kInvalid, std::format("\"{}\" is not a format", name),
                "Use text, markdown, json, html or sarif.");
  }
  const bool by_default = ::isatty(STDOUT_FILENO) == 1 && !invocation.host.environment.get("NO_COLOR");
  review::TextStyle style{.in_colour = !invocation.has("--no-color") && (by_default || invocation.has("--color"))};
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
  if (const auto least = review::parse_verdict(name); least > review::Verdict::kNone) {
    return Gate{name, [least](const Report& report) { return report.verdict >= least; }};
  }
  return fail(Code::kInvalid, std::format("--fail-on does not know \"{}\"", name),
              "Use major, minor, patch, destroy, leak, risk or violation, with commas between several.");
}

Result<std::vector<Gate>> gates_of(const Invocation& invocation) {
  std::vector<Gate> gates;
  for (const std::string& list : invocation.values("--fail-on")) {
    for (const std::string_view name : split(list, ',')) gates.push_back(TRY(gate_named(to_lower(trim(name)))));
  }
  return gates;
}

// Only the rules are read, so that a review does not depend on the store or the keys.
Result<std::vector<review::Rule>> rules_of(const Invocation& invocation) {
  const std::optional<SettingsFile> file = TRY(wrapper::find_settings(invocation.working_directory));
  return file ? review::load_rules(file->text, file->path.string()) : review::load_rules();
}

bool is_input_redirected() {
  struct stat input{};
  return ::fstat(STDIN_FILENO, &input) == 0 && (S_ISFIFO(input.st_mode) || S_ISREG(input.st_mode));
}

// What the user gave us to review; nothing if we are to plan.
Result<std::optional<std::string>> given_plan(const Invocation& invocation) {
  const std::optional<std::string> name = invocation.value("FILE");
  if (name && invocation.has(kAfterDashes)) {
    return fail(Code::kInvalid, "arguments for `plan` make no sense with a plan that is made",
                "Leave one of them out.");
  }
  if (name && name != "-") return read_file(*invocation.file("FILE"));
  if (!name && (invocation.has(kAfterDashes) || !is_input_redirected())) return std::nullopt;
  std::string bytes = TRY(read_all(STDIN_FILENO, "standard input"));
  return name || !bytes.empty() ? std::optional(std::move(bytes)) : std::nullopt;  // CI gives commands an empty pipe.
}

Result<review::Input> input_of(const Invocation& invocation) {
  std::optional<std::string> given = TRY(given_plan(invocation));
  if (given && !review::is_saved_plan(*given) && !crypto::is_age_file(*given))
    return review::read_input(*std::move(given));
  wrapper::Project project = TRY(invocation.project());
  return review::read_input(TRY(given
                                    ? wrapper::show_plan(project, invocation.global, *given)
                                    : wrapper::plan_now(project, invocation.global, invocation.values(kAfterDashes))));
}

Result<int> run_review(const Invocation& invocation) {
  const Format format = TRY(format_of(invocation));
  const std::vector<Gate> gates = TRY(gates_of(invocation));
  const std::vector<review::Rule> rules = TRY(rules_of(invocation));
  const Report report = TRY(review::review(TRY(input_of(invocation)), rules, invocation.has("--exact")));
  TRY(print(format(report)));

  const auto closed = std::ranges::find_if(gates, [&](const Gate& gate) { return gate.is_closed_to(report); });
  if (closed != gates.end()) {
    invocation.console().notice(std::format("this plan fails --fail-on {}", closed->name));
    return kGateClosed;
  }
  if (report.errored && !gates.empty()) {
    return fail(Code::kFailed, "planning failed, so --fail-on cannot pass this plan", "Mend the error and plan again.");
  }
  return 0;
}

}  // namespace

std::vector<Command> review_commands() {
  return {{"review",
           "Show what a plan really changes",
           {{"FILE", "a saved plan, its JSON or its text; - for standard input; with none, plan now"},
            {"--format", "text, markdown, json, html or sarif", "FORMAT"},
            json_switch(),
            {"--fail-on", "exit with 2 on major, minor, patch, destroy, leak, risk or violation", "WHAT", Count::kAny},
            {"--exact", "set nothing aside"},
            {"--color", "colour the text, even if it goes to no terminal"},
            {"--no-color", "never colour it"},
            {std::string(kAfterDashes), "Arguments after -- go to `plan`."}},
           run_review}};
}

}  // namespace tfkeep::cli
