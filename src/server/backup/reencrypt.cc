#include "server/backup/reencrypt.h"

#include "server/storage/encrypted_lists.h"
#include "server/storage/folders.h"

namespace tfkeep::server {
namespace {

Result<> reencrypt_files(const store::Store& store, const std::string& folder, const state::Keyring& keyring) {
  store.blobs->sweep(folder);
  bool has_written = false;
  for (const std::string& key : TRY(store.blobs->list(folder))) {
    const std::optional<std::string> reencrypted = keyring.reencrypted(TRY(store.blobs->get(key)).value_or(""));
    if (reencrypted) TRY(store.blobs->put(key, *reencrypted));
    has_written = has_written || reencrypted;
  }
  // A server may have removed the folder meanwhile, and nothing else would find the files that we have put back.
  const std::string index = std::string(Documents::kPrefix) + folder.substr(0, folder.size() - 1);
  if (!has_written || TRY(store.records->get(index))) return {};
  for (const std::string& key : TRY(store.blobs->list(folder))) TRY(store.blobs->remove(key));
  return {};
}

}  // namespace

Result<> reencrypt_data(const state::State& root, const state::State::Progress& progress) {
  const store::Store& store = root.context().store;
  Documents documents(store, root.keyring(), *root.context().clock);
  std::vector<std::string> of_records = TRY(documents.folders(""));
  std::erase_if(of_records,
                [](const std::string& folder) { return folder.starts_with("audit/"); });  // Large, and plain.
  const std::vector<std::string> of_blobs = TRY(artifact_folders(store));

  std::size_t done = 0;
  for (const std::string& folder : of_records) {
    for (const store::Record& record : TRY(store.records->list(std::string(Documents::kPrefix) + folder))) {
      if (!record.value.contains(R"("sealed":)")) continue;
      TRY(reencrypt_list(documents, record.key.substr(Documents::kPrefix.size()), root.keyring()));
    }
    TRY(progress(++done, of_records.size() + of_blobs.size()));
  }
  for (const std::string& folder : of_blobs) {
    TRY(reencrypt_files(store, folder, root.keyring()));
    TRY(progress(++done, of_records.size() + of_blobs.size()));
  }
  return {};
}

}  // namespace tfkeep::server
