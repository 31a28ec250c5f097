#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "os/files.h"

namespace tfkeep::backend {

// A folder of encrypted states that an engine has written and no store has taken yet, with one entry for each run. The
// wrapper has one for each state, and an agent has one for all its jobs.
class Journal {
 public:
  // `folder` fails on a machine that has no place for one. Such a journal is empty, and cannot be written.
  // `run` names this object's own entry. Leave it out only to look at the entries of others.
  explicit Journal(Result<Path> folder, const std::string& run = {})
      : folder_(std::move(folder)), own_entry_(run + ".age") {}

  // Replaces this run's entry. From then on, `claim` fails in other processes until this object is gone.
  Result<> write(std::string_view encrypted);
  Result<> clear();
  Result<Path> own_entry() const { return TRY(folder_) / own_entry_; }

  Result<std::vector<Path>> entries() const;
  // Shuts out other runs. kLocked while one is still trying to save its entry.
  Result<> claim();
  // Keeps an encrypted file that the user has given up on, out of the way, and says where.
  Result<Path> set_aside(std::string_view encrypted) const;

 private:
  Result<Path> folder_;
  std::string own_entry_;
  Fd hold_;
};

}  // namespace tfkeep::backend
