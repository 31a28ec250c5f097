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

void read_values(Subject& subject, json::Value change, const TreeBuilder& trees) {
  const Level level = subject.type.empty() ? Level::kValue : Level::kResource;
  subject.before = trees.build(change.find("before"), {}, level);
  subject.after = trees.build(change.find("after"), change.find("after_unknown"), level);
}

Result<std::vector<Subject>> read_resources(json::Value root, std::string_view list, const TreeBuilder& trees) {
  std::vector<Subject> subjects;
  for (std::size_t position = 0; const json::Value resource : elements(root.find(list))) {
    const Field change = resource.find("change");
    Subject subject = TRY(read_action(change, list, position++));
    subject.address = resource.string_at("address");
    subject.type = resource.string_at("type").empty() ? "resource" : resource.string_at("type");
    subject.provider = resource.string_at("provider_name");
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
    read_values(subject, *change, trees);
    subject.replace_paths = trees.build(change["replace_paths"]);
    subjects.push_back(std::move(subject));
  }
  return subjects;
}

Result<std::vector<Subject>> read_outputs(json::Value root, const TreeBuilder& trees) {
  const Members before(Field{root}["prior_state"]["values"]["outputs"]);
  const Members after(Field{root}["planned_values"]["outputs"]);
  std::vector<Subject> subjects;
  for (std::size_t position = 0; const json::Value change : Members(root.find("output_changes"))) {
    Subject subject = TRY(read_action(change, "output_changes", position++));
    if (subject.action == Action::kNothing) continue;
    subject.address = change.key();
    read_values(subject, change, trees);
    const Field earlier = before.find(change.key());
    const Field later = after.find(change.key());
    subject.type_before = trees.build(earlier["type"]);
    subject.type_after = trees.build(later["type"]);
    subject.becomes_sensitive = earlier["sensitive"].is_false() && later["sensitive"].is_true();
    subjects.push_back(std::move(subject));
  }
  return subjects;
}

std::vector<FailedCheck> read_failed_checks(json::Value root) {
  const auto has_failed = [](Field check) {
    return check["status"].text() == "fail" || check["status"].text() == "error";
  };
  std::vector<FailedCheck> failed;
  for (const Field check : elements(root.find("checks"))) {
    const std::size_t known = failed.size();
    for (const Field instance : elements(check["instances"])) {
      if (!has_failed(instance)) continue;
      const std::string_view address = instance["address"]["to_display"].text();
      for (const Field problem : elements(instance["problems"])) failed.push_back({address, problem["message"].text()});
      if (!instance["problems"].first()) failed.push_back({address});
    }
    if (failed.size() == known && has_failed(check)) failed.push_back({check["address"]["to_display"].text()});
  }
  return failed;
}

using Addresses = std::unordered_set<std::string_view>;

bool lacks_any_of(Field module, const Addresses& planned) {
  const auto is_lacking = [&](json::Value resource) {
    return resource.string_at("mode") == "managed" && !planned.contains(resource.string_at("address"));
  };
  return std::ranges::any_of(elements(module["resources"]), is_lacking) ||
         std::ranges::any_of(elements(module["child_modules"]),
                             [&](Field child) { return lacks_any_of(child, planned); });
}

// The resources that have no count and no for_each, and are not in the plan.
void add_unplanned(Field module, const std::string& prefix, const Addresses& planned, std::vector<std::string>& found) {
  const auto is_single = [](Field block) { return !block["count_expression"] && !block["for_each_expression"]; };
  for (const Field resource : elements(module["resources"])) {
    std::string address = prefix + resource["address"].string();
    if (resource["mode"].text() == "managed" && is_single(resource) && !planned.contains(address))
      found.push_back(std::move(address));
  }
  for (const json::Value call : Members(module["module_calls"])) {
    if (is_single(call))
      add_unplanned(call.find("module"), std::format("{}module.{}.", prefix, call.key()), planned, found);
  }
}

// OpenTofu, and Terraform before 1.8, do not say whether a plan is whole. But a whole one has an entry for every
// resource in its state, unless it only refreshes.
void read_coverage(Field root, Plan& plan) {
  if (root["complete"] || !root["errored"].is_false() || !root["resource_changes"].first()) {
    plan.is_targeted = root["complete"].is_false() && !plan.errored && plan.deferred.empty();
    return;
  }
  Addresses planned;
  for (const json::Value resource : root["resource_changes"]) planned.insert(resource.string_at("address"));
  plan.is_targeted = lacks_any_of(root["prior_state"]["values"]["root_module"], planned);
  const auto is_destroyed = [](Field resource) { return resource["change"]["actions"].has("delete"); };
  if (!plan.is_targeted && !std::ranges::all_of(root["resource_changes"], is_destroyed))
    add_unplanned(root["configuration"]["root_module"], "", planned, plan.unplanned);
}

}  // namespace

Result<json::Document> parse_plan(std::string_view text) {
  Result<json::Document> parsed = json::Document::parse(text);
  if (!parsed) {
    return fail(Code::kInvalid, "cannot read the plan: " + parsed.error().message,
                std::format("It may have been cut short. {}", kHowToGetJson));
  }
  TRY(check_is_plan(parsed->root()));
  return parsed;
}

Result<Plan> read_plan(json::Value root, Sensitivity& sensitivity) {
  const TreeBuilder trees(sensitivity, TreeBuilder::Source::kPlan);
  Plan plan;
  plan.resources = TRY(read_resources(root, "resource_changes", trees));
  plan.drift = TRY(read_resources(root, "resource_drift", trees));
  plan.outputs = TRY(read_outputs(root, trees));
  plan.failed_checks = read_failed_checks(root);
  for (const Field deferred : elements(root.find("deferred_changes"))) {
    plan.deferred.push_back({deferred["resource_change"]["address"].text(), deferred["reason"].text()});
  }
  plan.errored = Field(root)["errored"].is_true();
  read_coverage(root, plan);
  for (const json::Value action : elements(root.find("action_invocations"))) {
    plan.invoked_actions.push_back(action.string_at("address"));
  }

  std::unordered_set<std::string_view> relevant;
  for (const json::Value use : elements(root.find("relevant_attributes"))) relevant.insert(use.string_at("resource"));
  for (Subject& subject : plan.drift) subject.is_relevant = relevant.contains(subject.address);
  return plan;
}

}  // namespace tfkeep::review
