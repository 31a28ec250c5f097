#pragma once

#include <cstddef>
#include <functional>

#include "protocol/backend/tfe.h"

namespace tfkeep::server {

// The page of a list of `total` that `request` asks for, by the TFE API's rules. `item` makes the resource at an index.
Result<Response> page_of(const net::Request& request, std::size_t total,
                         const std::function<Result<Message>(std::size_t)>& item);

}  // namespace tfkeep::server
