#pragma once

#include <span>

#include "review/plan/sensitivity.h"

namespace tfkeep::review {

// Tells `sensitivity` what the plans and their providers say is secret, and has it search the rest. One stack's secret
// often reaches another without its label, so a secret of any plan is one in all.
void find_secrets(std::span<const json::Value> plans, Sensitivity& sensitivity);

}  // namespace tfkeep::review
