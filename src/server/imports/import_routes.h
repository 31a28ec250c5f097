#pragma once

#include <string>
#include <vector>

#include "server/web/mount.h"

namespace tfkeep::server {

void mount_imports(Mount& mount);

// The last report, with `finished` and `who` added. Null if there has been no import.
Result<Message> last_import(Artifacts& artifacts, const std::string& organization);

// A variable that still lacks its value.
struct MissingValue {
  std::string workspace;  // One of these two names is empty.
  std::string set;
  std::string key;
  std::string category;
  std::string page;  // The form that sets it.
};
TFKEEP_FIELDS(MissingValue, workspace, set, key, category, page)
Result<std::vector<MissingValue>> missing_values_in(const Call& call);

std::vector<Route> import_pages(Artifacts& artifacts);

}  // namespace tfkeep::server
