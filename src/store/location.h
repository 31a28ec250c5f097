#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "net/client.h"
#include "os/environment.h"
#include "store/store.h"

// The `store` and `blobs` settings. docs/reference/stores.md lists their forms.
namespace tfkeep::store {

// Checks a setting, and makes a relative file:// path absolute from `base`.
Result<std::string> canonical_location(std::string_view url, const Path& base);

// Takes canonical locations. Makes no request yet.
Result<Store> open_store(std::string_view url, const std::optional<std::string>& blobs_url,
                         const Environment& environment, const net::Transport& transport);

}  // namespace tfkeep::store
