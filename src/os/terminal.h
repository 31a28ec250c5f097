#pragma once

#include "base/console.h"

namespace tfkeep {

// Writes to standard error, and asks its questions on /dev/tty.
Console& terminal_console();

}  // namespace tfkeep
