#include "server/nodes/joining.h"

#include <format>

#include "crypto/digest.h"
#include "server/nodes/nodes.h"

namespace tfkeep::server {
namespace {

constexpr std::string_view kChallenge = "node challenge";
constexpr std::string_view kJoinTokens = "join-tokens/";

// Stored under the token's hash.
struct JoinToken {
  std::string hash;
  std::string role_id;
  Time expires;
  std::string used_by;  // A public key. Its holder may ask again, in case our answer was lost.
};
TFKEEP_FIELDS(JoinToken, hash, role_id, expires, used_by)

std::string node_id(std::string_view identity) { return "node-" + crypto::sha256_hex(identity).substr(0, 20); }

std::unexpected<Error> refuse(std::string message, std::string hint = {}) {
  return fail(Code::kUnidentified, std::move(message), std::move(hint));
}

Result<Node> admit_by_token(const Fleet& fleet, const api::Join& request, const std::optional<NodeRole>& role) {
  TRY(check_name("a node", request.name, 253));
  const auto use = [&](std::optional<JoinToken>& token) -> Result<> {
    constexpr const char* kAnother = "Get another: tfkeep admin role token ROLE";
    if (!token || token->expires <= fleet.clock.now())
      return refuse("the join token is unknown or has expired", kAnother);
    if (!token->used_by.empty() && token->used_by != request.public_key)
      return refuse("the join token has been used", kAnother);
    if (!role || token->role_id != role->id) {
      return refuse(std::format("the join token is not for role {}", request.role), kAnother);
    }
    token->used_by = request.public_key;
    return {};
  };
  TRY(fleet.storage.documents.update_as<JoinToken>(std::string(kJoinTokens) + crypto::sha256_hex(request.token), use));
  return Node{.id = node_id("token " + request.token), .name = request.name, .joined_by = std::string(Node::kByToken)};
}

Result<Node> admit_by_aws(const Fleet& fleet, const api::Join& request, const std::optional<NodeRole>& role) {
  const aws::StsEndpoint& sts = fleet.sts;
  if (sts.url.empty()) return refuse("this server takes only join tokens", "Start it with --sts-region.");
  const std::string nonce = TRY(fleet.signed_tokens.open(kChallenge, request.challenge)).at("nonce");
  const auto [iam_role, session] =
      TRY(verify_identity(request.proof, sts, request.statement(), *fleet.transport.client));
  if (!role || !std::ranges::contains(role->iam_roles, iam_role)) {
    return refuse(std::format("{} may not join role {}", iam_role, request.role),
                  std::format("An admin can allow it: tfkeep admin role set {} --iam-role {}", request.role, iam_role));
  }
  // Only now, so that strangers cannot fill the store.
  const Result<> spent = fleet.tokens.spend(nonce);
  if (failed_with(spent, Code::kUnidentified)) return refuse("the challenge has been answered already");
  TRY(spent);
  // The same instance is the same node, whatever its key or role, so it cannot shed a revocation.
  return Node{.id = node_id(std::format("aws {} {} {}", request.organization, iam_role, session)),
              .name = session,
              .joined_by = iam_role};
}

}  // namespace

api::Challenge new_challenge(const Fleet& fleet) {
  return {fleet.signed_tokens.issue(kChallenge, {{"nonce", crypto::random_hex(32)}}, 1min), fleet.sts};
}

Result<Secret> issue_join_token(const Fleet& fleet, const Caller& caller, const NodeRole& role, Duration lifetime) {
  if (lifetime < 1s || lifetime > std::chrono::days(30)) {
    return fail(Code::kInvalid, "a join token lives for at least a second and at most 30 days");
  }
  Secret text("tfjoin_" + crypto::random_hex(24));
  const JoinToken token{crypto::sha256_hex(text.expose()), role.id, fleet.clock.now() + lifetime};
  TRY(fleet.audit.require(caller,
                          {"role.token", role.organization, "", {{"role", role.name}, {"expires", token.expires}}}));
  TRY(fleet.storage.documents.set(std::string(kJoinTokens) + token.hash, token));
  return text;
}

Result<> sweep_join_tokens(const Fleet& fleet) {
  for (const JoinToken& token : TRY(fleet.storage.documents.list_as<JoinToken>(kJoinTokens))) {
    if (token.expires < fleet.clock.now()) TRY(fleet.storage.documents.remove(std::string(kJoinTokens) + token.hash));
  }
  return {};
}

Result<std::string> let_join(const Fleet& fleet, const api::Join& request, const std::string& address) {
  if (request.public_key.size() > 512) return fail(Code::kInvalid, "the public key is too long");
  const std::optional<NodeRole> role = TRY(Roles(fleet, request.organization).find(request.role));
  Node node = TRY(request.token.empty() ? admit_by_aws(fleet, request, role) : admit_by_token(fleet, request, role));
  node.organization = role->organization;
  node.role = role->name;
  node.role_id = role->id;
  node.public_key = request.public_key;
  node.address = address;

  const Nodes nodes(fleet);
  std::string certificate = TRY(nodes.certify(node, *role));
  TRY(nodes.save(node, /*is_joining=*/true));
  TRY(fleet.audit.require(node.as_caller(),
                          {"node.join", node.organization, "", {{"role", node.role}, {"by", node.joined_by}}}));
  return certificate;
}

}  // namespace tfkeep::server
