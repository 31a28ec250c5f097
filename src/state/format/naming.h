#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

// Where in a store each part of a state lives.
namespace tfkeep::state::naming {

// Any UTF-8 text without control characters or outer spaces, of at most 240 bytes once percent-encoded.
Result<> check_name(std::string_view name);

inline constexpr std::string_view kHeads = "heads/";
std::string head(std::string_view name);
std::string versions(std::string_view name);
std::string version(std::string_view name, std::uint64_t number);

// Records that name the keys which have been removed from every state.
inline constexpr std::string_view kRemovedKeys = "removed-keys/";

// Blobs.
std::string folder(std::string_view name);
std::string view(std::string_view name);
// The start of the keys of the copies of a state's keyring.
std::string keyring_copies(std::string_view name);
// A copy of the backend file of the folder that uses the state, if that says which backend settings choose it.
std::string backend_file_copy(std::string_view name);
// There while a change of the keys of every state has yet to reach this one.
std::string promised_keys(std::string_view name);
// There once the state is known to have been restored, and so may have bodies that its history has lost.
std::string restore_notice(std::string_view name);
// What is known of the copy that a migration has left in the old backend, and which outputs have been sent there.
std::string old_copy(std::string_view name);
std::string sent_outputs(std::string_view name);
// Where a version came from. The MAC tells it from a version of the same number that a restore has lost.
std::string origin(std::string_view name, std::uint64_t number, std::string_view mac);
std::string origins(std::string_view name);  // The start of those keys.
// The start of the keys of the index, which can be made again from the versions. A key that ends in "-N" holds nothing
// of any version before N.
std::string index(std::string_view name);
// The start of the keys that lead from an old backend's frozen copy to its state.
inline constexpr std::string_view kFrozenCopies = "probes/frozen-";

// A body's name holds the generation of the head that its writer saw, which tells `prune` whether the writer can
// still commit it. It also holds the start of the state's fingerprint: two stores may have been given one place for
// blobs, and `prune` must not take a namesake's bodies for orphans. Those have no generation.
std::string new_body_name(std::uint64_t number, std::uint64_t generation, std::string_view fingerprint);
std::optional<std::uint64_t> generation_of_body(std::string_view body_name, std::string_view fingerprint);

}  // namespace tfkeep::state::naming
