#include "review/review.h"

#include <algorithm>
#include <array>
#include <format>
#include <map>
#include <ranges>
#include <set>

#include "base/text.h"
#include "review/address.h"
#include "review/diff/replacement.h"
#include "review/meaning/comparer.h"
#include "review/plan/labels.h"
#include "review/rules/judge.h"
#include "review/rules/leaks.h"
#include "review/rules/pods.h"
#include "review/shown.h"
#include "review/units.h"
#include "secrets/instance_keys.h"

namespace tfkeep::review {
namespace {

constexpr std::string_view kRotate = "Rotate the secret if this plan's text has been shared.";

std::string fix_for(const Subject& subject) {
  if (subject.type.empty()) return std::format("Set sensitive = true on the output. {}", kRotate);
  if (subject.after.is(Value::Kind::kNull))
    return std::format("It prints from state, so keep it out of logs. {}", kRotate);
  if (subject.type == "terraform_data") {
    return std::format(
        "Its output prints even a sensitive input, so use triggers_replace with sensitive(), or pass only a hash. {}",
        kRotate);
  }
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

constexpr auto kDeferrals = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"instance_count_unknown", "its count or for_each is not known yet"},
    {"resource_config_unknown", "its configuration is not known yet"},
    {"provider_config_unknown", "its provider's configuration is not known yet"},
    {"absent_prereq", "something that it needs does not exist yet"},
    {"deferred_prereq", "something that it needs is deferred too"},
});

// Reviews one plan.
class Reviewer {
 public:
  Reviewer(Plan& plan, Sensitivity& sensitivity, std::span<const Rule> rules, Judge& judge, const Input& input,
           bool exact)
      : plan_(plan),
        sensitivity_(sensitivity),
        rules_(rules),
        judge_(judge),
        options_{.exact = exact, .partial = input.is_partial},
        comparer_(options_, input.ask_for_sets),
        style_{kSensitiveText, exact} {
    report_.exact = exact;
    report_.partial = input.is_partial;
    report_.errored = plan.errored;
    report_.incomplete = plan.is_targeted || !plan.deferred.empty();
  }

  Report run() && {
    for (Subject& resource : plan_.resources) {
      const Diff changes = comparer_.changes_of(resource);
      const Judgement judgement = judge_.of_resource(resource, changes);
      Entry entry = entry_of(resource, changes);
      add_judgement(resource, entry, judgement);
      add_leaks(resource);
      add_violations(resource, entry);
      count(resource, report_.summary);
      report_.resources.push_back(std::move(entry));
    }
    for (Subject& output : plan_.outputs) {
      Entry entry = entry_of(output, comparer_.changes_of(output));
      add_judgement(output, entry, judge_output(output));
      add_leaks(output);
      report_.outputs.push_back(std::move(entry));
    }
    for (Subject& drifted : plan_.drift) {
      const Diff changes = comparer_.changes_of(drifted);
      const bool means_nothing =
          drifted.action == Action::kUpdate && changes.edits.empty() && !changes.set_aside.empty();
      if (Entry entry = entry_of(drifted, changes); !means_nothing) report_.drift.push_back(std::move(entry));
      if (drifted.is_relevant || options_.partial) add_leaks(drifted);
    }
    for (const std::string_view action : plan_.invoked_actions) {
      report_.verdict = Verdict::kMajor;
      report_.reasons.push_back("invokes the action: " + mask_address(action, sensitivity_).address);
    }
    add_warnings();
    add_notes();
    return std::move(report_);
  }

 private:
  std::string path_of(const Trail& trail) const { return to_string(shown(trail, style_)); }

  Entry entry_of(const Subject& subject, const Diff& changes) {
    MaskedAddress masked = mask_address(subject.address, sensitivity_);
    const Replacement replacement(subject, changes);
    Entry entry{.address = std::move(masked.address),
                .family = std::move(masked.family),
                .action = subject.action,
                .creates_first = subject.creates_first,
                .also_forgets = subject.also_forgets,
                .action_reason = std::string(subject.action_reason),
                .previous_address = mask_address(subject.previous_address, sensitivity_).address,
                .deposed = std::string(subject.deposed),
                .import_id = subject.import_id.transform(
                    [&](std::string_view id) { return std::string(sensitivity_.why(id) ? kSensitiveText : id); })};
    for (const Trail& cause : replacement.causes()) entry.forced_by.push_back(path_of(cause));
    for (const Trail& cause : replacement.needless_causes()) entry.needlessly_forced_by.push_back(path_of(cause));
    for (const Edit& edit : changes.edits) {
      entry.changes.push_back(shown(edit, style_));
      entry.changes.back().forces_replacement = replacement.is_forced_by(edit);
    }
    report_.set_aside += changes.set_aside.size();
    uncompared_ += changes.uncompared;
    return entry;
  }

  // What is found in an attribute is found in its mirror too, and is worth saying once.
  void drop_echoes(const Subject& subject, auto& findings, auto kind_of) {
    const auto attribute_of = [](const auto& one) { return one.trail.empty() ? "" : one.trail.front().node->key; };
    const auto is_computed = [&](const auto& one) { return comparer_.is_computed(subject.type, attribute_of(one)); };
    std::set<std::string_view> found;
    for (const auto& one : findings) {
      if (!is_computed(one)) found.insert(kind_of(one));
    }
    std::erase_if(findings, [&](const auto& one) { return is_computed(one) && found.contains(kind_of(one)); });
  }

  void add_judgement(const Subject& subject, Entry& entry, Judgement judgement) {
    entry.verdict = judgement.verdict;
    entry.reason = judgement.reason;
    report_.verdict = std::max(report_.verdict, judgement.verdict);
    drop_echoes(subject, judgement.risks, [](const Risk& risk) { return std::string_view(risk.rule->id); });
    std::set<std::pair<std::string_view, std::string>> listed;  // Two rules of one id may find the same value.
    for (const Risk& risk : judgement.risks) {
      if (!listed.emplace(risk.rule->id, path_of(risk.trail)).second) continue;
      report_.risks.push_back({risk.rule->id, entry.address, entry.family, path_of(risk.trail), risk.rule->reason});
    }
  }

  void add_leaks(const Subject& subject) {
    const MaskedAddress masked = mask_address(subject.address, sensitivity_);
    const std::string prefix = subject.type.empty() ? "output." : "";
    const auto add = [&](std::string path, std::string_view reason, std::string fix) {
      if (!leaked_.emplace(prefix + masked.address, path).second) return;
      report_.leaks.push_back({"leak", prefix + masked.address, prefix + masked.family, std::move(path),
                               std::string(reason), std::move(fix)});
    };
    const auto is_leak = [&](std::string_view text) {
      const std::optional<secrets::Reason> reason = sensitivity_.why(text);
      return reason && reason != secrets::Reason::kShared;
    };
    if (masked.had_secret && secrets::mask_instance_keys(subject.address, "", is_leak) != subject.address) {
      add("(instance key)", "the address holds a secret", std::format("Use another key in for_each. {}", kRotate));
    }
    if (subject.import_id && is_leak(*subject.import_id)) {
      add("(import id)", "the id holds a secret", std::format("Import it with `terraform import`. {}", kRotate));
    }
    std::vector<Leak> leaks = find_leaks(subject, options_.partial);
    drop_echoes(subject, leaks,
                [](const Leak& leak) { return leak.trail.empty() ? "" : leak.trail.back().node->text; });
    for (const Leak& leak : leaks) add(path_of(leak.trail), to_string(leak.reason), fix_for(subject));
  }

  void add_violations(const Subject& resource, const Entry& entry) {
    std::map<std::string_view, std::pair<const Rule*, std::vector<std::string>>> by_check;
    for (const compliance::Violation& violation : new_violations(resource, sensitivity_)) {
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

  void add_warnings() {
    const auto finding = [&](std::string_view rule, std::string_view address, std::string reason) {
      MaskedAddress masked = mask_address(address, sensitivity_);
      return Finding{std::string(rule), std::move(masked.address), std::move(masked.family), "", std::move(reason)};
    };
    for (const auto& [address, message] : plan_.failed_checks) {
      std::string said(trim(message));
      if (sensitivity_.why(message))
        said = sensitivity_.finder().mask(said, kSensitiveText).value_or(std::string(kSensitiveText));
      report_.checks.push_back(
          finding("check", address, said.empty() ? "fails its check" : "fails its check: " + said));
    }
    for (const auto& [address, code] : plan_.deferred) {
      const auto* const why = std::ranges::find(kDeferrals, code, [](const auto& row) { return row.first; });
      report_.deferred.push_back(finding("deferred", address,
                                         std::format("is deferred to a later plan{}",
                                                     why == kDeferrals.end() ? "" : std::format(": {}", why->second))));
    }
  }

  void add_notes() {
    std::vector<std::string>& notes = report_.notes;
    if (plan_.errored) notes.emplace_back("Planning failed, so this is not all that would change.");
    if (plan_.is_targeted)
      notes.emplace_back(
          "The plan is incomplete: it was made with -target or -exclude, so more may be waiting to change.");
    if (!plan_.unplanned.empty()) {
      notes.push_back(
          std::format("The plan leaves out {}. Either that is not enabled, or the plan was made with -target.",
                      join_first(3, plan_.unplanned, ", ")));
    }
    if (options_.partial) {
      notes.push_back(std::format(
          "This report is partial: plan text hides unchanged values{}. For a whole one, review `show -json` output.",
          uncompared_ == 0 ? "" : std::format(", so {} could not be compared", counted(uncompared_, "value"))));
    }
  }

  Plan& plan_;
  Sensitivity& sensitivity_;
  std::span<const Rule> rules_;
  Judge& judge_;
  DiffOptions options_;
  Comparer comparer_;
  ValueText style_;
  Report report_;
  std::size_t uncompared_ = 0;
  std::set<std::pair<std::string, std::string>> leaked_;
};

}  // namespace

Result<Report> review(std::span<const Input> inputs, std::span<const Rule> rules, bool exact) {
  std::vector<Result<json::Document>> documents;
  for (const Input& input : inputs)
    documents.push_back(input.failure ? std::unexpected(*input.failure) : parse_plan(input.json));
  std::vector<json::Value> roots;
  for (const Result<json::Document>& document : documents) {
    if (document) roots.push_back(document->root());
  }
  Sensitivity sensitivity(kSensitiveText);
  find_secrets(roots, sensitivity);

  Judge judge(rules);
  const auto review_one = [&](const Input& input, const Result<json::Document>& document) -> Result<Report> {
    if (!document) return std::unexpected(document.error());
    Plan plan = TRY(read_plan(document->root(), sensitivity));
    Report report = Reviewer(plan, sensitivity, rules, judge, input, exact).run();
    report.notes.append_range(input.notes);
    return report;
  };
  if (inputs.size() == 1 && inputs[0].unit.empty()) return concluded(TRY(review_one(inputs[0], documents[0])));
  Combiner combiner;
  for (const auto& [input, document] : std::views::zip(inputs, documents))
    combiner.add({.name = input.unit, .file = input.file}, review_one(input, document));
  return concluded(std::move(combiner).finish());
}

}  // namespace tfkeep::review
