#include "server/storage/encrypted_lists.h"

#include "crypto/encoding.h"

namespace tfkeep::server {
namespace {

std::string encrypted_part_of(const Message& document) {
  return crypto::from_base64(document.at("sealed").get<std::string>()).value_or("");
}

}  // namespace

Result<Message> EncryptedLists::open(const std::string& key, const Message& document) {
  if (document.is_null()) return Message::array();
  return json::parse_message(TRY(root_.decrypt(key, encrypted_part_of(document))));
}

Result<> EncryptedLists::update(const std::string& key, const Documents::Edit& edit) {
  std::optional<state::Keyring> keyring = TRY(root_.current_keyring());
  TRY(documents_.update(key, [&](Message& document) -> Result<> {
    Message list = TRY(open(key, document));
    TRY(edit(list));
    document["sealed"] = crypto::to_base64(root_.encrypt(*keyring, key, json::to_text(list)));
    return {};
  }));
  while ((keyring = TRY(root_.rotated_since(*keyring)))) TRY(reencrypt_list(documents_, key, *keyring));
  return {};
}

Result<> reencrypt_list(Documents& documents, const std::string& key, const state::Keyring& keyring) {
  TRY(documents.update(key, [&](Message& document) -> Result<> {
    const auto reencrypted =
        document.contains("sealed") ? keyring.reencrypted(encrypted_part_of(document)) : std::nullopt;
    if (reencrypted) document["sealed"] = crypto::to_base64(*reencrypted);
    return {};
  }));
  return {};
}

}  // namespace tfkeep::server
