#include "store/consul/consul.h"

#include "store/chunked_blobs.h"

namespace tfkeep::store {
namespace {

Result<std::string> agent_of(const net::Address& address) {
  const std::vector<std::string> endpoints = TRY(endpoints_of(address, address.scheme == "consul" ? 8501 : 8500));
  if (endpoints.size() == 1) return endpoints.front();
  return fail(Code::kInvalid, "consul:// takes one host", "Name your local agent, or a load balancer.");
}

}  // namespace

Result<> check_consul(const net::Address& address) {
  return agent_of(address).transform([](const auto&) {});
}

Result<Store> open_consul(const net::Address& address, const Environment& environment,
                          const net::Transport& transport) {
  const std::string agent = TRY(agent_of(address));
  const std::shared_ptr<Records> records = TRY(consul_records(agent, prefix_of(address), environment, transport));
  return Store{.records = records, .blobs = chunked_blobs(records)};
}

}  // namespace tfkeep::store
