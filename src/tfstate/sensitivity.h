#pragma once

#include "secrets/finder.h"
#include "tfstate/contents.h"

namespace tfkeep::tfstate {

// Tells `finder` what the state and its providers say is secret, and has it search the rest.
void find_secrets(const Contents& contents, secrets::Finder& finder);

}  // namespace tfkeep::tfstate
