#include "os/lazy_library.h"

#include <dlfcn.h>

#include <format>
#include <stdexcept>

namespace tfkeep {

void* find_symbol(const char* library, const char* symbol) {
  void* const loaded = ::dlopen(library, RTLD_LAZY);
  if (void* const found = loaded == nullptr ? nullptr : ::dlsym(loaded, symbol)) return found;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the text for each thread.
  throw std::runtime_error(std::format("{}; install tfkeep again", ::dlerror()));
}

}  // namespace tfkeep
