#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "store/store.h"

namespace tfkeep::store {

Store memory_store();

// The part called `prefix` of the store that TFKEEP_TEST_STORE names. None if that is not set.
std::optional<Store> configured_store(const std::string& prefix);

// Stands between a caller and each storage call. `proceed` makes the real call; an interceptor may skip it, or make it
// and then report a failure.
using Interceptor = std::function<Result<>(std::string_view call, const std::function<void()>& proceed)>;
Store intercepted(const Store& inner, Interceptor interceptor);

}  // namespace tfkeep::store
