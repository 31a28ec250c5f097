#pragma once

#include <memory>
#include <string>

#include "cloud/aws/session.h"
#include "cluster/settings.h"

namespace tfkeep::cluster {

// The hosts that ought to be members: an autoscaling group's instances, or a fixed list.
class HostList {
 public:
  static Result<HostList> create(const Settings& settings, const Environment& environment,
                                 const net::Transport& transport);
  Result<Hosts> read() const;

 private:
  Hosts peers_;
  std::string group_;
  std::shared_ptr<aws::Session> session_;
};

// The one of `hosts` that is an address of this machine.
Result<std::string> own_address(const Hosts& hosts);

}  // namespace tfkeep::cluster
