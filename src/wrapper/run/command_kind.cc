#include "wrapper/run/command_kind.h"

#include <algorithm>
#include <initializer_list>
#include <string_view>

namespace tfkeep::wrapper {

CommandKind kind_of(const engine::CommandLine& command_line) {
  const std::string& command = command_line.command();
  CommandKind kind{.name = command};
  if ((command == "state" || command == "providers" || command == "workspace") && !command_line.subcommand().empty()) {
    kind.name += " " + command_line.subcommand();
  }
  const auto is = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::contains(names, kind.name);
  };

  kind.is_stateless = command_line.asks_for_help_or_version() || (is({"init"}) && command_line.is_off("backend")) ||
                      is({"", "version", "fmt", "validate", "get", "login", "logout", "metadata", "test", "state",
                          "providers lock", "providers mirror", "workspace", "workspace show"});
  kind.writes_state = is({"apply", "destroy", "import", "refresh", "taint", "untaint", "state mv", "state move",
                          "state rm", "state remove", "state push", "state replace-provider"});
  kind.relies_on_state = kind.writes_state || is({"plan"});
  kind.may_create_state = is({"init", "plan", "import"}) || (is({"apply"}) && !command_line.operand());
  kind.reads_arguments = is({"init", "plan", "apply", "show", "graph", "force-unlock"});
  kind.is_known = kind.is_stateless || kind.writes_state || kind.reads_arguments || is({"output", "console"}) ||
                  command == "state" || command == "workspace";
  return kind;
}

}  // namespace tfkeep::wrapper
