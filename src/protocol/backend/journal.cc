#include "protocol/backend/journal.h"

#include <sys/file.h>

#include "crypto/digest.h"

namespace tfkeep::backend {

Result<> Journal::write(std::string_view encrypted) {
  const Path folder = TRY(folder_);
  TRY(make_directories(folder));
  if (!hold_) hold_ = TRY(lock_path(folder, LOCK_SH));
  return write_file(folder / own_entry_, encrypted);
}

Result<> Journal::clear() { return hold_ ? remove_file(TRY(own_entry())) : Result<>{}; }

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

Result<Path> Journal::set_aside(std::string_view encrypted) const {
  Path file = TRY(folder_) / "discarded" / (crypto::random_hex(8) + ".age");
  TRY(write_file(file, encrypted));
  return file;
}

}  // namespace tfkeep::backend
