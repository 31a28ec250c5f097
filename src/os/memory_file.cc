#include "os/memory_file.h"

#include <sys/mman.h>
#include <unistd.h>

#include <format>

namespace tfkeep::os {
namespace {

Path target_of(const Path& link) {
  std::error_code ignored;
  return std::filesystem::read_symlink(link, ignored);
}

}  // namespace

Result<MemoryFile> MemoryFile::create(std::string_view bytes) {
  Fd fd(::memfd_create("tfkeep", MFD_CLOEXEC));
  if (!fd) return fail_errno("create a file in memory");
  TRY(write_all(fd.get(), bytes, "a file in memory"));
  return MemoryFile(std::move(fd));
}

MemoryFile& MemoryFile::operator=(MemoryFile&& other) noexcept {
  std::swap(fd_, other.fd_);
  std::swap(link_, other.link_);
  std::swap(link_target_, other.link_target_);
  return *this;
}

// /proc/self names us as /proc knows us, which getpid() does not in every PID namespace.
Path path_for_children(const Fd& fd) {
  return std::format("/proc/{}/fd/{}", target_of("/proc/self").string(), fd.get());
}

bool MemoryFile::is_link(const Path& name) {
  const std::string target = target_of(name);
  return target.starts_with("/proc/") && !target.starts_with("/proc/self/") && target.contains("/fd/");
}

Result<> MemoryFile::link(const Path& name) {
  if (is_link(name)) TRY(remove_file(name));
  if (::symlink(path().c_str(), name.c_str()) != 0) return fail_errno("link", name);
  link_ = name;
  link_target_ = path();
  return {};
}

void MemoryFile::unlink() {
  // A link that stays leads nowhere, and the next run replaces it.
  std::error_code ignored;
  if (!link_.empty() && target_of(link_) == link_target_) std::filesystem::remove(link_, ignored);
  link_.clear();
}

}  // namespace tfkeep::os
