#pragma once

#include "review/meaning/sets.h"
#include "wrapper/project/project.h"

namespace tfkeep::wrapper {

// Asks the engine for the schemas of the providers that are installed in the project's folder. That takes as long as
// `show` does, so each answer is kept in the user's cache, by the provider's version. It reads no state.
Result<review::AskForSets> sets_of_installed_providers(const Project& project);

}  // namespace tfkeep::wrapper
