#pragma once

#include <string>

#include "wrapper/migrate/old_backend.h"

namespace tfkeep::wrapper {

// `state pull` decrypts what tofu has encrypted, and tofu would then refuse to read it. This gives `pulled` as tofu
// would store it. The folder must still be initialised for the old backend.
Result<std::string> as_the_engine_stores_it(const Project& project, const engine::CommandLine& global,
                                            const OldStates& old, const std::string& pulled);

}  // namespace tfkeep::wrapper
