#pragma once

#include <cstdint>
#include <string>

#include "cluster/rules/observation.h"
#include "cluster/settings.h"
#include "json/message.h"
#include "net/client.h"

namespace tfkeep::cluster {

// A member's name carries its epoch, which is how we know whose view we have.
std::string member_name(std::uint64_t epoch, const std::string& host);

// Asks etcd about its members, and changes them. Each request is made once, and has a few seconds.
class Membership {
 public:
  // `identity` holds a certificate and its key.
  Membership(const Settings& settings, const Path& trusted, const Path& identity, net::Transport transport);

  // Tries `hosts` at once, and any other members that they name.
  Peers survey(const Hosts& hosts, std::uint64_t epoch) const;

  // Gives etcd's --initial-cluster for the new member.
  Result<std::string> add_learner(const View& view, std::uint64_t epoch, const std::string& host) const;
  Result<> promote(const View& view, const std::string& id) const;
  Result<> remove(const View& view, const std::string& id) const;
  // If `host` leads and there is another member, has that one lead instead.
  Result<> step_down(const View& view, const std::string& host) const;

 private:
  Result<std::string> ask(const std::string& host, std::string_view method, const Message& request) const;
  Result<View> view_from(const std::string& host, std::uint64_t epoch, const Message& leader_id) const;
  std::map<std::string, Result<std::string>> ask_for_status(const Hosts& hosts) const;

  const Settings& settings_;
  Environment credentials_;
  net::Transport transport_;
};

}  // namespace tfkeep::cluster
