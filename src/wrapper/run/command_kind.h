#pragma once

#include <string>

#include "engine/command_line.h"

namespace tfkeep::wrapper {

// What an engine command means for the state.
struct CommandKind {
  std::string name;  // "apply", "state mv".
  bool is_known = true;
  bool is_stateless = false;
  bool may_create_state = false;  // It is a way to start a project.
  bool relies_on_state = false;   // Acting on a state that is out of date would do harm.
  bool writes_state = false;
  bool reads_arguments = false;  // We act on its flags, so those in TF_CLI_ARGS matter too.
};

CommandKind kind_of(const engine::CommandLine& command_line);

}  // namespace tfkeep::wrapper
