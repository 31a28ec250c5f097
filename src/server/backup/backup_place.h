#pragma once

#include <string>
#include <string_view>

#include "base/clock.h"
#include "server/backup/manifest.h"
#include "store/store.h"

// The store that holds a backup. At rest it is an ordinary copy of the server's store, and a manifest of that copy.
//
// The next backup changes none of it until it is whole. Whatever differs is first staged under another key. One
// compare-and-set then makes the new manifest the current one, and only after that is each staged value put in its
// place. A reader takes each value from wherever it has the digest that the manifest gives.
//
// No store can put a blob, or remove anything, on a condition. So a backup that is taken over while it puts values in
// their places may still have one such call under way. For a day after that, every value also stays staged, where that
// call cannot reach it.
namespace tfkeep::server {

// The record that names the current manifest.
struct BackupPointer {
  std::string manifest;  // Its digest. Empty if no backup has finished, or if an earlier release made the last.
  std::string time;      // When that backup began.
  std::string staged_by;
  bool is_in_place = true;
  std::string writer;  // The only one that may change anything. Each backup takes over from the one before.
  Time staged_until;   // A backup that begins before this stages every value, and keeps them staged.
  int tfkeep_backup = 1;
};

Result<bool> is_backup_place(const store::Store& place);

struct FinishedBackup {
  store::Store contents;  // Cannot be written to. Reading a value that is missing or altered is kCorrupt.
  std::string time;
};
// kInvalid if no backup has finished there.
Result<FinishedBackup> open_backup(const store::Store& place);

// Makes one backup. Every call is kConflict once another has begun in the same place.
class BackupWriter {
 public:
  static Result<BackupWriter> begin(const store::Store& place, Time now);

  Result<> add_record(const std::string& key, std::string_view value);
  Result<> add_blob(const std::string& key, std::string_view bytes);
  // Adds the blob as the last backup has it, and answers false if that has no sound one.
  Result<bool> keep_blob(const std::string& key);
  // Takes out what has been added in a folder.
  void drop_folder(std::string_view folder);

  Result<> finish(Time begun);

 private:
  explicit BackupWriter(store::Store place) : place_(std::move(place)) {}

  Result<store::Revision> check_is_writer();
  Result<> store_pointer();
  Result<> put_record(const std::string& key, std::string_view value);
  Result<> put_in_place();
  Result<> remove_the_rest();

  store::Store place_;
  BackupPointer pointer_;
  bool keeps_staged_ = false;
  Manifest current_;
  Manifest next_;
};

}  // namespace tfkeep::server
