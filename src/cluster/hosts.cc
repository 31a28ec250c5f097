#include "cluster/hosts.h"

#include <arpa/inet.h>
#include <ifaddrs.h>

#include <array>
#include <format>

#include "base/handle.h"
#include "cloud/aws/ec2.h"

namespace tfkeep::cluster {

Result<HostList> HostList::create(const Settings& settings, const Environment& environment,
                                  const net::Transport& transport) {
  HostList list;
  list.peers_ = settings.peers;
  list.group_ = settings.group;
  if (!list.group_.empty()) list.session_ = TRY(aws::Session::create(environment, transport, {}));
  return list;
}

Result<Hosts> HostList::read() const { return session_ ? aws::addresses_in_group(*session_, group_) : peers_; }

Result<std::string> own_address(const Hosts& hosts) {
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) return fail_errno("list this machine's addresses");
  const Handle<ifaddrs, ::freeifaddrs> interfaces(first);
  Hosts own;
  for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
    if (each->ifa_addr == nullptr || each->ifa_addr->sa_family != AF_INET) continue;
    std::array<char, INET_ADDRSTRLEN> text{};
    ::inet_ntop(AF_INET, &reinterpret_cast<const sockaddr_in*>(each->ifa_addr)->sin_addr, text.data(), text.size());
    if (hosts.contains(text.data())) own.emplace(text.data());
  }
  if (own.size() == 1) return *own.begin();
  return fail(own.empty() ? Code::kNotFound : Code::kInvalid,
              std::format("{} of the cluster's hosts are addresses of this machine", own.empty() ? "none" : "several"),
              "Check `group` or `peers`, or give --address.");
}

}  // namespace tfkeep::cluster
