#pragma once

#include "server/web/call.h"

namespace tfkeep::server {

// What the layout of every page needs, for a caller who has a session: `viewer`, `org`, `query` and `now`. If the call
// names no organization of theirs, `org` is their usual one, or else empty.
Result<Message> frame_of(const Call& call);

}  // namespace tfkeep::server
