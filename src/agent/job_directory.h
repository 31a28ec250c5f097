#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "agent/settings.h"
#include "os/environment.h"
#include "os/memory_file.h"

namespace tfkeep::agent {

// A job's configuration, unpacked and pointed at the job's own backend. Variables and tokens stay in memory.
class JobDirectory {
 public:
  // `seen_as` is the path by which the engine is to know the job's folder.
  // `host` is the environment of the job's process. It has only what the agent lets jobs see.
  static Result<JobDirectory> set_up(const Assignment& assignment, const Path& seen_as, std::string_view archive,
                                     std::string_view api_url, Environment host);

  const Path& working_directory() const { return working_directory_; }
  const Environment& environment() const { return environment_; }
  Environment& environment() { return environment_; }

  // For the apply: all but our own files, and the providers, which the lock file pins.
  Result<std::string> pack() const;

 private:
  Result<> find_working_directory(const std::string& below);
  Result<> replace_backend(const api::Job& job) const;
  Result<> add_variables(std::string_view name, const std::vector<api::Variable>& variables);
  Result<> set_environment(const Assignment& assignment, const Path& seen_as, std::string_view api_url);
  // Adds `authority` to those that the job would otherwise trust, in the new file `bundle`.
  Result<> trust_also(const Path& authority, const Path& bundle);

  Path root_;
  Path working_directory_;
  Fd temporary_;
  Environment environment_;
  std::vector<os::MemoryFile> files_;
};

}  // namespace tfkeep::agent
