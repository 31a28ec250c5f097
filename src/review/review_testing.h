#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "review/report.h"

namespace tfkeep::review {

// Single quotes stand for double ones in every JSON text here, so that tests stay readable.
std::string requoted(std::string_view text);

// `more` is further members of `change`.
std::string resource(std::string_view address, std::string_view actions, std::string_view before,
                     std::string_view after, std::string_view more = {});
// `more` is further members of the plan.
std::string plan_of(const std::vector<std::string>& resources, std::string_view more = {});
std::string update(std::string_view before, std::string_view after, std::string_view more = {});

// A plan in which one resource of `type` is updated.
std::string update_of(std::string_view type, std::string_view before, std::string_view after,
                      std::string_view more = {});

// `json` as a string that holds it.
std::string embedded(std::string_view json);

Report report_on(const std::string& plan, bool exact = false, std::string_view settings = {});

// Each as "kind path", of the report's only resource.
std::vector<std::string> changes_in(const Report& report);
// Each as "rule path".
std::vector<std::string> listed(const std::vector<Finding>& findings);

// The report in every format.
std::string all_formats(const Report& report);

}  // namespace tfkeep::review
