#pragma once

#include <cstdint>
#include <string>

#include "archive/archive.h"
#include "cloud/aws/identity_proof.h"
#include "crypto/key_pair.h"
#include "json/fields.h"

// The messages between a node and a server.
namespace tfkeep::api {

inline constexpr std::size_t kMaxBundle = std::size_t{16} << 20;  // Packed.
inline constexpr ArchiveLimits kBundleLimits{.bytes = std::uint64_t{256} << 20, .entries = 20'000};
inline constexpr std::size_t kMaxNodeLog = std::size_t{64} << 10;

struct Challenge {
  std::string ticket;
  aws::StsEndpoint sts;  // No URL if the server takes only join tokens.
};
TFKEEP_FIELDS(Challenge, ticket, sts)

// Has either a token, or a challenge and a proof.
struct Join {
  std::string organization;
  std::string role;
  std::string name;
  std::string public_key;
  std::string token;
  std::string challenge;
  aws::IdentityProof proof;

  // What the proof is of.
  std::string statement() const { return json::to_text({"tfkeep node 1", challenge, public_key, organization, role}); }
};
TFKEEP_FIELDS(Join, organization, role, name, public_key, token, challenge, proof)

// What a host is configured by. Version 0 is nothing.
struct Configuration {
  // Stands for the outputs of a host that a run has left half changed.
  static constexpr std::string_view kUnsettled = "unsettled";

  std::uint64_t version = 0;
  std::string outputs;  // Changes when they do, and says nothing else of them.

  bool operator==(const Configuration&) const = default;
};
TFKEEP_FIELDS(Configuration, version, outputs)

struct Order {
  std::string attempt;
  std::string role;
  Configuration configuration;
  std::string entry;
  std::int64_t timeout_seconds = 0;
};
TFKEEP_FIELDS(Order, attempt, role, configuration, entry, timeout_seconds)

struct Attempt {
  std::string id;
  std::uint64_t version = 0;
  std::string failure;  // Empty if it succeeded.

  bool operator==(const Attempt&) const = default;
};
TFKEEP_FIELDS(Attempt, id, version, failure)

// A node says all of this each time, so a message that is lost or repeated does no harm.
struct CheckIn {
  std::string organization;
  std::string role;
  bool is_ready = true;  // To carry out an order at once.
  Configuration applied;
  Attempt last;
  std::int64_t interval_seconds = 0;
  std::string log;  // Of the last attempt, until a server has it.
};
TFKEEP_FIELDS(CheckIn, organization, role, is_ready, applied, last, interval_seconds, log)

struct CheckInReply {
  Order order;              // No attempt if there is nothing to do.
  std::string waiting_for;  // Why there is not, if the role is not ready.
  std::string certificate;  // If it is time for a new one.
};
TFKEEP_FIELDS(CheckInReply, order, waiting_for, certificate)

// A node's bearer token: its certificate, and its key's signature of one route and the time. A TLS client certificate
// would not pass a proxy, and asking for one would make browsers prompt.
Result<std::string> node_token(std::string_view certificate, const Secret& key, std::string_view path, Time now);
Result<crypto::Holder> verify_node_token(std::string_view token, std::string_view authority, std::string_view path,
                                         Time now);

}  // namespace tfkeep::api
