#pragma once

#include <string>

#include "protocol/api/collectors.h"

namespace tfkeep::collector {

// Text and SARIF only count what is exempt.
std::string to_text(const api::Report& report);
std::string to_json(const api::Report& report);
std::string to_sarif(const api::Report& report);

}  // namespace tfkeep::collector
