#pragma once

#include <string>

#include "engine/command_line.h"
#include "wrapper/project/project.h"

namespace tfkeep::wrapper {

// The commands that get some treatment of their own.
enum class Verb : std::uint8_t { kOther, kInit, kPlan, kApply, kForceUnlock, kState, kWorkspace };

// What an engine command means for the state.
struct CommandKind {
  std::string name;  // "apply", "state mv".
  Verb verb = Verb::kOther;
  bool is_known = true;
  bool is_stateless = false;
  IfUnnamed if_unnamed = IfUnnamed::kFail;
  bool relies_on_state = false;  // Acting on a state that is out of date would do harm.
  bool writes_state = false;
  bool reads_arguments = false;  // We act on its flags, so those in TF_CLI_ARGS matter too.
};

CommandKind kind_of(const engine::CommandLine& command_line);

}  // namespace tfkeep::wrapper
