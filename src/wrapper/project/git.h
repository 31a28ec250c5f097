#pragma once

#include <optional>
#include <string>
#include <vector>

#include "os/environment.h"

// The little that tfkeep asks of git. Where git is missing or refuses, the answer is that nothing is known.
namespace tfkeep::wrapper::git {

// The commits that have no parent, on any branch. Empty in a repository with no commit yet. None outside a repository,
// and in a shallow clone that does not reach them.
std::optional<std::vector<std::string>> first_commits(const Path& folder, const Environment& environment);
// The one that the present branch began with. Empty if it is not known.
std::string first_commit_of_branch(const Path& folder, const Environment& environment);

struct Status {
  std::string commit;  // Empty if there is none yet.
  // A tracked file has changed, or there is configuration that git does not track. Absent if git is too slow to say.
  std::optional<bool> is_dirty;
};
std::optional<Status> status(const Path& folder, const Environment& environment);

// Their email address, or else their name. Empty if git has been told neither.
std::string user(const Path& folder, const Environment& environment);

// The file whose rule keeps `git add` from adding `file`, if any does. Before `git init`, the .gitignore that will.
std::optional<Path> ignored_by(const Path& file, const Environment& environment);

// If `file` is ignored, adds an exception for its name to a .gitignore, and gives that file's path.
Result<std::optional<Path>> stop_ignoring(const Path& file, const Environment& environment);

}  // namespace tfkeep::wrapper::git
