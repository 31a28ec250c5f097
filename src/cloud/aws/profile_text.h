#pragma once

#include <string_view>

#include "base/secret.h"
#include "os/files.h"

namespace tfkeep::aws {

inline constexpr const char* kProfileSyntax = "Each line is [profile NAME], or key = value.";

// The text of a profile file, fit for AWS's runtime. That skips a line that it cannot read, which could leave a profile
// empty and the chain free to go on, so such a line is refused here. `key: value` and indented settings, which the AWS
// CLI accepts, are put in the plain form. `path` is only for the message.
Result<Secret> plain_profile_text(const Path& path, std::string_view file);

}  // namespace tfkeep::aws
