#include "review/plan/sensitivity.h"

#include <algorithm>
#include <array>
#include <unordered_set>

#include "base/text.h"
#include "secrets/declared.h"

namespace tfkeep::review {
namespace {

using json::Field;
using secrets::Reason;

struct Side {
  std::string_view value;
  std::string_view mirror;
};
constexpr std::array<Side, 2> kSides = {{{"before", "before_sensitive"}, {"after", "after_sensitive"}}};

bool looks_like_document(std::string_view text) {
  text = trim(text);
  return (text.starts_with('{') && text.ends_with('}')) || (text.starts_with('[') && text.ends_with(']'));
}

// Readers disagree on what such a document means, so it is compared as text.
bool has_duplicate_key(json::Value value) {
  return Members(value).has_duplicate() || std::ranges::any_of(value, has_duplicate_key);
}

bool are_named_apart(json::Value one, json::Value other) {
  return one.string_at("name") != other.string_at("name") || one.string_at("key") != other.string_at("key");
}

}  // namespace

// Labels come first, because a value keeps the first reason that it is given.
Sensitivity::Sensitivity(json::Value plan) {
  std::vector<json::Value> resources = elements(plan.find("resource_changes"));
  resources.append_range(elements(plan.find("resource_drift")));
  const Members outputs(plan.find("output_changes"));
  const Members variables(plan.find("variables"));
  const Members declarations(Field{plan}["configuration"]["root_module"]["variables"]);
  const Field prior = Field(plan)["prior_state"]["values"];

  for (const json::Value resource : resources) mark_change(resource, resource.find("change"));
  for (const json::Value output : outputs) mark_change(output, output);
  for (const json::Value variable : variables) {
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
  mark_data_sources(prior["root_module"]);
  for (const json::Value resource : resources) mark_provider_copies(resource);

  for (const json::Value variable : variables) search(variable.find("value"), variable.key());
  for (const Side& side : kSides) {
    for (const json::Value resource : resources) search(Field(resource)["change"][side.value], {});
    for (const json::Value output : outputs) search(output.find(side.value), output.key());
  }
}

std::optional<Reason> Sensitivity::why(json::Value value) {
  const auto ask = [&] { return finder_.why(value); };
  return finder_.is_marked(value) || !value.is(json::Kind::kString) ? ask() : copies_.get(value.text(), ask);
}

std::optional<Reason> Sensitivity::why(std::string_view text) {
  return texts_.get(text, [&] { return finder_.why(text); });
}

Field Sensitivity::embedded(json::Value string) const {
  const auto found = embedded_.find(string.raw().data());
  return found == embedded_.end() ? Field() : found->second.root();
}

std::optional<Reason> Sensitivity::original_of(std::string_view document) const {
  const auto found = marked_documents_.find(document);
  return found == marked_documents_.end() ? std::nullopt : std::optional(found->second);
}

void Sensitivity::mark(json::Value value, Reason reason) {
  if (finder_.is_marked(value)) return;
  finder_.mark(value, reason);
  names_.for_each_text(value, {}, [&](json::Value text, bool /*named*/) {
    if (looks_like_document(text.text())) marked_documents_.emplace(text.text(), reason);
  });
}

void Sensitivity::mark_mirrored(Field value, Field mirror, Reason reason) {
  if (!value || !mirror) return;
  if (mirror->is_true()) {
    mark(*value, reason);
  } else if (mirror->has_children() && mirror->kind() != value->kind()) {
    if (mirror->raw().contains("true")) mark(*value, reason);  // Marks that fit nowhere cover everything.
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
void Sensitivity::mark_across(Field value, Field other, Field others_mirror) {
  if (!value || !others_mirror || !others_mirror->raw().contains("true")) return;
  if (others_mirror->is_true() || others_mirror->kind() != value->kind()) {
    mark(*value, Reason::kLabelled);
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

void Sensitivity::mark_declared(json::Value value, std::string_view path) {
  if (path.empty()) {
    if (value.has_children() || !value.text().empty()) mark(value, Reason::kDeclared);
  } else if (value.is(json::Kind::kArray)) {
    for (const json::Value element : value) mark_declared(element, path);
  } else if (const std::string_view name = path.substr(0, path.find('.')); const Field inner = value.find(name)) {
    mark_declared(*inner, path.substr(std::min(path.size(), name.size() + 1)));
  }
}

void Sensitivity::mark_declared_attributes(json::Value resource, Field attributes) {
  if (!attributes) return;
  for (const std::string_view path : secrets::declared_sensitive(resource.string_at("type"))) {
    mark_declared(*attributes, path);
  }
}

void Sensitivity::mark_change(json::Value resource, Field change) {
  for (const Side& side : kSides) {
    mark_declared_attributes(resource, change[side.value]);
    mark_mirrored(change[side.value], change[side.mirror], Reason::kLabelled);
  }
  for (const auto& [side, other] : {std::pair(kSides[0], kSides[1]), std::pair(kSides[1], kSides[0])}) {
    mark_across(change[side.value], change[other.value], change[other.mirror]);
  }
}

void Sensitivity::mark_provider_copies(json::Value resource) {
  const Field change = resource.find("change");
  for (const Side& side : kSides) {
    const Field attributes = change[side.value];
    for (const auto& [original, copy] : secrets::kProviderCopies) {
      for (const Side& labelled : kSides) {
        mark_mirrored(attributes[copy], change[labelled.mirror][original], Reason::kCopy);
      }
    }
    for (const auto name : secrets::generated_secrets(resource.string_at("type"), resource.string_at("name"))) {
      if (const Field generated = attributes[name]) mark(*generated, Reason::kNamed);
    }
  }
}

// A data source that was read while planning is in no list of changes, but its secrets flow into them.
void Sensitivity::mark_data_sources(Field module) {
  for (const json::Value resource : elements(module["resources"])) {
    if (resource.string_at("mode") != "data") continue;
    mark_declared_attributes(resource, resource.find("values"));
    mark_mirrored(resource.find("values"), resource.find("sensitive_values"), Reason::kLabelled);
    search(resource.find("values"), {});
  }
  for (const json::Value child : elements(module["child_modules"])) mark_data_sources(child);
}

// A document is searched value by value, so that one secret in it does not hide the rest.
void Sensitivity::search(Field value, std::string_view name, int embedding) {
  if (!value) return;
  names_.for_each_text(*value, name, [&](json::Value text, bool named) {
    if (named) mark(text, Reason::kNamed);
    if (embedding < kMaxEmbedding && looks_like_document(text.text())) {
      if (Result<json::Document> parsed = json::Document::parse(text.text());
          parsed && !has_duplicate_key(parsed->root())) {
        const json::Document& document = embedded_.emplace(text.raw().data(), *std::move(parsed)).first->second;
        if (!finder_.is_marked(text)) search(document.root(), {}, embedding + 1);
        return;
      }
    }
    finder_.search(text, {});
  });
}

}  // namespace tfkeep::review
