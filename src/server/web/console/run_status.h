#pragma once

#include <string>
#include <string_view>

#include "server/web/console/console.h"

// What pages say of a run, and of a lock, which may be a run's.
namespace tfkeep::server::console {

Message describe_run(const Run& run);
// The same, with its `path` and `workspace`. Null unless `id` is that of a run which is still kept and which the viewer
// may read.
Result<Message> link_to_run(const Call& call, std::string_view id);
// The run that the path names.
Result<Run> named_run(const Call& call);
std::string run_path(const Call& call);

// Whether the viewer's yes would move it on.
bool may_say_yes(const Call& call, const Run& run);

struct Wait {
  std::string text;  // A sentence. Empty if it is not waiting.
  std::string run;   // The one that it waits for, if any.
};
Result<Wait> wait_of(const Call& call, const Run& run);
// The same, were it to be approved now.
Result<Wait> wait_to_apply(const Call& call, const Run& run);

// A lock's id is any text that its holder chose.
std::string handle_of(const state::Lock& lock);
Result<Message> describe_lock(const Call& call, const WorkspaceAccess& access, const state::Lock& lock);

}  // namespace tfkeep::server::console
