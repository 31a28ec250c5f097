#pragma once

#include <atomic>
#include <format>

#include "cloud/objects.h"
#include "store/store.h"

// Records and blobs in any cloud's bucket that has the contract of aws::Bucket.
namespace tfkeep::store {

template <typename Bucket>
class ObjectBlobs final : public Blobs {
 public:
  explicit ObjectBlobs(Bucket bucket) : bucket_(std::move(bucket)) {}

  Result<std::optional<std::string>> get(std::string_view key) override {
    return TRY(bucket_.get(key)).transform([](cloud::Object&& object) { return std::move(object).bytes; });
  }
  Result<> put(std::string_view key, std::string_view bytes) override { return bucket_.put(key, bytes); }
  Result<> remove(std::string_view key) override { return bucket_.remove(key); }
  Result<std::vector<std::string>> list(std::string_view folder) override { return bucket_.list(folder); }

 private:
  Bucket bucket_;
};

// A revision is an ETag without its quotes.
template <typename Bucket>
class ObjectRecords final : public Records {
 public:
  // Unless `is_trusted`, it makes sure before its first write that the server honours conditions.
  ObjectRecords(Bucket bucket, bool is_trusted) : bucket_(std::move(bucket)), is_trusted_(is_trusted) {}

  Result<std::optional<Record>> get(std::string_view key) override {
    std::optional<cloud::Object> object = TRY(bucket_.get(key));
    if (!object) return std::nullopt;
    std::erase(object->etag, '"');
    if (object->etag.empty()) return fail(Code::kFailed, std::format("the store sent {} without an ETag", key));
    return Record{.key = std::string(key), .value = std::move(object->bytes), .revision = std::move(object->etag)};
  }

  Result<> put(std::string_view key, std::string_view value, const Revision& expected) override {
    if (!is_trusted_) {
      Result<> checked = check_conditions_hold(std::bind_front(&ObjectRecords::put_unchecked, this));
      if (needs_reading_back(checked)) checked.error().code = Code::kUnavailable;  // It was not our write.
      TRY(checked);
      is_trusted_ = true;
    }
    return put_unchecked(key, value, expected);
  }

  Result<> remove(std::string_view key) override { return bucket_.remove(key); }
  Result<std::vector<std::string>> keys(std::string_view folder) override { return bucket_.list(folder); }

  Result<std::vector<Record>> list(std::string_view folder) override {
    std::vector<Record> records;
    for (const std::string& key : TRY(keys(folder))) {
      if (std::optional<Record> record = TRY(get(key))) records.push_back(*std::move(record));
    }
    return records;
  }

 private:
  Result<> put_unchecked(std::string_view key, std::string_view value, const Revision& expected) {
    return bucket_.put_if(key, value, expected == kAbsent ? "" : std::format("\"{}\"", expected));
  }

  Bucket bucket_;
  std::atomic<bool> is_trusted_;
};

template <typename Bucket>
Store object_store(const Bucket& bucket) {
  return {.records = std::make_shared<ObjectRecords<Bucket>>(bucket, /*is_trusted=*/true),
          .blobs = std::make_shared<ObjectBlobs<Bucket>>(bucket)};
}

}  // namespace tfkeep::store
