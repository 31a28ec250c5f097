#include "store/gcs/gcs.h"

#include "cloud/gcp/bucket.h"
#include "store/object_store.h"

namespace tfkeep::store {

Result<> check_gcs(const net::Address& address) {
  TRY(address.allow_only({}));
  return net::is_made_of(address.authority, "-_.") ? Result<>{} : fail(Code::kInvalid, "it names no valid bucket");
}

Result<Store> open_gcs(const net::Address& address, const Environment& environment, const net::Transport& transport) {
  Store store = object_store(TRY(gcp::Bucket::open(address.authority, prefix_of(address), environment, transport)));
  store.rewrites_slowly = true;
  return store;
}

}  // namespace tfkeep::store
