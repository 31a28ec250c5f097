#include "agent/run_path.h"

#include <unistd.h>

#include "base/text.h"
#include "crypto/digest.h"

namespace tfkeep::agent {
namespace {

// Not TMPDIR, which may differ between agents. Nothing but the link is kept there.
constexpr std::string_view kLinks = "/tmp";
constexpr std::string_view kLinkPrefix = "tfkeep-";

}  // namespace

// An attempt that was given up on may still have the name. In a sticky folder, another user's cannot be replaced.
Result<RunPath> RunPath::link(std::string_view run, const Path& folder) {
  const Path link = Path(kLinks) / std::string(kLinkPrefix).append(percent_encode(run));
  const Path draft = link.string() + '.' + crypto::random_hex(8);
  if (::symlink(folder.c_str(), draft.c_str()) != 0) return fail_errno("make the link", link);
  if (::rename(draft.c_str(), link.c_str()) == 0) return RunPath(link, folder);
  const std::unexpected<Error> failure = fail_errno("make the link", link);
  best_effort(remove_file(draft));
  return failure;
}

RunPath::~RunPath() {
  if (!link_.empty() && link_target(link_) == folder_) best_effort(remove_file(link_));
}

void RunPath::remove_dead(const Path& jobs) {
  for (const Path& entry : list_directory(kLinks).value_or(std::vector<Path>())) {
    const bool is_ours = entry.filename().string().starts_with(kLinkPrefix) && link_target(entry).parent_path() == jobs;
    if (is_ours && !path_exists(entry)) best_effort(remove_file(entry));
  }
}

}  // namespace tfkeep::agent
