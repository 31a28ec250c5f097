#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace tfkeep::aws {

// The texts in an AWS reply, by the name of their element, and by its path: A/B/C. Empty if the reply is not XML.
class Xml {
 public:
  explicit Xml(const std::string& document);

  bool has(std::string_view name) const { return texts_.contains(name); }
  std::string first(std::string_view name) const { return has(name) ? all(name).front() : ""; }
  std::vector<std::string> all(std::string_view name) const;

  using Texts = std::map<std::string, std::vector<std::string>, std::less<>>;

 private:
  Texts texts_;
};

}  // namespace tfkeep::aws
