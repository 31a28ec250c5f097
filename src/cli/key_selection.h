#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/command.h"

namespace tfkeep::cli {

// The states that a key command is for: all of a folder's workspaces, or with --all those of the store. One that fails
// is reported, and the others go on.
class KeySelection {
 public:
  static Result<KeySelection> open(Project& project, bool is_for_all);

  // `work` is also given a heading for its messages. Gives the exit code.
  Result<int> for_each(const std::function<Result<>(State&, const std::string&)>& work);

  // Whether no state has failed so far.
  bool is_whole() const { return failures_ == 0; }

  std::vector<State> states;

 private:
  explicit KeySelection(Console& console) : console_(&console) {}
  void note_failure(const Error& error);

  Console* console_;
  std::size_t failures_ = 0;
};

}  // namespace tfkeep::cli
