#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "compliance/checks.h"
#include "json/fields.h"

namespace tfkeep::compliance {

struct Object {
  std::string kind;
  std::string space;  // Its namespace, if it has one.
  std::string name;

  // KIND/NAMESPACE/NAME, or KIND/NAME.
  std::string to_string() const;
  auto operator<=>(const Object&) const = default;
};
void to_json(Message& message, const Object& object);
void from_json(const Message& message, Object& object);

struct Finding {
  std::string id;  // Depends on the check, the object and the subject alone.
  std::string check;
  std::string severity;
  std::string title;
  std::string fix;
  Object object;
  std::string subject;  // A file or an account of a node.
  std::string detail;
  std::string exemption;  // The reason, if it is exempt.

  bool is_at_least(Severity least) const { return parse_severity(severity).value_or(Severity::kLow) >= least; }
  bool operator==(const Finding&) const = default;
};
TFKEEP_FIELDS(Finding, id, check, severity, title, fix, object, subject, detail, exemption)

// The gravest first, and those of one check together.
bool comes_before(const Finding& left, const Finding& right);

// All but the reason are patterns, in which * stands for any text.
struct Exemption {
  std::string check;
  std::string object;
  std::string subject = "*";
  std::string reason;
};
TFKEEP_FIELDS(Exemption, check, object, subject, reason)

// Gathers what checks notice. All that one check says of one object and subject becomes one finding.
class Findings {
 public:
  void add(std::string_view check, const Object& object, std::string detail, std::string subject = {});
  std::vector<Finding> list(std::span<const Exemption> exemptions = {}) const;

 private:
  std::map<std::tuple<const Check*, Object, std::string>, std::set<std::string>> details_;
};

}  // namespace tfkeep::compliance
