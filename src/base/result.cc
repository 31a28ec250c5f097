#include "base/result.h"

#include <new>

namespace tfkeep {

Error error_from(const std::exception& exception) {
  if (dynamic_cast<const std::bad_alloc*>(&exception) == nullptr) {
    return {.message = std::string("unexpected failure: ") + exception.what()};
  }
  return {.message = "there is not enough memory",
          .hint = "tfkeep needs about three times the size of the state. Free some memory, or raise the limit."};
}

}  // namespace tfkeep
