#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "base/clock.h"
#include "store/store.h"

namespace tfkeep::state {

// Copies a state and its history to another store, byte for byte and with no key, and gives the number of versions.
//
// The old copy is locked first and stays locked, so that nobody writes to it again. The new head is written last, so
// the state appears there whole. It may be repeated after any failure, and never replaces a state.
//
// `also` moves whatever goes with the state. It is called once the old copy is locked, unless the state has arrived.
Result<std::uint64_t> relocate(const store::Store& from, const store::Store& to, const std::string& name, Time now,
                               const std::function<Result<>()>& also = {});

// Copies a blob and reads it back. Answers false if `from` does not have it.
Result<bool> copy_blob(const store::Store& from, const store::Store& to, const std::string& key);

// Whether both keep their blobs in one place, however their addresses spell it. Writes a probe to `to`.
Result<bool> share_blobs(const store::Store& from, const store::Store& to);

}  // namespace tfkeep::state
