#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

#include "hcl/attributes.h"
#include "os/environment.h"

// Which of a backend's settings say where the state is, as opposed to how to reach it.
namespace tfkeep::engine {

// By the name of the setting. Each value is a digest, taken after any password in it has been removed. It is empty if
// only the engine can work the setting out.
using Location = std::map<std::string, std::string>;

// An absolute path counts from `folder`, so that it is the same in every clone.
Location location_in(std::string_view type, const hcl::Attributes& settings, const Path& folder);

// The settings that a backend of `type` takes from variables.
hcl::Attributes settings_in(std::string_view type, const Environment& environment);

// `settings` is a JSON object of a backend's settings. This gives them without those that are null, and without
// whatever says who is asking.
Message without_credentials(const Message& settings);
// Gives such settings the credentials that a backend block spells out.
void restore_credentials(Message& settings, const hcl::Attributes& block);

// What `init` makes of its -backend-config options. Each is NAME=VALUE, or a file's path from `working_directory`.
Result<hcl::Attributes> read_backend_config(std::span<const std::string> options, const Path& working_directory);

}  // namespace tfkeep::engine
