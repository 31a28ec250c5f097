#pragma once

#include <chrono>
#include <vector>

#include "protocol/api/collectors.h"

namespace tfkeep::server {

struct Tracked {
  compliance::Finding finding;
  Time first_seen;
  Time resolved;

  // "open", "exempt" or "resolved".
  std::string_view status() const;
  bool operator==(const Tracked&) const = default;
};
TFKEEP_FIELDS(Tracked, finding, first_seen, resolved)

// What one collector's reports add up to.
struct Ledger {
  static constexpr std::chrono::days kKeepsResolved{30};

  int format = 1;
  std::vector<Tracked> findings;
  std::vector<compliance::Item> inventory;
  std::vector<compliance::Item> gone;  // Each is kept while a resolved finding is about it.
  compliance::FileDigests baseline;
  compliance::FileDigests files;

  void take(api::Report report, Time now);
  void accept_files(Time now);
  bool operator==(const Ledger&) const = default;
};
TFKEEP_FIELDS(Ledger, format, findings, inventory, gone, baseline, files)

}  // namespace tfkeep::server
