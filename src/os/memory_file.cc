#include "os/memory_file.h"

#include <unistd.h>

namespace tfkeep::os {

Result<MemoryFile> MemoryFile::create(std::string_view bytes, IfKilled if_killed) {
  MemoryFile file(TRY(make_memory(if_killed)));
  TRY(write_all(file.fd(), bytes, "a file in memory"));
  return file;
}

MemoryFile& MemoryFile::operator=(MemoryFile&& other) noexcept {
  std::swap(memory_, other.memory_);
  std::swap(link_, other.link_);
  return *this;
}

bool MemoryFile::is_link(const Path& name) {
  const Path target = link_target(name);
  return is_memory_path(target) && !is_kept_memory(target);
}

Result<> MemoryFile::remove(const Path& name) {
  if (const Path target = link_target(name); is_kept_memory(target)) TRY(remove_tree(target.parent_path()));
  return remove_file(name);
}

Result<> MemoryFile::link(const Path& name) {
  if (is_link(name)) TRY(remove_file(name));
  if (::symlink(path().c_str(), name.c_str()) != 0) return fail_errno("link", name);
  link_ = name;
  return {};
}

void MemoryFile::unlink() {
  // A link that stays leads nowhere, and the next run replaces it.
  std::error_code ignored;
  if (!link_.empty() && link_target(link_) == path()) std::filesystem::remove(link_, ignored);
  link_.clear();
}

}  // namespace tfkeep::os
