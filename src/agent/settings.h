#pragma once

#include <map>
#include <string>
#include <vector>

#include "os/files.h"
#include "protocol/api/jobs.h"

namespace tfkeep::agent {

// What an agent and its jobs are both told. The pool's token is not among it.
struct Settings {
  std::vector<std::string> addresses;  // Of servers that share a store. Any one will do.
  std::string ca_file;
  std::string data;
  std::vector<std::string> engine_folders;
  std::map<std::string, std::string> mirrors;  // By engine.
  std::int64_t stop_milliseconds = 120'000;    // From SIGTERM to SIGKILL.
  std::string log_level = "info";

  Path jobs() const { return Path(data) / "jobs"; }
  Path downloads() const { return Path(data) / "downloads"; }
  Path unsaved() const { return Path(data) / "unsaved"; }
};
TFKEEP_FIELDS(Settings, addresses, ca_file, data, engine_folders, mirrors, stop_milliseconds, log_level)

// What an agent writes to the standard input of a job's process.
struct Assignment {
  Settings settings;
  api::Job job;
  std::string folder;
};
TFKEEP_FIELDS(Assignment, settings, job, folder)

}  // namespace tfkeep::agent
