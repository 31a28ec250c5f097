#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "os/environment.h"
#include "os/files.h"
#include "state/state.h"

namespace tfkeep::wrapper {

// The file that a run leaves beside the configuration when it gives up on the store.
inline constexpr std::string_view kRescueFile = "errored.tfstate.age";

// This machine's encrypted copies of one state that the store has not taken: at most one for each run.
class Journal {
 public:
  Journal(const Environment& environment, const state::State& state);

  // Replaces this run's entry. From then on, `claim` fails in other processes until this object is gone.
  Result<> write(std::string_view labelled);
  Result<> clear();

  Result<std::vector<Path>> entries() const;
  // Shuts out other runs. kLocked while one is still trying to save its entry.
  Result<> claim();
  // Keeps an encrypted file that the user has given up on, out of the way, and says where.
  Result<Path> set_aside(std::string_view labelled) const;

 private:
  Result<Path> folder_;
  std::string own_entry_;
  Fd hold_;
};

}  // namespace tfkeep::wrapper
