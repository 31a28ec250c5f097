#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "store/store.h"

// The folders in which a server's store has data. No store can list folders, so each kind has an index of its own.
// Nothing here needs a key.
namespace tfkeep::server {

// There from a restore until a server has ended the runs that were under way in the backup.
inline constexpr std::string_view kRestoreNotice = "server/restored";

// Folders of records, with their index first.
Result<std::vector<std::string>> document_folders(const store::Store& store);
// Folders of blobs.
Result<std::vector<std::string>> artifact_folders(const store::Store& store);

struct Folders {
  std::vector<std::string> of_records;
  std::vector<std::string> of_blobs;
};
// Those above, and those of the states. The heads come last.
Result<Folders> all_folders(const store::Store& store);

}  // namespace tfkeep::server
