#include "tfstate/sensitivity.h"

#include <algorithm>
#include <map>
#include <span>

#include "base/text.h"
#include "secrets/declared.h"
#include "secrets/harmless.h"

namespace tfkeep::tfstate {
namespace {

using json::Kind;
using secrets::Finder;
using secrets::Reason;

// Attribute names, map keys and list indexes, all as text. A path covers everything below it.
using Steps = std::vector<std::string_view>;

// A path is cut short at a step that is not understood, such as a set's element, so that it covers more, never less.
Steps read_label(json::Value label) {
  Steps steps;
  for (const json::Value step : label) {
    std::optional<json::Value> key = step.find("value");
    if (key && key->is(Kind::kObject)) key = key->find("value");
    if (!key || (!key->is(Kind::kString) && !key->is(Kind::kNumber))) break;
    steps.push_back(key->text());
  }
  return steps;
}

std::vector<Steps> labelled_paths(json::Value instance) {
  std::vector<Steps> paths;
  for (const json::Value member : instance) {
    if (member.key() != "sensitive_attributes") continue;
    for (const json::Value label : member) paths.push_back(read_label(label));
  }
  return paths;
}

std::vector<Steps> mirrored_paths(std::span<const Steps> labelled) {
  std::vector<Steps> paths;
  for (const Steps& path : labelled) {
    for (const auto& [original, mirror] : secrets::kProviderCopies) {
      if (!path.empty() && path.front() == original) paths.emplace_back(path).front() = mirror;
    }
  }
  return paths;
}

std::vector<Steps> declared_paths(std::string_view type) {
  std::vector<Steps> paths;
  for (const std::string_view path : secrets::declared_sensitive(type)) paths.push_back(split(path, '.'));
  return paths;
}

std::vector<Steps> generated_paths(const Object& instance) {
  std::vector<Steps> paths;
  for (const std::string_view name : secrets::generated_secrets(instance.type, instance.name)) paths.push_back({name});
  return paths;
}

// Marks what a set of paths leads to, in one walk however many there are.
class PathMarker {
 public:
  PathMarker(Finder& finder, Reason reason, std::vector<Steps> paths)
      : finder_(finder), reason_(reason), paths_(std::move(paths)) {
    std::ranges::sort(paths_);
  }

  void mark(json::Value attributes, Part part) const {
    if (paths_.empty()) return;
    if (part == Part::kAttributes) {
      mark_below(attributes, paths_, 0);
      return;
    }
    for (const json::Value member : attributes) {
      if (covers_flat_key(member.key())) finder_.mark(member, reason_);
    }
  }

 private:
  // Sorted, and alike in the steps taken so far.
  using Paths = std::span<const Steps>;

  static Paths following(Paths paths, std::size_t depth, std::string_view step) {
    return std::ranges::equal_range(paths, step, {}, [&](const Steps& path) { return path[depth]; });
  }

  // A schema's paths name no list index, and so apply to every element.
  bool skips_indexes() const { return reason_ == Reason::kDeclared; }

  void mark_below(json::Value value, Paths paths, std::size_t depth) const {
    if (paths.empty()) return;
    if (const std::optional<json::Value> inner = depth > 0 ? dynamic_value(value) : std::nullopt) {
      mark_below(*inner, paths, depth);
      if (paths.front().size() == depth) return;
      // Paths skip the wrapper, but this may be a map that only looks like one.
      for (const json::Value member : value) {
        if (!following(paths, depth, member.key()).empty()) finder_.mark(member, reason_);
      }
    } else if (paths.front().size() == depth || !value.is_container()) {
      const bool is_unset = !value.has_children() && value.text().empty();
      if (reason_ == Reason::kLabelled || !is_unset) finder_.mark(value, reason_);
    } else if (value.is(Kind::kObject)) {
      for (const json::Value member : value) mark_below(member, following(paths, depth, member.key()), depth + 1);
    } else {
      mark_elements(value, paths, depth);
    }
  }

  void mark_elements(json::Value array, Paths paths, std::size_t depth) const {
    if (skips_indexes()) {
      for (const json::Value element : array) mark_below(element, paths, depth);
      return;
    }
    std::size_t followed = 0;
    for (std::size_t index = 0; const json::Value element : array) {
      const Paths below = following(paths, depth, std::to_string(index++));
      followed += below.size();
      mark_below(element, below, depth + 1);
    }
    if (followed < paths.size()) finder_.mark(array, reason_);  // A set, whose paths name elements by value.
  }

  bool covers_flat_key(std::string_view key) const {
    if (key.ends_with(".#") || key.ends_with(".%")) return false;
    Paths paths = paths_;
    std::size_t depth = 0;
    for (const std::string_view step : split(key, '.')) {
      if (paths.empty() || paths.front().size() == depth) break;
      if (!skips_indexes() || !parse_unsigned(step)) paths = following(paths, depth++, step);
    }
    return !paths.empty();
  }

  Finder& finder_;
  Reason reason_;
  std::vector<Steps> paths_;
};

// Ids and the like are left alone: marking them would hide every use of them in the state.
void mark_foreign_outputs(json::Value value, Finder& finder) {
  value = dynamic_value(value).value_or(value);
  if (value.is_container()) {
    for (const json::Value child : value) mark_foreign_outputs(child, finder);
  } else if (!secrets::is_harmless(value.text())) {
    finder.mark(value, Reason::kForeignOutput);
  }
}

void find_in_instance(const Object& instance, const PathMarker& declared, Finder& finder) {
  const std::vector<Steps> labelled = labelled_paths(instance.record);
  const PathMarker labels(finder, Reason::kLabelled, labelled);
  const PathMarker mirrors(finder, Reason::kCopy, mirrored_paths(labelled));
  const PathMarker generated(finder, Reason::kNamed, generated_paths(instance));
  for (const json::Value member : instance.record) {
    const Part part = part_of(member, instance.record, Part::kInstance);
    if (part == Part::kPrivate) {
      finder.mark(member, Reason::kProviderPrivate);
    } else if (part == Part::kAttributes || part == Part::kFlatAttributes) {
      if (const json::Field plain = secrets::needlessly_declared(instance.type, member))
        finder.mark_as_formality(*plain);
      for (const PathMarker* marker : {&labels, &mirrors, &declared, &generated}) marker->mark(member, part);
      if (instance.type == "terraform_remote_state") {
        if (const std::optional<json::Value> outputs = member.find("outputs")) mark_foreign_outputs(*outputs, finder);
      }
      finder.search(member, {});
    } else if (part == Part::kData) {
      finder.search(member, member.key());
    }
  }
}

void find_in_output(const Object& output, Finder& finder) {
  if (output.part == Part::kData) {
    finder.search(output.record, output.name);
    return;
  }
  const bool sensitive = is_sensitive_output(output.record);
  for (const json::Value member : output.record) {
    const bool is_value = member.key() == "value";
    if (is_value && sensitive) finder.mark(member, Reason::kLabelled);
    finder.search(member, is_value ? output.name : member.key());
  }
}

}  // namespace

void find_secrets(const Contents& contents, Finder& finder) {
  std::map<std::string_view, PathMarker> declared;  // By type.
  for (const Object& object : contents.objects) {
    if (object.is_output()) {
      find_in_output(object, finder);
      continue;
    }
    auto known = declared.find(object.type);
    if (known == declared.end()) {
      known = declared.try_emplace(object.type, finder, Reason::kDeclared, declared_paths(object.type)).first;
    }
    find_in_instance(object, known->second, finder);
  }
  for (const json::Value value : contents.other_data) finder.search(value, value.key());
}

}  // namespace tfkeep::tfstate
