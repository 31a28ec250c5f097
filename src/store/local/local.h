#pragma once

#include <cstdint>
#include <memory>

#include "os/files.h"
#include "store/store.h"

// Storage on this machine. Nothing is created before the first write, and all of it is private to the user.
namespace tfkeep::store {

// A rollback journal leaves one file to back up. A write-ahead log commits three times as fast, and once a database has
// one, it keeps it.
enum class Journal : std::uint8_t { kRollback, kWriteAhead };

std::shared_ptr<Records> sqlite_records(Path database, Journal journal = Journal::kRollback);
std::shared_ptr<Blobs> directory_blobs(Path root);

// Records in `folder`/records.db, and blobs below `folder`.
inline Store local_store(const Path& folder, Journal journal = Journal::kRollback) {
  return {
      .location = folder, .records = sqlite_records(folder / "records.db", journal), .blobs = directory_blobs(folder)};
}

}  // namespace tfkeep::store
