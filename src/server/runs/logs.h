#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "secrets/masker.h"
#include "server/runs/run.h"
#include "server/storage/artifacts.h"

// A log is the parts that its phase lists. An attempt's part is stored as encrypted chunks, each named by its offset,
// and a chunk counts once the part's size includes it.
namespace tfkeep::server {

Result<> store_log_chunk(Artifacts& artifacts, std::string_view run_id, std::string_view attempt, std::uint64_t offset,
                         std::string_view bytes);

// The agent has masked the secrets that it knew of. A variable may have become sensitive since, so a log is masked
// again as it is read. Offsets must stay as they are, so those secrets turn into asterisks.
struct LogReader {
  Artifacts& artifacts;
  const secrets::Masker& masker;

  // At most `limit` bytes from `offset` on, as the CLI wants them: after an STX, and with an ETX once the phase is
  // over.
  Result<std::string> read(const Run& run, std::string_view phase, std::uint64_t offset, std::size_t limit) const;
  // At most `limit` bytes from `offset` on, with nothing added.
  Result<std::string> read_plain(const Run& run, std::string_view phase, std::uint64_t offset, std::size_t limit) const;
};

}  // namespace tfkeep::server
