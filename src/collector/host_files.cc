#include "collector/host_files.h"

#include <deque>

namespace tfkeep::collector {

// openat2 with RESOLVE_IN_ROOT does this, but only since Linux 5.6, and not under older seccomp profiles.
Result<Path> HostFiles::locate(const Path& path) const {
  constexpr int kMostLinks = 40;
  std::deque<Path> steps(path.begin(), path.end());
  Path reached;
  for (int links = 0; !steps.empty();) {
    const Path step = std::move(steps.front());
    steps.pop_front();
    if (step == "/") reached.clear();
    if (step == "..") reached = reached.parent_path();
    if (step.empty() || step == "/" || step == "." || step == "..") continue;
    std::error_code not_a_link;
    const Path target = std::filesystem::read_symlink(root_ / reached / step, not_a_link);
    if (not_a_link) {
      reached /= step;
    } else if (++links > kMostLinks) {
      return fail(Code::kInvalid, path.string() + " is a loop of links");
    } else {
      steps.insert(steps.begin(), target.begin(), target.end());
    }
  }
  return root_ / reached;
}

Result<struct stat> HostFiles::status(const Path& path) const {
  struct stat found{};
  if (::stat(TRY(locate(path)).c_str(), &found) != 0) return fail_errno("examine", path);
  return found;
}

Result<std::string> HostFiles::read(const Path& path, std::size_t limit) const {
  if (!S_ISREG(TRY(status(path)).st_mode)) return fail(Code::kInvalid, path.string() + " is not a regular file");
  return read_file(TRY(locate(path)), limit);
}

Result<std::vector<Path>> HostFiles::list(const Path& folder) const {
  std::vector<Path> entries = TRY(list_directory(TRY(locate(folder))));
  for (Path& entry : entries) entry = folder / entry.filename();
  return entries;
}

bool HostFiles::is_real_folder(const Path& path) const {
  const Result<Path> parent = locate(path.parent_path());
  struct stat found{};
  return parent && ::lstat((*parent / path.filename()).c_str(), &found) == 0 && S_ISDIR(found.st_mode);
}

}  // namespace tfkeep::collector
