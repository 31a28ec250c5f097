#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "json/fields.h"
#include "wrapper/migrate/old_backend.h"

namespace tfkeep::wrapper {

// What is known of one stack before it is moved. It crosses from one process to another as JSON.
struct Survey {
  static constexpr const char* kReady = "ready";
  static constexpr const char* kBlocked = "blocked";
  static constexpr const char* kEmpty = "empty";
  static constexpr const char* kMoved = "moved";
  static constexpr const char* kFenced = "fenced";
  static constexpr const char* kOnServer = "on a server";
  static constexpr const char* kFailed = "failed";

  struct Part {
    std::string workspace;
    std::uint64_t size = 0;
    std::string place;  // The id of its engine::Place outside tfkeep, if it has one.
  };

  std::string status = kReady;
  std::string blocker;
  std::string warning;
  std::string backend;
  std::string name;  // Of its state in a configured store.
  bool has_old_copy = false;
  bool needs_init = false;  // Terragrunt's own.
  std::vector<Part> parts;
  std::vector<std::string> reads;  // The ids of places.
};
TFKEEP_FIELDS(Survey::Part, workspace, size, place)
TFKEEP_FIELDS(Survey, status, blocker, warning, backend, name, has_old_copy, needs_init, parts, reads)

// Changes no state, but may initialise the folder. Whatever fails is the blocker.
Survey survey(Project& project, const engine::CommandLine& global, const MigrateOptions& options);

}  // namespace tfkeep::wrapper
