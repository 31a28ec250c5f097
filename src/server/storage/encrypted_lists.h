#pragma once

#include <functional>
#include <string>
#include <vector>

#include "server/storage/documents.h"
#include "server/storage/root.h"

namespace tfkeep::server {

// Documents that each hold one encrypted list, such as a workspace's variables. A document that is not there is an
// empty list. Safe to call from any thread.
class EncryptedLists {
 public:
  EncryptedLists(Root& root, Documents& documents) : root_(root), documents_(documents) {}

  Result<Message> get(const std::string& key) { return open(key, TRY(documents_.get(key))); }
  template <typename T>
  Result<std::vector<T>> get_as(const std::string& key) {
    return json::interpret_as<std::vector<T>>(TRY(get(key)), key);
  }
  Result<Message> open(const std::string& key, const Message& document);
  Result<> update(const std::string& key, const Documents::Edit& edit);

  // As `update`, for a list of structs with TFKEEP_FIELDS. Members that a newer server has added are kept.
  template <typename T>
  Result<> update_as(const std::string& key, const std::function<Result<>(std::vector<T>&)>& edit) {
    return update(key, [&](Message& stored) -> Result<> {
      std::vector<T> list = TRY(json::interpret_as<std::vector<T>>(stored, key));
      const Message before = list;
      TRY(edit(list));
      json::apply_edit(stored, before, list);
      return {};
    });
  }

 private:
  Root& root_;
  Documents& documents_;
};

// Encrypts the document to the keyring's current identity, if it is an encrypted list.
Result<> reencrypt_list(Documents& documents, const std::string& key, const state::Keyring& keyring);

}  // namespace tfkeep::server
