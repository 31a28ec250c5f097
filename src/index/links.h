#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "index/estate.h"

// The two ways in which one state depends on another: it reads that one's outputs, or holds the id of its resource.
namespace tfkeep::index {

// A data source, or a Terragrunt `dependency` block, that reads the outputs of another state.
struct Link {
  std::size_t reader = 0;  // These two are places in the estate.
  std::size_t source = 0;
  std::string address;
  std::set<std::string, std::less<>> outputs;  // Those that it may use. "*" stands for all.
  bool is_certain = false;                     // Its configuration names each of them.

  bool reads(std::string_view output) const { return outputs.contains(output) || outputs.contains("*"); }
};

// Reads every state of the estate.
std::vector<Link> links_in(Estate& estate);

// The texts by which others know a resource. None is so plain that it would be found by chance.
std::vector<std::string_view> ids_of(const Facts& facts, const Facts::Object& resource);

// Calls `visit` with each part of `text` that could be an id: the whole, each word, and each step of a path or an ARN.
void for_each_word(std::string_view text, const std::function<void(std::string_view)>& visit);

}  // namespace tfkeep::index
