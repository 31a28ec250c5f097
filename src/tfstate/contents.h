#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "json/reader.h"
#include "tfstate/layout.h"

namespace tfkeep::tfstate {

// A resource instance or an output.
struct Object {
  // As the engine writes it, with " (deposed KEY)" after an object that awaits destruction. May hold a secret.
  std::string address;
  // Of the resource; empty for an output.
  std::string_view type;
  // Of the resource or the output.
  std::string_view name;
  // What the state says about it: a kInstance, a kOutput, or the bare kData of an output in version 1.
  json::Value record;
  Part part;
  bool is_data_source = false;
  // As the state names it: module.a.provider["HOST/NAMESPACE/TYPE"].ALIAS.
  std::string_view provider;

  bool is_output() const { return part != Part::kInstance; }
  bool is_tainted() const;
  // An instance's attributes or an output's value.
  std::optional<json::Value> values() const;
  // The resources that it depends on, directly or not. These are not masked.
  std::vector<std::string_view> dependencies() const;
};

struct Contents {
  std::vector<Object> objects;
  // Every kData that belongs to no object, such as a check's messages or an old backend's settings.
  std::vector<json::Value> other_data;
};

// `state` comes from parse_state. Both lists are in its order.
Contents contents_of(const json::Document& state);

}  // namespace tfkeep::tfstate
