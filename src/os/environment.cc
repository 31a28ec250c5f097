#include "os/environment.h"

#include <pwd.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <format>

#include "base/text.h"

extern char** environ;  // NOLINT(readability-redundant-declaration): no header of macOS has it.

namespace tfkeep {

Environment Environment::of_this_process() {
  Environment environment;
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (const std::size_t equals = text.find('='); equals != std::string_view::npos) {
      environment.variables_.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return environment;
}

std::optional<std::string> Environment::get(std::string_view name) const {
  const auto found = variables_.find(name);
  if (found == variables_.end() || found->second.empty()) return std::nullopt;
  return found->second;
}

void Environment::set(std::string name, std::string value) { variables_[std::move(name)] = std::move(value); }

void Environment::unset(const std::string& name) { variables_.erase(name); }

void Environment::unset_prefix(std::string_view prefix) {
  std::erase_if(variables_, [&](const auto& variable) { return variable.first.starts_with(prefix); });
}

std::vector<std::string> Environment::entries() const {
  std::vector<std::string> out;
  out.reserve(variables_.size());
  for (const auto& [name, value] : variables_) out.push_back(std::format("{}={}", name, value));
  return out;
}

bool Environment::in_ci() const {
  const std::string value = to_lower(get("CI").value_or("false"));
  return value != "false" && value != "0";
}

Result<Path> Environment::xdg(std::string_view variable, std::string_view below_home) const {
  // The XDG specification has relative values ignored, which also keeps our files out of the project.
  if (const auto base = get(variable); base && base->starts_with('/')) return Path(*base) / "tfkeep";
  if (const auto home = get("HOME"); home && home->starts_with('/')) return Path(*home) / below_home / "tfkeep";
  return fail(Code::kInvalid, std::format("neither HOME nor {} is set to an absolute path", variable),
              "Set one of them to a folder that tfkeep may write in.");
}

std::string host_name() {
  utsname host{};
  ::uname(&host);
  return &host.nodename[0];
}

std::string user_at_host() {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> buffer{};
  ::getpwuid_r(::getuid(), &entry, buffer.data(), buffer.size(), &found);
  return std::format("{}@{}", found != nullptr ? found->pw_name : std::to_string(::getuid()), host_name());
}

}  // namespace tfkeep
