// Locking a workspace by hand, and releasing any lock.
#include <format>

#include "base/input.h"
#include "crypto/digest.h"
#include "server/web/console/forms.h"
#include "server/web/console/run_status.h"

namespace tfkeep::server::console {
namespace {

Result<Response> ask_to_lock(Call& call) {
  return show_form(
      call, {.title = "Lock this workspace",
             .lines = {"No apply can start, and nobody else can write its state, until you or an admin unlock it."},
             .fields = {{.name = "reason", .label = "Why, for whoever meets the lock"}},
             .button = "Lock",
             .back = path_of(call.access.workspace)});
}

Result<Response> lock_by_hand(Call& call) {
  constexpr std::size_t kLongestReason = 500;
  const state::Lock wanted{.id = crypto::random_hex(16),
                           .operation = "manual",
                           .info = posted(call)["reason"],
                           .who = call.caller.identity.name,
                           .created = format_time(call.services.clock.now())};
  if (wanted.info.size() > kLongestReason) return fail_input("reason", "a reason is at most 500 bytes");
  if (TRY(TRY(call.state()).lock(wanted)).id != wanted.id)
    return fail(Code::kConflict, "the workspace is locked already");
  return redirect(path_of(call.access.workspace));
}

// The lock that the viewer was shown, and no later one.
Result<state::Lock> named_lock(const Call& call, GuardedState& state) {
  std::optional<state::Lock> lock = TRY(state.head()).lock;
  if (!lock || handle_of(*lock) != asked(call, "lock")) {
    return fail(Code::kConflict, "that lock has been released already", "Go back, and reload the page.");
  }
  TRY(check_may_unlock(call.access, *lock));
  return *std::move(lock);
}

Result<Response> ask_to_unlock(Call& call) {
  GuardedState state = TRY(call.state());
  auto lock = TRY(describe_lock(call, call.access, TRY(named_lock(call, state))));
  return show(
      call, "unlock",
      {{"lock", std::move(lock)}, {"name", call.access.workspace.name}, {"back", path_of(call.access.workspace)}});
}

Result<Response> unlock(Call& call) {
  GuardedState state = TRY(call.state());
  TRY(state.unlock(TRY(named_lock(call, state))));
  call.services.signals.note(call.access.workspace.key);  // A run may be waiting.
  return report(call, "unlocked", path_of(call.access.workspace));
}

}  // namespace

std::vector<Route> lock_pages() {
  return joined({form_routes("/app/{org}/{name}/lock", with_role(Role::kPlan), ask_to_lock, lock_by_hand),
                 form_routes("/app/{org}/{name}/unlock", with_role(Role::kPlan), ask_to_unlock, unlock)});
}

}  // namespace tfkeep::server::console
