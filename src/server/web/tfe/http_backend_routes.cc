// The engines' `http` backend. A workspace is created by its first lock or write.
#include "protocol/backend/http_backend.h"
#include "server/web/authorize.h"
#include "server/web/route.h"
#include "server/web/workspace_changes.h"
#include "tfstate/document.h"

namespace tfkeep::server {
namespace {

using state::Lock;

class WorkspaceEndpoint final : public backend::Endpoint {
 public:
  explicit WorkspaceEndpoint(Call& call) : call_(call), access_(call.access) {}

  Result<std::optional<std::string>> read() override {
    // A state without a record is served all the same, so that a lost record cannot make it look empty.
    if (is_absent() && !TRY(call_.services.workspaces.peek(access_.workspace))) return std::nullopt;
    GuardedState state = TRY(call_.state_in_use());
    const state::Head head = TRY(state.head());
    if (!head.current) return std::nullopt;
    GuardedState::Contents contents = TRY(state.read(*head.current));
    share = std::move(contents.share);
    return std::move(contents.bytes);
  }

  Result<> write(std::string bytes, const std::string& lock_id) override {
    TRY(TRY(open_or_create()).write_or_set_aside(bytes, {.lock_id = lock_id}));
    return {};
  }

  Result<Lock> lock(const Lock& wanted) override {
    Lock with_id = wanted;
    with_id.token.clear();
    GuardedState state = TRY(open_or_create());
    Lock holder = TRY(state.lock(with_id));
    if (holder.id == wanted.id && !state.owns(holder)) return state::fail_locked(access_.workspace.name, holder);
    if (holder.owner != holder.who)
      holder.who = std::format("{} ({})", holder.owner, holder.who);  // The engine shows it.
    return holder;
  }

  Result<> unlock(const std::optional<std::string>& lock_id) override {
    if (is_absent()) return {};
    GuardedState state = TRY(call_.state_in_use());
    const std::optional<Lock> held = TRY(state.head()).lock;
    if (!held) return {};
    if (lock_id && lock_id != held->id) return state::fail_locked(access_.workspace.name, *held);
    return state.unlock(*held);
  }

  Budget::Share share;

 private:
  bool is_absent() const { return access_.workspace.key.empty(); }

  Result<GuardedState> open_or_create() {
    if (is_absent()) {
      TRY(check_may_name(call_, access_.workspace, "creating the workspace"));
      TRY(check_shadows_no_import(call_, access_.workspace));
      const Result<Workspace> created = call_.services.workspaces.create(call_.caller, access_.workspace);
      if (!failed_with(created, Code::kConflict)) TRY(created);
      // Someone else may have made it, in another project, or have given the name to another state.
      const std::optional<Workspace> found =
          created ? *created : TRY(call_.services.catalog.find(access_.workspace.organization, access_.workspace.name));
      if (!found) return fail(Code::kUnavailable, "the workspace is being renamed or deleted");
      TRY(enter_workspace_of(found->id(), Role::kWrite, call_));
    }
    return call_.state_in_use();
  }

  Call& call_;
  const WorkspaceAccess& access_;
};

Result<Response> serve(Call& call) {
  WorkspaceEndpoint endpoint(call);
  net::Request request{call.request.method, call.request.target, call.request.headers, std::move(call.request.body)};
  Response response = TRY(backend::serve(endpoint, std::move(request)));
  response.kept_until_sent = std::move(endpoint.share);
  return response;
}

}  // namespace

std::vector<Route> http_backend_routes() {
  constexpr std::string_view kPath = "/state/{org}/{name}";
  const auto rule = [](Role role) { return AccessRule{AccessRule::Scope::kWorkspace, role, /*may_be_absent=*/true}; };
  std::vector<Route> routes = {{"GET", kPath, rule(Role::kOutputs), serve},
                               {"POST", kPath, rule(Role::kWrite), serve, {.max_body = tfstate::kMaxStateSize}},
                               {"PUT", kPath, rule(Role::kWrite), serve, {.max_body = tfstate::kMaxStateSize}},
                               {"PATCH", kPath, rule(Role::kWrite), serve, {.max_body = tfstate::kMaxStateSize}},
                               {"LOCK", kPath, rule(Role::kPlan), serve},
                               {"UNLOCK", kPath, rule(Role::kPlan), serve}};
  for (Route& route : routes) route.options.client = Client::kHttpBackend;
  return routes;
}

}  // namespace tfkeep::server
