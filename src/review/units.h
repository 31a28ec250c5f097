#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/result.h"
#include "review/report.h"

namespace tfkeep::review {

// Makes one report of those of several units.
class Combiner {
 public:
  // `unit` has its name and file. A name that is taken gets a number.
  void add(Unit unit, Result<Report> report);
  Report finish() &&;

 private:
  Report all_;
  std::map<std::string, std::size_t> uses_;
  std::vector<std::pair<std::string, std::vector<std::string>>> notes_;  // Each with its units.
  std::map<std::string, std::size_t> place_of_note_;
  std::map<std::string, std::vector<std::string>> failures_;  // The units that have each.
};

// Adds what is said of the report as a whole: the reasons for its verdict, and how much was set aside.
Report concluded(Report report);

// "prod", "dev, prod", "all 12 units" or "all units but dev". `some` are of `all`.
std::string describe_units(const std::vector<std::string>& some, const std::vector<Unit>& all);

}  // namespace tfkeep::review
