#include "store/chunked_blobs.h"

#include "base/base_testing.h"
#include "crypto/digest.h"
#include "store/store_testing.h"

namespace tfkeep::store {
namespace {

using testing::IsEmpty;

class ChunkedBlobs : public testing::Test {
 protected:
  // Blobs that call `interrupt` before their `at`th call. `calls` counts them all.
  std::shared_ptr<Blobs> interrupted(int at, const std::function<Result<>()>& interrupt) {
    calls = 0;
    return chunked_blobs(intercepted(store, [=, this](std::string_view, const auto& proceed) -> Result<> {
                           if (++calls == at) TRY(interrupt());
                           proceed();
                           return {};
                         }).records);
  }
  std::optional<std::string> stored() { return must(blobs->get("s/a")); }
  std::vector<std::string> chunks() { return must(store.records->keys("chunks/s/a/")); }

  Store store = memory_store();
  std::shared_ptr<Blobs> blobs = chunked_blobs(store.records);
  std::string old_bytes = crypto::random_bytes(kChunkSize + 1);
  std::string new_bytes = crypto::random_bytes((2 * kChunkSize) + 1);
  int calls = 0;
};

Result<> die() { return fail(Code::kUnavailable, "killed"); }

TEST_F(ChunkedBlobs, AKillAtAnyCallLeavesTheOldBlobOrTheNewAndNothingThatRemoveMisses) {
  for (const std::optional<std::string>& before : {std::optional<std::string>(), std::optional(old_bytes)}) {
    for (int at = 1; at == 1 || calls >= at - 1; ++at) {
      if (before) must(blobs->put("s/a", *before));
      const bool succeeded = interrupted(at, die)->put("s/a", new_bytes).has_value();
      EXPECT_TRUE(stored() == new_bytes || (!succeeded && stored() == before)) << at;
      for (const std::string& key : must(blobs->list("s/"))) must(blobs->remove(key));
      EXPECT_THAT(chunks(), IsEmpty()) << at;
    }
    EXPECT_GT(calls, 6);
  }
}

TEST_F(ChunkedBlobs, ARivalWriterAtAnyPointLeavesOneWholeBlob) {
  for (int at = 1; at == 1 || calls >= at - 1; ++at) {
    must(blobs->put("s/a", old_bytes));
    best_effort(interrupted(at, [&] { return blobs->put("s/a", old_bytes); })->put("s/a", new_bytes));  // It may lose.
    EXPECT_TRUE(stored() == old_bytes || stored() == new_bytes) << at;
  }
}

TEST_F(ChunkedBlobs, AReaderWhoseBlobIsReplacedReadsTheNewOne) {
  must(blobs->put("s/a", old_bytes));
  EXPECT_TRUE(must(interrupted(3, [&] { return blobs->put("s/a", new_bytes); })->get("s/a")) == new_bytes);
  EXPECT_EQ(chunks().size(), 3);
}

TEST_F(ChunkedBlobs, AMissingChunkIsAnErrorAndNotAnAbsentBlob) {
  must(blobs->put("s/a", new_bytes));
  must(store.records->remove(chunks().at(1)));
  EXPECT_EQ(blobs->get("s/a").error_or(Error()).code, Code::kCorrupt);
}

}  // namespace
}  // namespace tfkeep::store
