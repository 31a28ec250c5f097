#pragma once

#include <map>
#include <string>
#include <vector>

#include "server/nodes/nodes.h"

namespace tfkeep::server {

// How an organization's rollouts and nodes stand, for the API and the console alike. Neither record says that alone.
class FleetStatus {
 public:
  static Result<FleetStatus> of(const Fleet& fleet, const std::string& organization);
  FleetStatus(std::vector<NodeRole> roles, std::vector<Node> nodes, Time now)
      : now_(now), roles_(std::move(roles)), nodes_(std::move(nodes)) {}

  const std::vector<NodeRole>& roles() const { return roles_; }
  const std::vector<Node>& nodes() const { return nodes_; }
  Message describe(const NodeRole& role) const;
  Message describe(const Node& node) const;

 private:
  // Why it does not have its role's version, if an attempt at that has failed.
  std::string failure_of(const Node& node, const NodeRole& role) const;
  std::string result_of(const Node& node) const;
  std::string waiting_for(const std::string& role_id) const;

  Time now_;
  std::vector<NodeRole> roles_;
  std::vector<Node> nodes_;
  std::map<std::string, std::string> missing_outputs_;  // In words, by the id of the role.
};

}  // namespace tfkeep::server
