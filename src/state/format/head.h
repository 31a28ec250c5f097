#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/result.h"
#include "state/format/keyring.h"
#include "state/format/lock.h"
#include "tfstate/view.h"

// The records that describe a state. docs/design/formats.md specifies them.
namespace tfkeep::state {

// Which version something was planned or written against. A number alone will not do: after a store is restored from a
// backup, the same numbers are given to other versions.
struct VersionId {
  std::uint64_t number = 0;  // Zero for a state that has no version yet.
  std::string mac;           // Empty in a plan or a run that an earlier release recorded.

  bool is(const VersionId& other) const {
    return number == other.number && (mac.empty() || other.mac.empty() || mac == other.mac);
  }
};

struct Version {
  std::uint64_t number = 0;  // From 1.
  std::string blob;
  std::uint64_t size = 0;
  Time created;
  std::string who;
  std::string operation;
  std::string lock_id;
  std::optional<std::uint64_t> serial;
  std::string digest;    // Keyed, so that nobody can test a guess at the contents.
  std::string previous;  // The MAC of the version before.
  std::string mac;

  VersionId id() const { return {number, mac}; }
};

// The one record of a state that changes, and only by compare-and-set.
struct Head {
  std::string name;
  tfstate::ViewMode view = tfstate::ViewMode::kOutline;
  std::uint64_t generation = 0;  // Counts every change but locking.
  std::uint64_t oldest = 1;      // Versions before this one have been pruned.
  bool is_deleted = false;       // Its workspace is gone. The history stays.
  EncryptedKeyring keyring;
  std::optional<Version> current;
  std::optional<Lock> lock;  // Outside the MAC: a forged lock can only get in the way.
  std::string mac;

  // Zero before the first write.
  std::uint64_t version() const { return current ? current->number : 0; }
  VersionId version_id() const { return current ? current->id() : VersionId(); }
  bool has_left() const { return lock && lock->is_departure(); }
};

std::string expected_mac(const Keyring& keyring, std::string_view state_name, const Version& version);
std::string expected_mac(const Keyring& keyring, const Head& head);
std::string keyed_digest(const Keyring& keyring, std::string_view bytes);

// Decoding checks the shape, not the MAC. No two encodings of a head are equal, because some stores take equal bytes
// for the same revision.
std::string encode(const Head& head);
Result<Head> decode_head(std::string_view text);
std::string encode(const EncryptedKeyring& keyring);
Result<EncryptedKeyring> decode_keyring(std::string_view text);
std::string encode(const Version& version);
Result<Version> decode_version(std::string_view text);

}  // namespace tfkeep::state
