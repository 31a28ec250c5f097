#include "review/plan/labels.h"

#include <algorithm>
#include <array>
#include <unordered_set>

#include "review/plan/members.h"
#include "secrets/declared.h"

namespace tfkeep::review {
namespace {

using json::Field;
using secrets::Reason;
using Reading = Sensitivity::Reading;

struct Side {
  std::string_view value;
  std::string_view mirror;
};
constexpr std::array<Side, 2> kSides = {{{"before", "before_sensitive"}, {"after", "after_sensitive"}}};

bool are_named_apart(json::Value one, json::Value other) {
  return one.string_at("name") != other.string_at("name") || one.string_at("key") != other.string_at("key");
}

std::vector<json::Value> resources_of(json::Value plan) {
  std::vector<json::Value> resources = elements(plan.find("resource_changes"));
  resources.append_range(elements(plan.find("resource_drift")));
  return resources;
}

// A data source that was read while planning is in no list of changes, but its secrets flow into them.
void for_each_data_source(Field module, const auto& visit) {
  for (const json::Value resource : elements(module["resources"])) {
    if (resource.string_at("mode") == "data") visit(resource);
  }
  for (const json::Value child : elements(module["child_modules"])) for_each_data_source(child, visit);
}

class Labeller {
 public:
  explicit Labeller(secrets::Finder& finder) : finder_(finder) {}

  void mark_plan(json::Value plan) {
    const std::vector<json::Value> resources = resources_of(plan);
    const Members outputs(plan.find("output_changes"));
    const Members declarations(Field{plan}["configuration"]["root_module"]["variables"]);
    const Field prior = Field(plan)["prior_state"]["values"];

    for (const json::Value resource : resources) mark_change(resource, resource.find("change"));
    for (const json::Value output : outputs) mark_change(output, output);
    for (const json::Value variable : Members(plan.find("variables"))) {
      mark_mirrored(variable.find("value"), Field(declarations.find(variable.key()))["sensitive"], Reason::kLabelled);
    }
    // Engines before 0.15 write no mirrors, and label outputs only here.
    for (const Field values : {prior, Field(plan)["planned_values"]}) {
      for (const json::Value output : Members(values["outputs"])) {
        if (!Field(output)["sensitive"].is_true()) continue;
        for (const Side& side : kSides) {
          mark_mirrored(Field(outputs.find(output.key()))[side.value], output.find("sensitive"), Reason::kLabelled);
        }
      }
    }
    for_each_data_source(prior["root_module"], [&](json::Value source) {
      mark_declared_attributes(source, source.find("values"));
      mark_mirrored(source.find("values"), source.find("sensitive_values"), Reason::kLabelled);
    });
    for (const json::Value resource : resources) mark_provider_copies(resource);
  }

 private:
  void mark_mirrored(Field value, Field mirror, Reason reason) {
    if (!value || !mirror) return;
    if (mirror->is_true()) {
      finder_.mark(*value, reason);
    } else if (mirror->has_children() && mirror->kind() != value->kind()) {
      if (mirror->raw().contains("true")) finder_.mark(*value, reason);  // Marks that fit nowhere cover everything.
    } else if (mirror->has_children() && mirror->is(json::Kind::kObject)) {
      const Members members(value);
      for (const json::Value inner : *mirror) mark_mirrored(members.find(inner.key()), inner, reason);
    } else {
      for (auto one = value->begin(), inner = mirror->begin(); one != value->end() && inner != mirror->end();) {
        mark_mirrored(*one++, *inner++, reason);
      }
    }
  }

  // Marks what the other side labels, unless that is plainly another element which has the same place in its list.
  void mark_across(Field value, Field other, Field others_mirror) {
    if (!value || !others_mirror || !others_mirror->raw().contains("true")) return;
    if (others_mirror->is_true() || others_mirror->kind() != value->kind()) {
      finder_.mark(*value, Reason::kLabelled);
    } else if (value->is(json::Kind::kObject)) {
      const Members members(value);
      const Members others(other);
      for (const json::Value inner : *others_mirror) {
        mark_across(members.find(inner.key()), others.find(inner.key()), inner);
      }
    } else {
      const std::vector<json::Value> ours = elements(value);
      const std::vector<json::Value> theirs = elements(other);
      const std::vector<json::Value> mirrors = elements(others_mirror);
      std::unordered_set<std::string_view> on_other_side;
      for (const json::Value element : theirs) on_other_side.insert(element.raw());
      for (std::size_t i = 0; i < std::min({ours.size(), theirs.size(), mirrors.size()}); ++i) {
        const bool has_shifted = ours[i].raw() != theirs[i].raw() && on_other_side.contains(ours[i].raw());
        if (!has_shifted && !are_named_apart(ours[i], theirs[i])) mark_across(ours[i], theirs[i], mirrors[i]);
      }
    }
  }

  void mark_declared(json::Value value, std::string_view path) {
    if (path.empty()) {
      if (value.has_children() || !value.text().empty()) finder_.mark(value, Reason::kDeclared);
    } else if (value.is(json::Kind::kArray)) {
      for (const json::Value element : value) mark_declared(element, path);
    } else if (const std::string_view name = path.substr(0, path.find('.')); const Field inner = value.find(name)) {
      mark_declared(*inner, path.substr(std::min(path.size(), name.size() + 1)));
    }
  }

  void mark_declared_attributes(json::Value resource, Field attributes) {
    if (!attributes) return;
    if (const Field plain = secrets::needlessly_declared(resource.string_at("type"), attributes))
      finder_.mark_as_formality(*plain);
    for (const std::string_view path : secrets::declared_sensitive(resource.string_at("type"))) {
      mark_declared(*attributes, path);
    }
  }

  void mark_change(json::Value resource, Field change) {
    for (const Side& side : kSides) {
      mark_declared_attributes(resource, change[side.value]);
      mark_mirrored(change[side.value], change[side.mirror], Reason::kLabelled);
    }
    for (const auto& [side, other] : {std::pair(kSides[0], kSides[1]), std::pair(kSides[1], kSides[0])}) {
      mark_across(change[side.value], change[other.value], change[other.mirror]);
    }
  }

  void mark_provider_copies(json::Value resource) {
    const Field change = resource.find("change");
    for (const Side& side : kSides) {
      const Field attributes = change[side.value];
      for (const auto& [original, copy] : secrets::kProviderCopies) {
        for (const Side& labelled : kSides) {
          mark_mirrored(attributes[copy], change[labelled.mirror][original], Reason::kCopy);
        }
      }
      for (const auto name : secrets::generated_secrets(resource.string_at("type"), resource.string_at("name"))) {
        if (const Field generated = attributes[name]) finder_.mark(*generated, Reason::kNamed);
      }
    }
  }

  secrets::Finder& finder_;
};

Reading reading_of(Field change) {
  const bool is_idle = change["actions"].has("no-op") && !change["importing"];
  return is_idle ? Reading::kJsonOnly : Reading::kEveryDocument;
}

void search_plan(json::Value plan, Sensitivity& sensitivity) {
  for_each_data_source(Field{plan}["prior_state"]["values"]["root_module"],
                       [&](json::Value source) { sensitivity.search(source.find("values"), {}, Reading::kJsonOnly); });
  for (const json::Value variable : Members(plan.find("variables"))) {
    sensitivity.search(variable.find("value"), variable.key(), Reading::kJsonOnly);
  }
  const std::vector<json::Value> resources = resources_of(plan);
  for (const Side& side : kSides) {
    for (const json::Value resource : resources) {
      const Field change = resource.find("change");
      sensitivity.search(change[side.value], {}, reading_of(change));
    }
    for (const json::Value output : Members(plan.find("output_changes"))) {
      sensitivity.search(output.find(side.value), output.key(), reading_of(output));
    }
  }
}

}  // namespace

// Labels come first, because a value keeps the first reason that it is given.
void find_secrets(std::span<const json::Value> plans, Sensitivity& sensitivity) {
  for (const json::Value plan : plans) Labeller(sensitivity.finder()).mark_plan(plan);
  for (const json::Value plan : plans) search_plan(plan, sensitivity);
}

}  // namespace tfkeep::review
