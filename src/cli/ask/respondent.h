#pragma once

#include <functional>
#include <optional>
#include <string>

#include "cli/options.h"
#include "index/question.h"

namespace tfkeep::cli {

// The options that say whom to ask.
struct Asking : Invocation {
  std::optional<std::string> state = text({"--state", "only this state, or this workspace of a server", "NAME"});
  std::optional<std::string> org = text({"--org", "ask this organization on the server of TFKEEP_ADDRESS", "NAME"});
  std::optional<Path> data = folder({"--data", "ask the server whose folder this is", "DIR"});
  bool as_json = json_flag();
};

// Whoever can answer for every state: a store, or a server.
struct Respondent {
  std::string own_state;  // The folder's. Empty if it has none.
  std::function<Result<index::Answer>(const index::Question&)> ask;
};

// The folder's server, or else its store. None if the folder has no state in tfkeep.
Result<std::optional<Respondent>> respondent_of_folder(Project project);
// That, or else the configured store, or else the server of TFKEEP_ADDRESS.
Result<Respondent> respondent_for(const Asking& given);

}  // namespace tfkeep::cli
