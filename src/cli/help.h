#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/command.h"

namespace tfkeep::cli {

std::string own_version();

// What `tfkeep --help` prints. The `admin` commands share one line there.
std::string general_help(const std::vector<Command>& commands);

// Lists `commands` with their summaries, under the tasks that they are for.
std::string commands_by_task(const std::vector<Command>& commands);

// The lines that follow a command's options: its example, and the commands below it, as `server backup` is.
std::string end_of_help(const Command& command, const std::vector<Command>& commands);

}  // namespace tfkeep::cli
