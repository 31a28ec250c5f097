#include "state/format/head.h"

#include "crypto/digest.h"
#include "crypto/encoding.h"
#include "json/message.h"

namespace tfkeep::state {
namespace {

constexpr int kFormat = 1;

std::unexpected<Error> bad_member(std::string_view name) {
  return fail(Code::kCorrupt, std::format("the member \"{}\" of a stored record is malformed", name));
}

Result<> check_format(const Message& record, const char* member) {
  if (record.at(member) == kFormat) return {};
  return fail(Code::kInvalid, "the state was stored in a newer format than this release knows", "Upgrade tfkeep.");
}

Result<std::string> binary(const Message& object, const char* member) {
  std::optional<std::string> bytes = crypto::from_base64(object.at(member).get<std::string>());
  if (!bytes) return bad_member(member);
  return *std::move(bytes);
}

Message to_message(const Version& version) {
  return {{"tfkeep_version", kFormat},
          {"number", version.number},
          {"blob", version.blob},
          {"size", version.size},
          {"created", format_time(version.created)},
          {"who", version.who},
          {"operation", version.operation},
          {"lock_id", version.lock_id},
          {"serial", version.serial ? Message(*version.serial) : Message()},
          {"digest", version.digest},
          {"previous", version.previous},
          {"mac", version.mac}};
}

Result<Version> read_version(const Message& record) {
  TRY(check_format(record, "tfkeep_version"));
  const std::optional<Time> created = parse_time(record.at("created").get<std::string>());
  if (!created) return bad_member("created");
  const Message& serial = record.at("serial");
  return Version{.number = record.at("number"),
                 .blob = record.at("blob"),
                 .size = record.at("size"),
                 .created = *created,
                 .who = record.at("who"),
                 .operation = record.at("operation"),
                 .lock_id = record.at("lock_id"),
                 .serial = serial.is_null() ? std::nullopt : std::optional(serial.get<std::uint64_t>()),
                 .digest = record.at("digest"),
                 .previous = record.at("previous"),
                 .mac = record.at("mac")};
}

Message to_message(const EncryptedKeyring& keyring) {
  Message wraps = Message::array();
  for (const keys::Wrap& wrap : keyring.wraps) {
    wraps.push_back({{"key", wrap.key}, {"data", crypto::to_base64(wrap.data)}});
  }
  return {{"wraps", std::move(wraps)}, {"contents", crypto::to_base64(keyring.contents)}};
}

Result<EncryptedKeyring> read_keyring(const Message& record) {
  EncryptedKeyring keyring{.contents = TRY(binary(record, "contents"))};
  for (const Message& wrap : record.at("wraps")) {
    std::string data = TRY(binary(wrap, "data"));
    keyring.wraps.push_back({.key = wrap.at("key"), .data = std::move(data)});
  }
  return keyring;
}

Result<Head> read_head(const Message& record) {
  TRY(check_format(record, "tfkeep_head"));
  const std::optional<tfstate::ViewMode> view = tfstate::parse_view_mode(record.at("view").get<std::string>());
  if (!view) return bad_member("view");
  Head head{.name = record.at("name"),
            .view = *view,
            .generation = record.at("generation"),
            .oldest = record.at("oldest"),
            .is_deleted = record.value("deleted", false),
            .mac = record.at("mac")};
  head.keyring = TRY(read_keyring(record.at("keyring")));
  if (!record.at("current").is_null()) head.current = TRY(read_version(record.at("current")));
  if (!record.at("lock").is_null()) head.lock = TRY(Lock::parse(json::to_text(record.at("lock"))));
  return head;
}

}  // namespace

std::string expected_mac(const Keyring& keyring, std::string_view state_name, const Version& version) {
  const std::vector<std::string> fields = {std::string(state_name),
                                           std::to_string(version.number),
                                           version.blob,
                                           std::to_string(version.size),
                                           format_time(version.created),
                                           version.who,
                                           version.operation,
                                           version.lock_id,
                                           version.serial ? std::to_string(*version.serial) : "",
                                           version.digest,
                                           version.previous};
  return keyring.mac("version", fields);
}

std::string expected_mac(const Keyring& keyring, const Head& head) {
  std::vector<std::string> fields = {head.name,
                                     std::string(to_string(head.view)),
                                     std::to_string(head.generation),
                                     std::to_string(head.oldest),
                                     head.current ? head.current->mac : "",
                                     head.keyring.contents};
  for (const keys::Wrap& wrap : head.keyring.wraps) fields.insert(fields.end(), {wrap.key, wrap.data});
  return keyring.mac(head.is_deleted ? "deleted head" : "head", fields);
}

std::string keyed_digest(const Keyring& keyring, std::string_view bytes) {
  return keyring.mac("digest", std::vector{crypto::sha256(bytes)});
}

std::string encode(const Head& head) {
  return json::to_text({{"tfkeep_head", kFormat},
                        {"name", head.name},
                        {"view", to_string(head.view)},
                        {"generation", head.generation},
                        {"oldest", head.oldest},
                        {"deleted", head.is_deleted},
                        {"keyring", to_message(head.keyring)},
                        {"current", head.current ? to_message(*head.current) : Message()},
                        {"lock", head.lock ? json::parse_message(head.lock->to_json()) : Message()},
                        {"mac", head.mac},
                        {"nonce", crypto::random_hex(8)}});
}

Result<Head> decode_head(std::string_view text) { return json::decode(text, "the head", read_head); }

std::string encode(const EncryptedKeyring& keyring) {
  return json::to_text({{"tfkeep_keyring", kFormat}, {"keyring", to_message(keyring)}});
}

Result<EncryptedKeyring> decode_keyring(std::string_view text) {
  return json::decode(text, "a copy of the keyring", [](const Message& copy) -> Result<EncryptedKeyring> {
    TRY(check_format(copy, "tfkeep_keyring"));
    return read_keyring(copy.at("keyring"));
  });
}

std::string encode(const Version& version) { return json::to_text(to_message(version)); }

Result<Version> decode_version(std::string_view text) { return json::decode(text, "a version record", read_version); }

}  // namespace tfkeep::state
