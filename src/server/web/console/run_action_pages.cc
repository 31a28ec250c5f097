// Starting runs, and what people decide about them.
#include <format>

#include "server/web/console/forms.h"
#include "server/web/console/run_status.h"

namespace tfkeep::server::console {
namespace {

Result<Response> ask_to_start(Call& call) {
  Field kind{.name = "kind",
             .label = "What to do",
             .value = "plan",
             .kind = "choice",
             .choices = {{"plan", "Plan only"}, {"drift", "Check for drift"}}};
  if (call.access.role >= Role::kWrite) kind.choices.push_back({"apply", "Plan, and then ask whether to apply"});
  return show_form(call,
                   {.title = "Start a run",
                    .lines = {"It uses the files that an agent last applied. To run newer ones, use terraform or tofu.",
                              "Any -var, -var-file or TF_VAR_ value that was given to that apply is used again, and "
                              "wins over the workspace's variables."},
                    .fields = {kind, once_field()},
                    .button = "Start",
                    .back = path_of(call.access.workspace) + "/runs"});
}

Result<Response> start_run(Call& call) {
  TRY(check_is_first_sending(call));
  const std::string kind = posted(call)["kind"];
  RunActions& runs = call.services.runs;
  const Run run =
      TRY(kind == "drift" ? runs.check_for_drift_now(call.access) : runs.plan_again(call.access, kind != "apply"));
  return redirect(std::format("{}/runs/{}", path_of(call.access.workspace), run.id));
}

std::unexpected<Error> fail_decided(const Run& run, std::string_view verb) {
  return fail(Code::kConflict,
              std::format("there is nothing for you to {}, because this run's status is now: {}", verb,
                          describe_run(run).at("condition").get<std::string>()),
              "Look at the run again.");
}

Result<Response> ask_to_apply(Call& call) {
  const Run run = TRY(named_run(call));
  if (!may_say_yes(call, run)) return fail_decided(run, "approve");
  const api::Planned& planned = run.planned;
  const bool must_wait = run.awaits_approval() && call.access.role != Role::kAdmin;
  std::string then = must_wait ? "It waits for an admin's approval." : TRY(wait_to_apply(call, run)).text;
  if (then.starts_with("It waits")) then.insert(then.find(' '), " then");
  Question question{.title = std::format("Apply this plan to {}?", call.access.workspace.name),
                    .lines = {std::format("The verdict is {}: {} to add, {} to change, {} to destroy.", planned.verdict,
                                          planned.add, planned.change, planned.destroy),
                              then},
                    .button = must_wait ? "Confirm, and wait for an admin" : "Approve and apply",
                    .back = run_path(call),
                    .is_dangerous = planned.destroy > 0};
  const std::vector<std::string> changes = TRY(call.services.run_files.changes_since_plan(call.access.workspace, run));
  if (!changes.empty()) question.lines.push_back(api::about_changes(changes));
  return ask(call, question);
}

Result<Response> ask_to_stop(Call& call) {
  const Run run = TRY(named_run(call));
  TRY(check_may_stop(call.access, run));
  if (run.is_over()) return fail_decided(run, "stop");
  const std::string_view verb = call.request.path().ends_with("/discard") ? "Discard" : "Cancel";
  if (run.status != Status::kApplying) {
    return ask(call, {.title = std::format("{} this run?", verb),
                      .lines = {"It has changed nothing. Its plan can then no longer be applied."},
                      .button = std::format("{} the run", verb),
                      .back = run_path(call)});
  }
  if (verb == "Discard") return fail_decided(run, "discard");
  return ask(call, {.title = "Interrupt this apply?",
                    .lines = {"The engine is interrupted. What it has changed stays changed, and is saved."},
                    .button = "Interrupt the apply",
                    .back = run_path(call),
                    .hidden = {{"interrupt", "yes"}}});
}

Result<Response> apply_run(Call& call) {
  TRY(call.services.runs.confirm(call.access, TRY(named_run(call)).id));
  return redirect(run_path(call));
}

Result<Response> discard_run(Call& call) {
  TRY(call.services.runs.discard(call.access, TRY(named_run(call)).id));
  return redirect(run_path(call));
}

Result<Response> cancel_run(Call& call) {
  using enum RunActions::Urgency;
  TRY(call.services.runs.cancel(call.access, TRY(named_run(call)).id,
                                posted(call).contains("interrupt") ? kInterrupt : kUnlessApplying));
  return redirect(run_path(call));
}

}  // namespace

std::vector<Route> run_action_pages() {
  using enum Role;
  return joined({form_routes("/app/{org}/{name}/runs/new", with_role(kPlan), ask_to_start, start_run),
                 form_routes("/app/{org}/{name}/runs/run-{run}/apply", with_role(kWrite), ask_to_apply, apply_run),
                 form_routes("/app/{org}/{name}/runs/run-{run}/discard", with_role(kPlan), ask_to_stop, discard_run),
                 form_routes("/app/{org}/{name}/runs/run-{run}/cancel", with_role(kPlan), ask_to_stop, cancel_run)});
}

}  // namespace tfkeep::server::console
