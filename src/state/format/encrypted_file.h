#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "state/format/head.h"

// Data that belongs to a state but lives outside its store, encrypted as a body is and with an authenticated label.
namespace tfkeep::state {

enum class FileKind : std::uint8_t { kPlan, kState, kServer, kOldCopy, kOrigin, kIndex };

struct Label {
  FileKind kind = FileKind::kPlan;
  std::string state_name;  // For a server's data, its key.
  VersionId base;          // The version that was current.
  std::string lock_id;     // The lock that its writer believed it held.
  Time created;
};

struct DecryptedFile {
  Label label;
  std::string bytes;
};

// A state is also encrypted to the age recipients among the keyring's keys, so that it outlives the store.
std::string encrypt_file(const Keyring& keyring, const Label& label, std::string_view bytes);

// kWrongKey if it belongs to another state; kInvalid if it is of another kind.
Result<DecryptedFile> decrypt_file(const Keyring& keyring, FileKind kind, std::string_view file);

}  // namespace tfkeep::state
