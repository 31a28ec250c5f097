#pragma once

#include <optional>
#include <string>
#include <vector>

#include "protocol/api/nodes.h"
#include "server/nodes/roles.h"

namespace tfkeep::server {

struct Node {
  static constexpr std::string_view kByToken = "token";

  std::string id;
  std::string organization;
  std::string role;
  std::string role_id;
  std::string name;
  std::string joined_by;  // An IAM role, or kByToken.
  std::string public_key;
  std::string address;
  Time seen;
  Time expires;  // With its certificate.
  bool is_revoked = false;
  api::Configuration applied;
  api::Attempt last;
  std::int64_t interval_seconds = 0;

  // "revoked", "expired", "silent" or "active".
  std::string_view condition(Time now) const;
  Caller as_caller() const { return {.identity = {.name = "node:" + name}, .token_id = id, .address = address}; }
};
TFKEEP_FIELDS(Node, id, organization, role, role_id, name, joined_by, public_key, address, seen, expires, is_revoked,
              applied, last, interval_seconds)

// The hosts that have joined. Nothing here checks a permission.
class Nodes {
 public:
  explicit Nodes(const Fleet& fleet) : fleet_(fleet) {}

  Result<std::optional<Node>> find(std::string_view id) const;
  // By role and name, without those that have expired.
  Result<std::vector<Node>> list(std::string_view organization) const;
  // By its id, or by a name that only one has.
  Result<Node> named(std::string_view organization, std::string_view name) const;

  // Stores it as seen now. kUnidentified if it has been revoked or, unless `is_joining`, replaced.
  Result<> save(Node node, bool is_joining) const;
  // Gives a certificate for it, and sets when it expires.
  Result<std::string> certify(Node& node, const NodeRole& role) const;

  Result<> keep_log(const Node& node, std::string_view log) const;
  Result<std::string> log_of(const Node& node) const;

  Result<> revoke(const Caller& caller, const Node& node) const;
  // After this, a revoked host may join again.
  Result<> forget(const Caller& caller, const Node& node) const;
  Result<> sweep() const;

 private:
  Result<> free_turn_of(const Node& node) const;

  const Fleet& fleet_;
};

}  // namespace tfkeep::server
