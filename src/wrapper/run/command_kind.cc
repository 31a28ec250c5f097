#include "wrapper/run/command_kind.h"

#include <algorithm>
#include <initializer_list>
#include <map>
#include <string_view>

namespace tfkeep::wrapper {

CommandKind kind_of(const engine::CommandLine& command_line) {
  const std::string& command = command_line.command();
  const std::map<std::string, Verb> verbs = {{"init", Verb::kInit},   {"plan", Verb::kPlan},
                                             {"apply", Verb::kApply}, {"force-unlock", Verb::kForceUnlock},
                                             {"state", Verb::kState}, {"workspace", Verb::kWorkspace}};
  CommandKind kind{.name = command, .verb = verbs.contains(command) ? verbs.at(command) : Verb::kOther};
  const bool is_group = kind.verb == Verb::kState || kind.verb == Verb::kWorkspace;
  if ((is_group || command == "providers") && !command_line.subcommand().empty())
    kind.name += " " + command_line.subcommand();
  const auto is = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::contains(names, kind.name);
  };

  kind.is_stateless = command_line.asks_for_help_or_version() || (is({"init"}) && command_line.is_off("backend")) ||
                      is({"", "version", "fmt", "validate", "get", "login", "logout", "metadata", "test", "state",
                          "providers lock", "providers mirror", "workspace", "workspace show"});
  kind.writes_state = is({"apply", "destroy", "import", "refresh", "taint", "untaint", "state mv", "state move",
                          "state rm", "state remove", "state push", "state replace-provider"});
  kind.relies_on_state = kind.writes_state || is({"plan"});
  if (is({"plan", "import"}) || (is({"apply"}) && !command_line.operand())) kind.if_unnamed = IfUnnamed::kStartFolder;
  if (is({"init"})) kind.if_unnamed = IfUnnamed::kAddName;
  kind.reads_arguments = is({"init", "plan", "apply", "show", "graph", "force-unlock"});
  kind.is_known =
      kind.is_stateless || kind.writes_state || kind.reads_arguments || is({"output", "console"}) || is_group;
  return kind;
}

}  // namespace tfkeep::wrapper
