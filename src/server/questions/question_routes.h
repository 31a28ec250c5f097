#pragma once

#include <vector>

#include "server/web/mount.h"

namespace tfkeep::server {

void mount_questions(Mount& mount);

std::vector<Route> question_pages();

}  // namespace tfkeep::server
