#pragma once

#include <string>

#include "base/clock.h"
#include "json/fields.h"
#include "store/store.h"

namespace tfkeep::cluster {

// What a supervisor last said of itself. It goes to the store, where `status` can read it from outside the network.
// No supervisor's decision rests on it.
struct MemberReport {
  std::string doing;
  Time since;
  Time certificate_until;
  bool is_well = false;  // The cluster, as far as it could see.
  // The id of the authorities that it has wholly taken up, or "changing". The first release leaves it empty.
  std::string authorities;
  bool is_closed = false;  // It serves a certificate that clients do not trust, as it must until the cluster opens.

  bool operator==(const MemberReport&) const = default;
};
TFKEEP_FIELDS(MemberReport, doing, since, certificate_until, is_well, authorities, is_closed)

inline std::string report_key(const std::string& host) { return "hosts/" + host + ".json"; }

}  // namespace tfkeep::cluster
