#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <variant>

#include "crypto/key_pair.h"
#include "net/server.h"
#include "server/web/services.h"

namespace tfkeep::server {

using net::Response;

// Who may call a route. The router checks this before it reads a large body, and again before it calls the route.
struct AccessRule {
  enum class Scope : std::uint8_t {
    kAnyone,
    kSignedIn,
    kMember,             // Any grant in {org}, or in the organization that {item} belongs to.
    kOrganizationAdmin,  // Admin of every workspace there.
    kOperator,
    kWorkspace,  // `role` in {org}/{name}, or in the workspace that {id} belongs to.
    kPoolAdmin,  // Admin of the organization of {pool}.
    kAgent,      // A pool's token.
    kJob,        // A job's token. An apply's has the role `write`, and a plan's `read`.
    kNode,       // A certificate from this server's authority, and a signature by its key.
    kCollector,  // A Kubernetes cluster's token.
  };
  Scope scope = Scope::kOperator;
  Role role = Role::kAdmin;
  bool may_be_absent = false;  // Then the workspace of the call has no key.
  // The path's {ticket} stands for the token that it was issued to, because the client sends none.
  bool is_by_signed_url = false;
  // A page of the console. It takes a session's cookie and no token; every other route is deaf to cookies.
  bool is_by_session = false;
  // The workspace is named by the TFE API's filters in the query, and not by the path.
  bool is_by_filter = false;
  // A run of the organization counts as a member, though it has no grant.
  bool admits_runs = false;
};

inline constexpr AccessRule kAnyone{AccessRule::Scope::kAnyone};
inline constexpr AccessRule kSignedIn{AccessRule::Scope::kSignedIn};
inline constexpr AccessRule kMember{AccessRule::Scope::kMember};
inline constexpr AccessRule kMemberOrRun{.scope = AccessRule::Scope::kMember, .admits_runs = true};
inline constexpr AccessRule kOrganizationAdmin{AccessRule::Scope::kOrganizationAdmin};
inline constexpr AccessRule kOperator{AccessRule::Scope::kOperator};
constexpr AccessRule with_role(Role role) { return {AccessRule::Scope::kWorkspace, role}; }

// What a caller has proved besides their name: that they are an agent of a pool, a job, or the holder of a certificate.
using Principal = std::variant<std::monostate, Pool, JobToken, crypto::Holder>;

// A request that has met its route's rule.
struct Call {
  Services& services;
  net::Request request;
  std::string origin;                                     // This server, as the client knows it.
  std::map<std::string, std::string, std::less<>> parts;  // Of the path, by their names in the pattern.
  Message url_claims;                                     // Of the signed token in its path.
  Caller caller;
  std::string form_token;  // Of the caller's session.
  Principal principal;
  std::optional<Error> refusal;  // Of the form that was sent, which is being shown again.

  // What the request names, as far as its rule concerns that.
  Organization organization;
  Rights rights;
  WorkspaceAccess access;
  Pool pool;

  const std::string& part(std::string_view name) const { return parts.find(name)->second; }
  Message body() const { return json::parse_message(request.body); }
  // What follows the workspace's key in {id}: "7" in sv-KEY-7.
  std::string rest_of_id() const;
  Requester requester() const { return {caller, organization}; }
  Indexes::Asker asker() const { return {caller, organization.name, rights}; }
  Result<GuardedState> state() const { return services.workspaces.state_for(access); }
  Result<GuardedState> state_in_use() const { return services.workspaces.state_in_use(access); }

  // The URL of a route that has an {id} and a {ticket}, good for as long as the caller's token is.
  std::string signed_url(std::string_view pattern, const std::string& id, Message claims = Message::object(),
                         Duration at_most = std::chrono::minutes(15)) const;
};

// Who reads a route's refusals, which decides their form.
enum class Client : std::uint8_t { kApi, kBrowser, kHttpBackend, kOther };

struct RouteOptions {
  std::size_t max_body = net::kSmallRequest;
  Client client = Client::kApi;
  bool is_sign_in = false;      // A refusal counts as a failed sign-in, even with no token in a header.
  bool is_routine = false;      // A success is logged only for debugging.
  bool is_poll = false;         // An agent's permission may be remembered for a moment.
  bool leads_to_state = false;  // A missing workspace is not a 404, which would pass for an empty state.
  // For the TFE API, with commas between: the names that the query may have, and the values that `include` may.
  std::string_view filters;
  std::string_view includes;
};

struct Route {
  std::string_view method;
  std::string_view pattern;  // A segment may end in a {name}.
  AccessRule rule;
  // May throw what a Message throws on a member of the wrong type in the request, which is then the client's fault.
  std::function<Result<Response>(Call&)> serve;
  RouteOptions options;
};

}  // namespace tfkeep::server
