#include "store/etcd/etcd.h"

#include "store/chunked_blobs.h"

namespace tfkeep::store {

constexpr int kEtcdPort = 2379;

Result<> check_etcd(const net::Address& address) {
  return endpoints_of(address, kEtcdPort).transform([](const auto&) {});
}

Result<Store> open_etcd(const net::Address& address, const Environment& environment, const net::Transport& transport) {
  const auto records = etcd_records(TRY(endpoints_of(address, kEtcdPort)), prefix_of(address), environment, transport);
  return Store{.records = records, .blobs = chunked_blobs(records)};
}

}  // namespace tfkeep::store
