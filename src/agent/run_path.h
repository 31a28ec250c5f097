#pragma once

#include <string_view>

#include "os/files.h"

namespace tfkeep::agent {

// A plan records what `abspath()` and `path.cwd` gave, and its apply fails if they give something else. Each job has a
// folder of its own, so the engine reaches that through a link which is named after the run alone. It goes with this.
class RunPath {
 public:
  static Result<RunPath> link(std::string_view run, const Path& folder);
  RunPath(RunPath&& other) noexcept : link_(std::exchange(other.link_, {})), folder_(std::move(other.folder_)) {}
  RunPath(const RunPath&) = delete;
  RunPath& operator=(const RunPath&) = delete;
  RunPath& operator=(RunPath&&) = delete;
  ~RunPath();

  const Path& get() const { return link_; }

  // Those that killed jobs have left, which lead to folders in `jobs` that are gone.
  static void remove_dead(const Path& jobs);

 private:
  RunPath(Path link, Path folder) : link_(std::move(link)), folder_(std::move(folder)) {}

  Path link_;
  Path folder_;
};

}  // namespace tfkeep::agent
