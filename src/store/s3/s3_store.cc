#include <atomic>
#include <format>

#include "store/s3/s3.h"

namespace tfkeep::store {
namespace {

class S3Blobs final : public Blobs {
 public:
  explicit S3Blobs(aws::Bucket bucket) : bucket_(std::move(bucket)) {}

  Result<std::optional<std::string>> get(std::string_view key) override {
    return TRY(bucket_.get(key)).transform([](aws::Object&& object) { return std::move(object).bytes; });
  }
  Result<> put(std::string_view key, std::string_view bytes) override { return bucket_.put(key, bytes); }
  Result<> remove(std::string_view key) override { return bucket_.remove(key); }
  Result<std::vector<std::string>> list(std::string_view folder) override { return bucket_.list(folder); }

 private:
  aws::Bucket bucket_;
};

// A revision is an ETag without its quotes.
class S3Records final : public Records {
 public:
  explicit S3Records(aws::Bucket bucket) : bucket_(std::move(bucket)) {}

  Result<std::optional<Record>> get(std::string_view key) override {
    std::optional<aws::Object> object = TRY(bucket_.get(key));
    if (!object) return std::nullopt;
    std::erase(object->etag, '"');
    if (object->etag.empty()) return fail(Code::kFailed, std::format("S3 sent {} without an ETag", key));
    return Record{.key = std::string(key), .value = std::move(object->bytes), .revision = std::move(object->etag)};
  }

  Result<> put(std::string_view key, std::string_view value, const Revision& expected) override {
    if (!is_trusted_) {
      Result<> checked = check_conditions_hold(std::bind_front(&S3Records::put_unchecked, this));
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

  aws::Bucket bucket_;
  std::atomic<bool> is_trusted_ = false;
};

}  // namespace

std::shared_ptr<Blobs> s3_blobs(aws::Bucket bucket) { return std::make_shared<S3Blobs>(std::move(bucket)); }
std::shared_ptr<Records> s3_records(aws::Bucket bucket) { return std::make_shared<S3Records>(std::move(bucket)); }

}  // namespace tfkeep::store
