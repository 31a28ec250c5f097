#pragma once

#include <map>
#include <string>
#include <string_view>

namespace tfkeep::server::console {

// The files in assets/, by name. The build generates the definition. They hold nothing but ASCII.
const std::map<std::string_view, std::string>& assets();

}  // namespace tfkeep::server::console
