#include "server/storage/documents.h"

#include <algorithm>
#include <format>

#include "base/text.h"
#include "crypto/digest.h"
#include "server/storage/root.h"
#include "state/catalog.h"

namespace tfkeep::server {
namespace {

constexpr std::size_t kRememberedWrites = 16;

std::string full(std::string_view key) { return std::format("{}{}", Documents::kPrefix, key); }

std::string heading_of(int format) { return std::format("tfkeep-document-{} ", format); }

// A move locks the root before it copies any document. So a write that passes this check afterwards will be copied.
Result<> check_has_not_moved(const store::Store& store) {
  const std::optional<state::StoredHead> root = TRY(state::peek_head(store, Root::kName));
  if (root && root->head.has_left()) return state::fail_locked(Root::kName, *root->head.lock);
  return {};
}

}  // namespace

// A record is one line with the format and a MAC, and then the JSON that the MAC covers.
Result<Documents::Stored> Documents::decode(const store::Record& record) const {
  const std::size_t end = std::min(record.value.find('\n'), record.value.size());
  const std::string text = record.value.substr(end);
  const int format = record.value.starts_with(heading_of(kSecondFormat)) ? kSecondFormat : 1;
  const std::string expected = heading_of(format) + root_.mac("document", std::vector{record.key, text});
  if (!crypto::equal_in_constant_time(record.value.substr(0, end), expected)) {
    return fail(Code::kCorrupt, std::format("{} was not written by a server of this release with this key", record.key),
                "Upgrade tfkeep, or restore the store from a backup.");
  }
  Message body = json::parse_message(text);
  return Stored{.value = std::move(body.at("value")), .writes = body.at("writes"), .revision = record.revision};
}

Result<Documents::Stored> Documents::read(std::string_view key) {
  const std::optional<store::Record> record = TRY(store_.records->get(full(key)));
  return record ? decode(*record) : Stored();
}

Result<Message> Documents::get(std::string_view key) { return TRY(read(key)).value; }

Result<std::vector<Message>> Documents::list(std::string_view folder) {
  std::vector<Message> values;
  for (const store::Record& record : TRY(store_.records->list(full(folder)))) {
    if (Message value = TRY(decode(record)).value; !value.is_null()) values.push_back(std::move(value));
  }
  return values;
}

Result<Documents::Survey> Documents::survey(std::string_view folder) {
  Survey found;
  for (const store::Record& record : TRY(store_.records->list(full(folder)))) {
    Result<Stored> stored = decode(record);
    if (!stored) found.damaged.push_back(record.key);
    if (stored && !stored->value.is_null()) found.values.push_back(std::move(stored->value));
  }
  return found;
}

Result<Message> Documents::update(std::string_view key, const Edit& edit) { return write(key, TRY(read(key)), edit); }

Result<Message> Documents::insert(std::string_view key, const Edit& edit) { return write(key, {}, edit); }

Result<Message> Documents::write(std::string_view key, Stored stored, const Edit& edit) {
  const std::string name = full(key);
  const std::string ours = crypto::random_hex(6);
  Message value;
  bool is_unchanged = false;
  const auto propose = [&](bool is_retry) -> Result<std::optional<store::Proposal>> {
    if (is_retry) stored = TRY(read(key));
    if (std::ranges::contains(stored.writes, ours)) return std::nullopt;
    value = stored.value;
    TRY(edit(value));
    is_unchanged = value == stored.value;
    if (is_unchanged) return std::nullopt;
    if (stored.writes.size() == kRememberedWrites) stored.writes.erase(stored.writes.begin());
    stored.writes.push_back(ours);
    const std::string text = '\n' + json::to_text({{"value", value}, {"writes", stored.writes}});
    if (text.size() > kMaxSize) return fail(Code::kInvalid, std::format("{} would be larger than 300 KiB", key));
    TRY(index_folder_of(name));
    const int format = value.is_object() && value.value("format", Message()) == kSecondFormat ? kSecondFormat : 1;
    return store::Proposal{heading_of(format) + root_.mac("document", std::vector{name, text}) + text, stored.revision};
  };
  TRY(store::compare_and_set(*store_.records, name, propose, &clock_));
  if (!is_unchanged) TRY(check_has_not_moved(store_));
  return value;
}

Result<> Documents::set(std::string_view key, const Message& value) {
  TRY(insert(key, [&](Message& stored) -> Result<> {
    stored = value;
    return {};
  }));
  return {};
}

Result<std::vector<std::string>> Documents::names(std::string_view folder) {
  std::vector<std::string> keys = TRY(store_.records->keys(full(folder)));
  for (std::string& key : keys) key.erase(0, key.rfind('/') + 1);
  return keys;
}

Result<> Documents::remove(std::string_view key) {
  TRY(store_.records->remove(full(key)));
  return check_has_not_moved(store_);
}

Result<> Documents::index_folder_of(const std::string& key) {
  const std::string folder = key.substr(0, key.rfind('/') + 1);
  if (const std::scoped_lock lock(mutex_); indexed_.contains(folder)) return {};
  TRY(store::overwrite(*store_.records, std::string(kIndex) + percent_encode(folder), folder));
  const std::scoped_lock lock(mutex_);
  indexed_.insert(folder);
  return {};
}

Result<std::vector<std::string>> Documents::folders(std::string_view start) {
  std::vector<std::string> found;
  for (const std::string& key : TRY(store_.records->keys(kIndex))) {
    const std::string folder = percent_decode(key.substr(kIndex.size())).value_or("");
    if (folder.starts_with(full(start))) found.push_back(folder.substr(kPrefix.size()));
  }
  return found;
}

}  // namespace tfkeep::server
