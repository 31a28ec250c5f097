#pragma once

#include <memory>

#include "store/store.h"

namespace tfkeep::store {

// Blobs of any size, in records that fit the value limits of etcd and Consul.
inline constexpr std::size_t kChunkSize = std::size_t{480} << 10;
std::shared_ptr<Blobs> chunked_blobs(std::shared_ptr<Records> records);

}  // namespace tfkeep::store
