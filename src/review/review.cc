#include "review/review.h"

#include <algorithm>
#include <format>
#include <map>
#include <set>

#include "base/text.h"
#include "review/address.h"
#include "review/diff/diff.h"
#include "review/diff/replacement.h"
#include "review/plan/plan.h"
#include "review/rules/judge.h"
#include "review/rules/leaks.h"
#include "review/rules/pods.h"
#include "review/shown.h"

namespace tfkeep::review {
namespace {

constexpr std::string_view kRotate = "Rotate the secret if this plan's text has been shared.";

std::string fix_for(const Subject& subject) {
  if (subject.type.empty()) return std::format("Set sensitive = true on the output. {}", kRotate);
  if (subject.after.is(Value::Kind::kNull))
    return std::format("It prints from state, so keep it out of logs. {}", kRotate);
  return std::format("Wrap the value in sensitive(), or pass only its hash. {}", kRotate);
}

void count(const Subject& resource, Summary& summary) {
  const Action action = resource.action;
  summary.add += action == Action::kCreate || action == Action::kReplace ? 1 : 0;
  summary.change += action == Action::kUpdate ? 1 : 0;
  summary.destroy += action == Action::kDelete || action == Action::kReplace ? 1 : 0;
  summary.import += resource.import_id ? 1 : 0;
  summary.forget += action == Action::kForget || resource.also_forgets ? 1 : 0;
}

// One sentence for each reason that carries the verdict, naming the first few that it applies to.
std::vector<std::string> reasons_for(const Report& report) {
  constexpr std::size_t kMostNamed = 3;
  std::map<std::string_view, std::map<std::string_view, std::vector<const Entry*>>> groups;  // By reason and family.
  for (const auto* const entries : {&report.resources, &report.outputs}) {
    for (const Entry& entry : *entries) {
      if (entry.verdict != report.verdict || entry.verdict == Verdict::kNone) continue;
      groups[entry.reason][entry.family].push_back(&entry);
    }
  }
  std::vector<std::string> reasons;
  for (const auto& [reason, families] : groups) {
    std::vector<std::string> names;
    for (const auto& [family, members] : families) {
      names.push_back(members.size() == 1 ? members[0]->address : std::format("{} of {}", members.size(), family));
    }
    reasons.push_back(std::format("{}: {}", reason, join_first(kMostNamed, std::move(names), ", ")));
  }
  return reasons;
}

class Reviewer {
 public:
  Reviewer(const Plan& plan, std::span<const Rule> rules, DiffOptions options)
      : plan_(plan), rules_(rules), options_(options) {
    report_.exact = options.exact;
    report_.partial = options.partial;
    report_.errored = plan.errored;
  }

  Report run() && {
    for (const Subject& resource : plan_.resources) {
      const Diff changes = changes_of(resource);
      Entry entry = entry_of(resource, changes);
      add_judgement(entry, judge_resource(resource, changes.edits, rules_));
      add_leaks(resource);
      add_violations(resource, entry);
      count(resource, report_.summary);
      report_.resources.push_back(std::move(entry));
    }
    for (const Subject& output : plan_.outputs) {
      Entry entry = entry_of(output, changes_of(output));
      add_judgement(entry, judge_output(output));
      add_leaks(output);
      report_.outputs.push_back(std::move(entry));
    }
    for (const Subject& drifted : plan_.drift) {
      report_.drift.push_back(entry_of(drifted, changes_of(drifted)));
      if (drifted.is_relevant || options_.partial) add_leaks(drifted);
    }
    if (!plan_.invoked_actions.empty()) report_.verdict = Verdict::kMajor;
    report_.reasons = reasons_for(report_);
    for (const std::string_view action : plan_.invoked_actions) {
      report_.reasons.push_back("invokes the action: " + mask_address(action, sensitivity()).address);
    }
    add_notes();
    return std::move(report_);
  }

 private:
  Sensitivity& sensitivity() const { return *plan_.sensitivity; }

  Diff changes_of(const Subject& subject) const {
    if (subject.action == Action::kForget) return {};
    if (subject.before.is(Value::Kind::kNull) && subject.action != Action::kUpdate) {
      return diff_whole(subject.after, ChangeKind::kAdd, options_);
    }
    if (subject.action == Action::kDelete) return diff_whole(subject.before, ChangeKind::kRemove, options_);
    return diff(subject.before, subject.after, options_);
  }

  Entry entry_of(const Subject& subject, const Diff& changes) {
    MaskedAddress masked = mask_address(subject.address, sensitivity());
    const Replacement replacement(subject);
    Entry entry{.address = std::move(masked.address),
                .family = std::move(masked.family),
                .action = subject.action,
                .creates_first = subject.creates_first,
                .also_forgets = subject.also_forgets,
                .action_reason = std::string(subject.action_reason),
                .previous_address = mask_address(subject.previous_address, sensitivity()).address,
                .deposed = std::string(subject.deposed),
                .import_id = subject.import_id.transform(
                    [&](std::string_view id) { return std::string(sensitivity().why(id) ? kSensitiveText : id); })};
    for (const Trail& cause : replacement.causes()) entry.forced_by.push_back(to_string(shown(cause)));
    for (const Edit& edit : changes.edits) {
      entry.changes.push_back(shown(edit, options_.exact));
      entry.changes.back().forces_replacement = replacement.is_forced_by(edit);
    }
    report_.set_aside += changes.set_aside;
    uncompared_ += changes.uncompared;
    return entry;
  }

  void add_judgement(Entry& entry, const Judgement& judgement) {
    entry.verdict = judgement.verdict;
    entry.reason = judgement.reason;
    report_.verdict = std::max(report_.verdict, judgement.verdict);
    for (const Risk& risk : judgement.risks) {
      report_.risks.push_back(
          {risk.rule->id, entry.address, entry.family, to_string(shown(risk.trail)), risk.rule->reason});
    }
  }

  void add_leaks(const Subject& subject) {
    const MaskedAddress masked = mask_address(subject.address, sensitivity());
    const std::string prefix = subject.type.empty() ? "output." : "";
    const auto add = [&](std::string path, std::string_view reason, std::string fix) {
      if (!leaked_.emplace(prefix + masked.address, path).second) return;
      report_.leaks.push_back({"leak", prefix + masked.address, prefix + masked.family, std::move(path),
                               std::string(reason), std::move(fix)});
    };
    if (masked.had_secret) {
      add("(instance key)", "the address holds a secret", std::format("Use another key in for_each. {}", kRotate));
    }
    if (subject.import_id && sensitivity().why(*subject.import_id)) {
      add("(import id)", "the id holds a secret", std::format("Import it with `terraform import`. {}", kRotate));
    }
    for (const Leak& leak : find_leaks(subject, options_.partial)) {
      add(to_string(shown(leak.trail)), to_string(leak.reason), fix_for(subject));
    }
  }

  void add_violations(const Subject& resource, const Entry& entry) {
    std::map<std::string_view, std::pair<const Rule*, std::vector<std::string>>> by_check;
    for (const compliance::Violation& violation : new_violations(resource, sensitivity())) {
      const auto rule = std::ranges::find_if(rules_, [&](const Rule& candidate) {
        return candidate.standard == violation.standard && candidate.applies_to(resource.type, resource.action);
      });
      if (rule == rules_.end()) continue;
      by_check.try_emplace(violation.check, &*rule, 0).first->second.second.push_back(violation.detail);
    }
    for (const auto& [check, found] : by_check) {
      report_.violations.push_back({.rule = std::string(check),
                                    .address = entry.address,
                                    .family = entry.family,
                                    .reason = std::format("{}: {}", found.first->reason, join(found.second, "; ")),
                                    .fix = std::string(compliance::check_called(check).fix)});
    }
  }

  void add_notes() {
    std::vector<std::string>& notes = report_.notes;
    if (plan_.errored) notes.emplace_back("Planning failed, so this is not all that would change.");
    if (plan_.deferred > 0)
      notes.push_back(std::format("Not shown: {} deferred to a later plan.", counted(plan_.deferred, "change")));
    if (options_.partial) {
      notes.push_back(std::format(
          "This report is partial: plan text hides unchanged values{}. For a whole one, review `show -json` output.",
          uncompared_ == 0 ? "" : std::format(", so {} could not be compared", counted(uncompared_, "value"))));
    }
    if (report_.set_aside > 0) {
      notes.push_back(
          std::format("Set aside: {} of null against empty or zero, in blocks that have another slot. "
                      "--exact shows them.",
                      counted(report_.set_aside, "difference")));
    }
  }

  const Plan& plan_;
  std::span<const Rule> rules_;
  DiffOptions options_;
  Report report_;
  std::size_t uncompared_ = 0;
  std::set<std::pair<std::string, std::string>> leaked_;
};

}  // namespace

Result<Report> review(const Input& input, std::span<const Rule> rules, bool exact) {
  const Plan plan = TRY(read_plan(input.json));
  Report report = Reviewer(plan, rules, {.exact = exact, .partial = input.is_partial}).run();
  report.notes.append_range(input.notes);
  return report;
}

}  // namespace tfkeep::review
