#pragma once

#include <string>
#include <string_view>

#include "os/files.h"

namespace tfkeep::os {

// A short path by which this process's children reach what `fd` is open on, without inheriting it.
Path path_for_children(const Fd& fd);

// A file that never reaches a disk. A child opens it by path, so the programs that the child starts inherit nothing.
class MemoryFile {
 public:
  static Result<MemoryFile> create(std::string_view bytes = {});
  MemoryFile(MemoryFile&& other) noexcept
      : fd_(std::move(other.fd_)), link_(std::exchange(other.link_, {})), link_target_(std::move(other.link_target_)) {}
  MemoryFile& operator=(MemoryFile&& other) noexcept;
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { unlink(); }

  int fd() const { return fd_.get(); }
  Path path() const { return path_for_children(fd_); }
  Result<std::string> read() const { return read_file(path()); }

  // Makes `name`, which must be free or a dead link of ours, lead here until `unlink`.
  Result<> link(const Path& name);
  void unlink();

  // Whether `name` is a link of ours, perhaps one that a killed run left behind.
  static bool is_link(const Path& name);

 private:
  explicit MemoryFile(Fd fd) : fd_(std::move(fd)) {}

  Fd fd_;
  Path link_;
  Path link_target_;
};

}  // namespace tfkeep::os
