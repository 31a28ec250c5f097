#pragma once

#include <optional>
#include <string>
#include <vector>

#include "wrapper/migrate/survey.h"

// Every stack and Terragrunt unit in a tree. Each is handled by a process of its own, so no failure reaches the next.
namespace tfkeep::wrapper {

// The command of ours that prints a Survey.
inline constexpr std::string_view kSurveyCommand = "migrate-survey";

struct Stack {
  Path folder;
  std::string label;  // Its path from the top of the tree.
  bool is_unit = false;
  Survey survey;
  std::vector<std::string> read_by;  // Labels.
};

struct Estate {
  Host host;
  MigrateOptions options;
  std::optional<std::string> server;  // Where the states go, if not to tfkeep's store.
  std::vector<Stack> stacks;

  // Surveys `root` and, if `descends`, every folder below it. kNotFound if there is no stack.
  Result<> find_stacks(const Path& root, bool descends);
  // Moves whatever is left to move, and records each outcome in the stack's survey.
  void move_stacks();
};

}  // namespace tfkeep::wrapper
