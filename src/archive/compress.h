#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/result.h"

namespace tfkeep {

// One zstd frame that declares its size.
std::string compress(std::string_view bytes);

// Reads what `compress` writes. kCorrupt for anything else, or for more than `limit` bytes.
Result<std::string> decompress(std::string_view frame, std::size_t limit);

}  // namespace tfkeep
