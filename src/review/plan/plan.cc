#include "review/plan/plan.h"

#include <algorithm>
#include <array>
#include <format>
#include <unordered_set>

#include "base/text.h"
#include "review/plan/members.h"
#include "review/plan/tree.h"

namespace tfkeep::review {
namespace {

using json::Field;

constexpr std::string_view kHowToGetJson = "Run: terraform plan -out=tfplan && terraform show -json tfplan";

struct Spelling {
  std::string_view actions;
  Action action;
};
constexpr auto kSpellings = std::to_array<Spelling>({
    {"no-op", Action::kNothing},
    {"create", Action::kCreate},
    {"read", Action::kRead},
    {"open", Action::kRead},
    {"update", Action::kUpdate},
    {"delete", Action::kDelete},
    {"forget", Action::kForget},
    {"delete,create", Action::kReplace},
    {"create,delete", Action::kReplace},
    {"create,forget", Action::kCreate},
    {"forget,create", Action::kCreate},
});

Result<> check_is_plan(json::Value root) {
  const auto has = [&](std::string_view name) { return root.find(name).has_value(); };
  const auto refuse = [](std::string why) { return fail(Code::kInvalid, std::move(why), std::string(kHowToGetJson)); };
  if (has("lineage") || has("values")) return refuse("this is a state, not a plan");
  if (!std::ranges::any_of(std::array{"resource_changes", "output_changes", "resource_drift", "planned_values",
                                      "configuration", "errored", "action_invocations"},
                           has)) {
    return refuse("this JSON is not a plan");
  }
  if (parse_unsigned(split(root.string_at("format_version"), '.').front()).value_or(1) > 1) {
    return fail(Code::kInvalid, "this plan's format is newer than any that tfkeep knows", "Upgrade tfkeep.");
  }
  for (const auto& [name, kind] : {std::pair("resource_changes", json::Kind::kArray),
                                   {"resource_drift", json::Kind::kArray},
                                   {"output_changes", json::Kind::kObject}}) {
    const Field part = root.find(name);
    if (part && !part->is(kind)) return refuse(std::format("the plan's {} is malformed", name));
  }
  return {};
}

// An action that we do not know is refused, because a review without it would understate the plan.
Result<Subject> read_action(Field change, std::string_view list, std::size_t position) {
  std::vector<std::string> words;
  for (const json::Value word : elements(change["actions"])) words.emplace_back(word.text());
  // Tools that write plans of their own give an untouched object no action at all.
  const auto raw = [&](std::string_view side) { return change->find(side).transform(&json::Value::raw); };
  if (words.empty() && change && change->find("actions", json::Kind::kArray) && raw("before") == raw("after")) {
    words = {"no-op"};
  }
  const auto* const spelling = std::ranges::find(kSpellings, join(words, ","), &Spelling::actions);
  if (spelling == kSpellings.end()) {
    return fail(Code::kInvalid, std::format("entry {} of {} has no action that tfkeep knows", position + 1, list),
                "If the plan is as the engine wrote it, upgrade tfkeep.");
  }
  return Subject{.action = spelling->action,
                 .creates_first = spelling->actions == "create,delete",
                 .also_forgets = words.size() > 1 && spelling->action == Action::kCreate};
}

void read_values(Subject& subject, json::Value change, Sensitivity& sensitivity) {
  const Level level = subject.type.empty() ? Level::kValue : Level::kResource;
  subject.before = build_tree(change.find("before"), {}, level, sensitivity);
  subject.after = build_tree(change.find("after"), change.find("after_unknown"), level, sensitivity);
}

Result<std::vector<Subject>> read_resources(json::Value root, std::string_view list, Sensitivity& sensitivity) {
  std::vector<Subject> subjects;
  for (std::size_t position = 0; const json::Value resource : elements(root.find(list))) {
    const Field change = resource.find("change");
    Subject subject = TRY(read_action(change, list, position++));
    subject.address = resource.string_at("address");
    subject.type = resource.string_at("type").empty() ? "resource" : resource.string_at("type");
    subject.is_data = resource.string_at("mode") == "data";
    subject.action_reason = resource.string_at("action_reason");
    subject.deposed = resource.string_at("deposed");
    if (resource.string_at("previous_address") != subject.address) {
      subject.previous_address = resource.string_at("previous_address");
    }
    if (const Field importing = change->find("importing", json::Kind::kObject)) {
      subject.import_id = importing->string_at("id");
    }
    const bool is_idle = subject.action == Action::kNothing && subject.previous_address.empty() && !subject.import_id;
    if (is_idle || (subject.is_data && subject.action == Action::kDelete)) continue;  // The engine omits these too.
    read_values(subject, *change, sensitivity);
    subject.replace_paths = build_tree(change["replace_paths"], {}, Level::kValue, sensitivity);
    subjects.push_back(std::move(subject));
  }
  return subjects;
}

Result<std::vector<Subject>> read_outputs(json::Value root, Sensitivity& sensitivity) {
  const Members before(Field{root}["prior_state"]["values"]["outputs"]);
  const Members after(Field{root}["planned_values"]["outputs"]);
  std::vector<Subject> subjects;
  for (std::size_t position = 0; const json::Value change : Members(root.find("output_changes"))) {
    Subject subject = TRY(read_action(change, "output_changes", position++));
    if (subject.action == Action::kNothing) continue;
    subject.address = change.key();
    read_values(subject, change, sensitivity);
    const Field earlier = before.find(change.key());
    const Field later = after.find(change.key());
    subject.type_before = build_tree(earlier["type"], {}, Level::kValue, sensitivity);
    subject.type_after = build_tree(later["type"], {}, Level::kValue, sensitivity);
    subject.becomes_sensitive = earlier["sensitive"].is_false() && later["sensitive"].is_true();
    subjects.push_back(std::move(subject));
  }
  return subjects;
}

}  // namespace

Result<Plan> read_plan(std::string_view text) {
  Result<json::Document> parsed = json::Document::parse(text);
  if (!parsed) {
    return fail(Code::kInvalid, "cannot read the plan: " + parsed.error().message,
                std::format("It may have been cut short. {}", kHowToGetJson));
  }
  Plan plan{.document = std::make_unique<json::Document>(*std::move(parsed))};
  const json::Value root = plan.document->root();
  TRY(check_is_plan(root));
  plan.sensitivity = std::make_unique<Sensitivity>(root);
  plan.resources = TRY(read_resources(root, "resource_changes", *plan.sensitivity));
  plan.drift = TRY(read_resources(root, "resource_drift", *plan.sensitivity));
  plan.outputs = TRY(read_outputs(root, *plan.sensitivity));
  plan.deferred = elements(root.find("deferred_changes")).size();
  plan.errored = Field(root)["errored"].is_true();
  for (const json::Value action : elements(root.find("action_invocations"))) {
    plan.invoked_actions.push_back(action.string_at("address"));
  }

  std::unordered_set<std::string_view> relevant;
  for (const json::Value use : elements(root.find("relevant_attributes"))) relevant.insert(use.string_at("resource"));
  for (Subject& subject : plan.drift) subject.is_relevant = relevant.contains(subject.address);
  return plan;
}

}  // namespace tfkeep::review
