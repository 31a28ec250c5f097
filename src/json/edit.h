#pragma once

#include "json/message.h"

namespace tfkeep::json {

// Makes to `stored` the change that turned `before` into `after`. `before` is `stored` as this release understands it,
// so whatever a later release has added, at any depth, is kept. An element of a list is followed by its value, or else
// by its `id`, `name` or `attempt`.
void apply_edit(Message& stored, const Message& before, const Message& after);

}  // namespace tfkeep::json
