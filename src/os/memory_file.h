#pragma once

#include <string>
#include <string_view>

#include "os/platform.h"

namespace tfkeep::os {

// A file that never reaches a disk. A child opens it by path, so the programs that the child starts inherit nothing.
class MemoryFile {
 public:
  static Result<MemoryFile> create(std::string_view bytes = {}, IfKilled if_killed = IfKilled::kDiscard);
  MemoryFile(MemoryFile&& other) noexcept : memory_(std::move(other.memory_)), link_(std::exchange(other.link_, {})) {}
  MemoryFile& operator=(MemoryFile&& other) noexcept;
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { unlink(); }

  int fd() const { return memory_.fd.get(); }
  const Path& path() const { return memory_.path; }
  Result<std::string> read() const { return read_file(path()); }

  // Makes `name`, which must be free or a dead link of ours, lead here until `unlink`.
  Result<> link(const Path& name);
  void unlink();

  // Whether `name` is a link of ours, perhaps one that a killed run left behind. One that leads to a file which has
  // been kept does not count: to everyone else it is that file.
  static bool is_link(const Path& name);
  // Removes any file. If it is a link to a file that has been kept, that goes too.
  static Result<> remove(const Path& name);

 private:
  explicit MemoryFile(Memory memory) : memory_(std::move(memory)) {}

  Memory memory_;
  Path link_;
};

}  // namespace tfkeep::os
