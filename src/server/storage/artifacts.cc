#include "server/storage/artifacts.h"

#include "net/address.h"

namespace tfkeep::server {
namespace {

std::string index_of(std::string_view folder) { return std::format("{}{}", Artifacts::kIndex, folder); }
std::string key_of(std::string_view folder, std::string_view name) { return Artifacts::blobs_of(folder).append(name); }

}  // namespace

Result<> Artifacts::add_folder(const std::string& name, Message note) {
  return documents_.set(index_of(name), Folder{name, root_.context().clock->now(), std::move(note)});
}

Result<std::optional<Artifacts::Folder>> Artifacts::find_folder(std::string_view name) {
  if (name.size() > 100 || !net::is_made_of(name, "-")) return std::nullopt;
  return documents_.get_as<Folder>(index_of(name));
}

Result<std::vector<Artifacts::Folder>> Artifacts::folders() { return documents_.list_as<Folder>(kIndex); }

Result<> Artifacts::remove_folder(std::string_view name) {
  for (const std::string& file : TRY(names(name))) TRY(remove(name, file));
  blobs().sweep(blobs_of(name));
  return documents_.remove(index_of(name));
}

Result<> Artifacts::put(std::string_view folder, std::string_view name, std::string_view bytes) {
  const std::string key = key_of(folder, name);
  for (std::optional<state::Keyring> keyring = TRY(root_.current_keyring()); keyring;) {
    TRY(blobs().put(key, root_.encrypt(*keyring, key, bytes)));
    keyring = TRY(root_.rotated_since(*keyring));
  }
  return {};
}

Result<std::optional<std::string>> Artifacts::find(std::string_view folder, std::string_view name) {
  const std::string key = key_of(folder, name);
  const std::optional<std::string> encrypted = TRY(blobs().get(key));
  if (!encrypted) return std::nullopt;
  return TRY(root_.decrypt(key, *encrypted));
}

Result<std::string> Artifacts::get(std::string_view folder, std::string_view name) {
  if (std::optional<std::string> bytes = TRY(find(folder, name))) return *std::move(bytes);
  return fail(Code::kNotFound, std::format("{} has no {}, or no longer", folder, name));
}

Result<std::vector<std::string>> Artifacts::names(std::string_view folder) {
  std::vector<std::string> keys = TRY(blobs().list(blobs_of(folder)));
  for (std::string& key : keys) key.erase(0, key.rfind('/') + 1);
  return keys;
}

Result<> Artifacts::remove(std::string_view folder, std::string_view name) {
  return blobs().remove(key_of(folder, name));
}

}  // namespace tfkeep::server
