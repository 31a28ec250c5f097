// A state passes through several buffers of its size, and faulting those in a page at a time costs a fifth of a write.
// So the program asks for huge pages for its large allocations. Where the system has none, nothing changes.

#include <cstdlib>
#include <new>

#include "os/platform.h"

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)  // They have allocators of their own.
// NOLINTBEGIN(cppcoreguidelines-no-malloc, misc-new-delete-overloads): the usual `delete` calls free.
void* operator new(std::size_t size) {
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  void* const memory = std::malloc(size);
  if (memory == nullptr) throw std::bad_alloc();
  if (size >= 2 * kHugePage) tfkeep::os::prefer_huge_pages(memory, size);
  return memory;
}
// NOLINTEND(cppcoreguidelines-no-malloc, misc-new-delete-overloads)
#endif
