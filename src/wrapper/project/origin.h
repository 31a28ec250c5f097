#pragma once

#include "engine/origin.h"
#include "wrapper/project/project.h"

namespace tfkeep::wrapper {

// Who is running this, and the CI job that they run it in.
engine::Origin origin_from(const Environment& environment);

// That, and all that the project's folder says. It runs git. Safe to call from any thread.
engine::Origin origin_of_run(const Project& project);

// Records who has written `version` by a command that applies no configuration, such as a rollback.
void record_author(const Project& project, State& state, const state::Version& version);

}  // namespace tfkeep::wrapper
