#include "wrapper/recovery/journal.h"

#include <sys/file.h>

#include "crypto/digest.h"

namespace tfkeep::wrapper {

Journal::Journal(const Environment& environment, const state::State& state)
    : folder_(environment.state_home().transform(
          [&](const Path& home) { return home / "journal" / state.keyring().fingerprint(); })),
      own_entry_(crypto::random_hex(8) + ".age") {}

Result<> Journal::write(std::string_view labelled) {
  const Path folder = TRY(folder_);
  TRY(make_directories(folder));
  if (!hold_) hold_ = TRY(lock_path(folder, LOCK_SH));
  return write_file(folder / own_entry_, labelled);
}

Result<> Journal::clear() { return hold_ ? remove_file(TRY(folder_) / own_entry_) : Result<>{}; }

Result<std::vector<Path>> Journal::entries() const {
  if (!folder_ || !path_exists(*folder_)) return {};
  std::vector<Path> files = TRY(list_directory(*folder_));
  std::erase_if(files, [](const Path& file) { return file.extension() != ".age"; });
  return files;
}

Result<> Journal::claim() {
  if (!folder_ || !path_exists(*folder_)) return {};
  Result<Fd> hold = lock_path(*folder_, LOCK_EX | LOCK_NB);
  if (!hold) {
    if (hold.error().code != Code::kLocked) return std::unexpected(hold.error());
    return fail(Code::kLocked, "a run on this machine is still trying to save this state", "Wait for it to end.");
  }
  hold_ = std::move(*hold);
  return {};
}

Result<Path> Journal::set_aside(std::string_view labelled) const {
  Path file = TRY(folder_) / "discarded" / (crypto::random_hex(8) + ".age");
  TRY(write_file(file, labelled));
  return file;
}

}  // namespace tfkeep::wrapper
