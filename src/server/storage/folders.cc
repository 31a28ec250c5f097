#include "server/storage/folders.h"

#include <format>

#include "base/text.h"
#include "server/storage/artifacts.h"
#include "state/format/naming.h"

namespace tfkeep::server {

Result<std::vector<std::string>> document_folders(const store::Store& store) {
  std::vector<std::string> folders = {std::string(Documents::kIndex)};
  for (const std::string& key : TRY(store.records->keys(Documents::kIndex))) {
    std::string folder = percent_decode(key.substr(Documents::kIndex.size())).value_or("");
    if (folder.starts_with(Documents::kPrefix) && !folder.contains("/.")) folders.push_back(std::move(folder));
  }
  return folders;
}

Result<std::vector<std::string>> artifact_folders(const store::Store& store) {
  const std::string index = std::format("{}{}", Documents::kPrefix, Artifacts::kIndex);
  std::vector<std::string> folders = TRY(store.records->keys(index));
  for (std::string& key : folders) key = Artifacts::blobs_of(key.substr(index.size()));
  return folders;
}

Result<Folders> all_folders(const store::Store& store) {
  namespace naming = state::naming;
  Folders folders{.of_records = TRY(document_folders(store))};
  folders.of_blobs = TRY(artifact_folders(store));
  for (const std::string& key : TRY(store.records->keys(naming::kHeads))) {
    const std::string name = percent_decode(key.substr(naming::kHeads.size())).value_or("");
    folders.of_records.push_back(naming::versions(name));
    folders.of_blobs.push_back(naming::folder(name));
  }
  folders.of_records.emplace_back(naming::kRemovedKeys);
  folders.of_records.emplace_back(naming::kHeads);
  return folders;
}

}  // namespace tfkeep::server
