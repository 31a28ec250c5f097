#pragma once

#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "os/files.h"

namespace tfkeep {

// Environment variables as a value, so that nothing reads or changes the process's own.
class Environment {
 public:
  Environment() = default;
  Environment(std::initializer_list<std::pair<const std::string, std::string>> variables) : variables_(variables) {}
  static Environment of_this_process();

  // An empty variable counts as unset.
  std::optional<std::string> get(std::string_view name) const;
  void set(std::string name, std::string value);
  void unset(const std::string& name);
  void unset_prefix(std::string_view prefix);

  // NAME=VALUE, as execve takes them.
  std::vector<std::string> entries() const;

  bool in_ci() const;

  // tfkeep's own folder under each XDG base directory.
  Result<Path> cache_home() const { return xdg("XDG_CACHE_HOME", ".cache"); }
  Result<Path> config_home() const { return xdg("XDG_CONFIG_HOME", ".config"); }
  Result<Path> data_home() const { return xdg("XDG_DATA_HOME", ".local/share"); }
  Result<Path> state_home() const { return xdg("XDG_STATE_HOME", ".local/state"); }

 private:
  Result<Path> xdg(std::string_view variable, std::string_view below_home) const;

  std::map<std::string, std::string, std::less<>> variables_;
};

std::string host_name();
// user@host, as the engines name a lock's holder.
std::string user_at_host();

}  // namespace tfkeep
