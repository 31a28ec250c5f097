// A blob is a manifest record at its own key. A small one's bytes are in the manifest. A large one's are in chunk
// records, which belong to an upload with a random id.
//
// An upload is entered in the manifest before its first chunk is written, and made current after its last, each by
// compare-and-set. So a reader sees a whole blob, an unfinished one can be listed and removed, and a chunk whose upload
// the manifest does not name is garbage for good.
#include "store/chunked_blobs.h"

#include <format>

#include "crypto/digest.h"
#include "json/message.h"

namespace tfkeep::store {
namespace {

constexpr int kMaxManifestAttempts = 20;

struct Manifest {
  std::optional<std::uint64_t> size;  // None if no put has finished.
  std::string current;                // The upload that holds the bytes, unless they are in `bytes`.
  std::string unfinished;
  std::string bytes;

  bool has_chunks() const { return !current.empty() || !unfinished.empty(); }
  bool operator==(const Manifest&) const = default;
};

std::string encode(const Manifest& manifest) {
  const Message fields = {{"tfkeep_blob", 1},
                          {"size", manifest.size ? Message(*manifest.size) : Message()},
                          {"current", manifest.current},
                          {"unfinished", manifest.unfinished}};
  return json::to_text(fields) + '\n' + manifest.bytes;
}

Result<Manifest> decode(const std::optional<Record>& record) {
  if (!record) return Manifest();
  const std::size_t end = record->value.find('\n');
  return json::decode(record->value.substr(0, end), record->key, [&](const Message& fields) -> Result<Manifest> {
    if (fields.at("tfkeep_blob") != 1)
      return fail(Code::kInvalid, record->key + " is in a newer format", "Upgrade tfkeep.");
    const Message& size = fields.at("size");
    return Manifest{.size = size.is_null() ? std::nullopt : std::optional(size.get<std::uint64_t>()),
                    .current = fields.at("current"),
                    .unfinished = fields.at("unfinished"),
                    .bytes = record->value.substr(end + 1)};
  });
}

std::string chunk_folder(std::string_view key) { return std::format("chunks/{}/", key); }
std::string chunk_key(std::string_view key, std::string_view upload, std::size_t index) {
  return std::format("{}{}-{:06}", chunk_folder(key), upload, index);
}

class ChunkedBlobs final : public Blobs {
 public:
  explicit ChunkedBlobs(std::shared_ptr<Records> records) : records_(std::move(records)) {}

  Result<std::optional<std::string>> get(std::string_view key) override {
    for (Manifest manifest = TRY(read_manifest(key)); manifest.size;) {
      std::string bytes = manifest.current.empty() ? manifest.bytes : TRY(read_chunks(key, manifest));
      if (bytes.size() == *manifest.size) return bytes;
      // Its chunks may have gone because it was replaced.
      if (const Manifest before = std::exchange(manifest, TRY(read_manifest(key))); before == manifest) {
        return fail(Code::kCorrupt, std::format("a part of {} is missing", key), "Restore the store from a backup.");
      }
    }
    return std::nullopt;
  }

  Result<> put(std::string_view key, std::string_view bytes) override {
    if (bytes.size() <= kChunkSize) return replace(key, {.size = bytes.size(), .bytes = std::string(bytes)});
    // An upload that a `remove` or another `put` has cut off is garbage that only we know of.
    for (int attempt = 1;; ++attempt) {
      Result<> uploaded = upload(key, bytes);
      if (!failed_with(uploaded, Code::kConflict)) return uploaded;
      TRY(remove_stray_chunks(key));
      if (attempt == kMaxManifestAttempts) return uploaded;
    }
  }

  Result<> remove(std::string_view key) override {
    if (!TRY(records_->get(key))) return {};
    if (const Result<bool> emptied = update(key, [](const Manifest&) { return Manifest(); });
        failed_with(emptied, Code::kNoSpace)) {
      // A full store takes nothing but deletions, so no upload can be under way.
      for (const std::string& chunk : TRY(records_->keys(chunk_folder(key)))) TRY(records_->remove(chunk));
    } else {
      TRY(emptied);
      TRY(remove_stray_chunks(key));
    }
    return records_->remove(key);
  }

  Result<std::vector<std::string>> list(std::string_view folder) override { return records_->keys(folder); }

 private:
  Result<Manifest> read_manifest(std::string_view key) { return decode(TRY(records_->get(key))); }

  Result<> upload(std::string_view key, std::string_view bytes) {
    const Manifest wanted{.size = bytes.size(), .current = crypto::random_hex(8)};
    const bool had_chunks = TRY(update(key, [&](Manifest manifest) -> Result<Manifest> {
      manifest.unfinished = wanted.current;
      return manifest;
    }));
    for (std::size_t index = 0; index * kChunkSize < bytes.size(); ++index) {
      TRY(overwrite(*records_, chunk_key(key, wanted.current, index), bytes.substr(index * kChunkSize, kChunkSize)));
    }
    TRY(update(key, [&](const Manifest& manifest) -> Result<Manifest> {
      if (manifest.unfinished == wanted.current) return wanted;
      return manifest.current == wanted.current ? Result<Manifest>(manifest) : fail_conflict(key);
    }));
    return had_chunks ? remove_stray_chunks(key) : Result<>{};
  }

  // Stops short at a chunk that is missing.
  Result<std::string> read_chunks(std::string_view key, const Manifest& manifest) {
    std::string bytes;
    for (std::size_t index = 0; bytes.size() < *manifest.size; ++index) {
      const std::optional<Record> chunk = TRY(records_->get(chunk_key(key, manifest.current, index)));
      if (!chunk) break;
      bytes += chunk->value;
    }
    return bytes;
  }

  // Answers whether the manifest had chunks before.
  Result<bool> update(std::string_view key, const std::function<Result<Manifest>(Manifest)>& change) {
    bool had_chunks = false;
    TRY(compare_and_set(*records_, key, [&](bool) -> Result<std::optional<Proposal>> {
      const std::optional<Record> record = TRY(records_->get(key));
      const Manifest before = decode(record).value_or(Manifest());  // A damaged blob can still be replaced.
      const Manifest after = TRY(change(before));
      had_chunks = had_chunks || before.has_chunks();
      if (after == before) return std::nullopt;
      return Proposal{encode(after), record ? record->revision : kAbsent};
    }));
    return had_chunks;
  }

  Result<> replace(std::string_view key, const Manifest& wanted) {
    return TRY(update(key, [&](const Manifest&) { return wanted; })) ? remove_stray_chunks(key) : Result<>{};
  }

  // Lists first: an upload that begins later has no chunk in the list, and an earlier one is in the manifest.
  Result<> remove_stray_chunks(std::string_view key) {
    const std::string folder = chunk_folder(key);
    const std::vector<std::string> chunks = TRY(records_->keys(folder));
    const Manifest manifest = TRY(read_manifest(key));
    for (const std::string& chunk : chunks) {
      const std::string owner = chunk.substr(folder.size(), chunk.rfind('-') - folder.size());
      if (owner != manifest.current && owner != manifest.unfinished) TRY(records_->remove(chunk));
    }
    return {};
  }

  std::shared_ptr<Records> records_;
};

}  // namespace

std::shared_ptr<Blobs> chunked_blobs(std::shared_ptr<Records> records) {
  return std::make_shared<ChunkedBlobs>(std::move(records));
}

}  // namespace tfkeep::store
