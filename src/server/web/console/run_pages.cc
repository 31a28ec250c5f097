// A workspace's runs: their reviews, their logs, and what people decide about them.
#include <array>
#include <format>

#include "base/text.h"
#include "review/format/format.h"
#include "review/format/layout.h"
#include "review/masked_review.h"
#include "server/runs/logs.h"
#include "server/web/console/console.h"
#include "server/web/html/ansi.h"
#include "server/web/html/page.h"
#include "server/web/html/templates.h"

namespace tfkeep::server::console {
namespace {

Result<Run> named_run(const Call& call) {
  const std::string id = "run-" + call.part("run");
  if (workspace_key_in(id) != call.access.workspace.key)
    return fail(Code::kNotFound, "the workspace has no such run", "Choose one from the workspace's list of runs.");
  return call.services.run_store.find(id);
}

std::string run_path(const Call& call) { return path_of(call.access.workspace) + "/runs/run-" + call.part("run"); }

// Changes whenever the top of the run's page would.
std::string progress_mark_of(const Run& run) {
  return std::format("{}.{}.{}", std::to_underlying(run.status), run.awaits_approval(), run.is_cancel_wanted);
}

// What a person calls the run's status, and the tone of its badge.
std::pair<std::string_view, std::string_view> condition_of(const Run& run) {
  if (run.is_cancel_wanted && !run.is_over()) return {"canceling", "warning"};
  if (run.awaits_approval()) return {"needs an admin's approval", "warning"};
  switch (run.status) {
    case Status::kUnknown: return {"in a later release's hands", "plain"};
    case Status::kPending: return {"waiting its turn", "busy"};
    case Status::kPlanQueued:
    case Status::kApplyQueued: return {"waiting for an agent", "busy"};
    case Status::kPlanning: return {"planning", "busy"};
    case Status::kPlanned:
    case Status::kPlannedAndSaved: return {"needs approval", "warning"};
    case Status::kConfirmed: return {"approved", "busy"};
    case Status::kApplying: return {"applying", "busy"};
    case Status::kPlannedAndFinished: return {run.planned.has_changes ? "planned" : "no changes", "plain"};
    case Status::kApplied: return {"applied", "good"};
    case Status::kErrored: return {"failed", "bad"};
    case Status::kCanceled: return {"canceled", "plain"};
    case Status::kDiscarded: return {"discarded", "plain"};
  }
  std::unreachable();
}

Result<Response> list_runs(Call& call) {
  const std::vector<std::string> ids = TRY(call.services.run_store.ids(call.access.workspace.key));
  const auto run = [&](std::size_t at) { return call.services.run_store.find(ids[at]).transform(describe_run); };
  auto list = TRY(paged(call, ids.size(), run));
  return show_in_workspace(call, "runs", {{"list", std::move(list)}});
}

Message describe_line(const review::Line& line) {
  constexpr auto kTones = std::to_array<std::string_view>({"", "green", "red", "yellow", "red", "grey"});
  return {{"tone", kTones.at(std::to_underlying(line.tone))},
          {"sign", line.sign},
          {"text", line.text},
          {"depth", line.depth}};
}

// Null until there is one. Its blocks are paged, the gravest first.
Result<Message> review_of(const Call& call, const Run& run) {
  if (run.plan.status != "finished") return Message();
  const auto stored = TRY(call.services.run_files.find(run, api::file::kReview));
  if (!stored) return Message();
  TRY(call.services.audit.require(call.caller,
                                  call.access.event("plan.read", {{"run", run.id}, {"part", api::file::kReview}})));
  const SharedMasker masker = TRY(masker_of(call));
  review::Report report = TRY(review::from_json(*stored));
  call.services.indexes.add_uses_elsewhere(call.asker(), call.access.workspace, run, report);
  const review::Layout layout = review::lay_out(review::masked(std::move(report), *masker));
  std::vector<std::pair<std::string_view, const review::Block*>> blocks;
  for (const review::Section& section : layout.sections) {
    for (const review::Block& block : section.blocks) blocks.emplace_back(section.title, &block);
  }
  const auto describe = [&](std::size_t at) {
    const auto& [title, block] = blocks[at];
    const bool is_first = at % kPageSize == 0 || blocks[at - 1].first != title;
    Message body = Message::array();
    for (const review::Line& line : block->body) body.push_back(describe_line(line));
    return Message{{"title", is_first ? title : ""}, {"heading", describe_line(block->heading)}, {"body", body}};
  };
  auto list = TRY(paged(call, blocks.size(), describe));
  return Message{{"counts", layout.counts}, {"list", std::move(list)}};
}

// The next piece of a log. A `cursor` is OFFSET.STYLE, or empty for the start.
Result<Message> piece_of_log(const Call& call, const Run& run, std::string_view phase, std::string_view cursor) {
  constexpr std::size_t kMost = std::size_t{256} << 10;
  const std::vector<std::string_view> parts = split(cursor, '.');
  const std::uint64_t offset = parse_unsigned(parts.front()).value_or(0);
  auto style = static_cast<Style>(parse_unsigned(parts.back()).value_or(0));
  const SharedMasker masker = TRY(masker_of(call));
  const LogReader reader = call.services.run_files.log_reader(*masker);
  std::string text = TRY(reader.read_plain(run, phase, offset, kMost));
  const bool has_more = text.size() == kMost;
  if (has_more || !run.phase(phase).is_over()) text.resize(settled_size(text));
  Message spans = Message::array();
  for (const Span& span : spans_of(text, style)) spans.push_back({{"classes", span.classes}, {"text", span.text}});
  return Message{{"phase", phase},
                 {"spans", std::move(spans)},
                 {"cursor", std::format("{}.{}", offset + text.size(), style)},
                 {"has_more", has_more}};
}

Result<std::vector<std::string>> changes_of(const Call& call, const Run& run) {
  return call.services.run_files.changes_since_plan(call.access.workspace, run);
}

Result<Response> show_run(Call& call) {
  const Run run = TRY(named_run(call));
  const Role role = call.access.role;
  const bool may_stop = check_may_stop(call.access, run).has_value();
  const bool may_approve = run.awaits_approval() && role == Role::kAdmin;
  Message logs = Message::array();
  for (const std::string_view phase : {api::kPlan, api::kApply})
    logs.push_back(TRY(piece_of_log(call, run, phase, "")));
  const bool has_late_state = !run.apply.log.empty() && TRY(call.services.set_aside.has(run.id));
  const auto changes = TRY(changes_of(call, run));
  auto its_review = TRY(review_of(call, run));
  return show_in_workspace(call, "run",
                           {{"run", describe_run(run)},
                            {"stage", progress_mark_of(run)},
                            {"may_apply", may_approve || (run.awaits_confirmation() && role >= Role::kWrite)},
                            {"may_discard", may_stop && run.awaits_confirmation()},
                            {"may_cancel", may_stop && run.is_cancelable()},
                            {"has_late_state", has_late_state},
                            {"changes", changes.empty() ? "" : api::about_changes(changes)},
                            {"review", std::move(its_review)},
                            {"logs", std::move(logs)}});
}

// What console.js polls.
Result<Response> progress(Call& call) {
  const Run run = TRY(named_run(call));
  Message answer = {{"stage", progress_mark_of(run)}, {"is_over", run.is_over()}};
  for (const std::string_view phase : {api::kPlan, api::kApply}) {
    Message log = TRY(piece_of_log(call, run, phase, asked(call, phase)));
    log["html"] = render("spans", {{"log", log}});
    log.erase("spans");
    answer["logs"].push_back(std::move(log));
  }
  return json_response(answer);
}

Result<Response> ask_to_apply(Call& call) {
  const Run run = TRY(named_run(call));
  const api::Planned& planned = run.planned;
  if (run.plan.status != "finished") return fail(Code::kConflict, "this run has no plan to apply", "Start a new run.");
  const bool must_wait = run.awaits_approval() && call.access.role != Role::kAdmin;
  Question question{.title = std::format("Apply this plan to {}?", call.access.workspace.name),
                    .lines = {std::format("The verdict is {}: {} to add, {} to change, {} to destroy.", planned.verdict,
                                          planned.add, planned.change, planned.destroy),
                              must_wait ? "It then waits for an admin's approval." : "An agent applies it at once."},
                    .button = "Approve and apply",
                    .back = run_path(call),
                    .is_dangerous = planned.destroy > 0};
  if (const std::vector<std::string> changes = TRY(changes_of(call, run)); !changes.empty()) {
    question.lines.push_back(api::about_changes(changes));
  }
  return ask(call, question);
}

Result<Response> ask_to_stop(Call& call) {
  const Run run = TRY(named_run(call));
  TRY(check_may_stop(call.access, run));
  const std::string_view verb = call.request.path().ends_with("/discard") ? "Discard" : "Cancel";
  return ask(call, {.title = std::format("{} this run?", verb),
                    .lines = {run.status == Status::kApplying
                                  ? "The engine is interrupted. What it has changed stays changed, and is saved."
                                  : "Its plan can then no longer be applied."},
                    .button = std::format("{} the run", verb),
                    .back = run_path(call)});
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
  TRY(call.services.runs.cancel(call.access, TRY(named_run(call)).id, /*force=*/false));
  return redirect(run_path(call));
}

}  // namespace

Message describe_run(const Run& run) {
  const auto [condition, tone] = condition_of(run);
  return {{"id", run.id},
          {"kind", run.is_destroy ? Message("destroy") : Message(run.kind)},
          {"condition", condition},
          {"tone", tone},
          {"creator", run.creator},
          {"created", run.created},
          {"agent", run.attempt.agent},
          {"awaits_admin", run.awaits_approval()},
          {"approver", run.approver.empty() ? run.confirmer : run.approver},
          {"planned", run.planned}};
}

std::vector<Route> run_pages() {
  using enum Role;
  return {
      {"GET", "/app/{org}/{name}/runs", with_role(kRead), list_runs},
      {"GET", "/app/{org}/{name}/runs/run-{run}", with_role(kRead), show_run},  // The engines print this link.
      {"GET", "/app/{org}/{name}/runs/run-{run}/progress", with_role(kRead), progress},
      {"GET", "/app/{org}/{name}/runs/run-{run}/apply", with_role(kWrite), ask_to_apply},
      {"POST", "/app/{org}/{name}/runs/run-{run}/apply", with_role(kWrite), apply_run},
      {"GET", "/app/{org}/{name}/runs/run-{run}/discard", with_role(kPlan), ask_to_stop},
      {"POST", "/app/{org}/{name}/runs/run-{run}/discard", with_role(kPlan), discard_run},
      {"GET", "/app/{org}/{name}/runs/run-{run}/cancel", with_role(kPlan), ask_to_stop},
      {"POST", "/app/{org}/{name}/runs/run-{run}/cancel", with_role(kPlan), cancel_run},
  };
}

}  // namespace tfkeep::server::console
