// Importing what ties a workspace to others, and to the outside: shared outputs, run triggers and notifications.

#include <algorithm>
#include <set>

#include "base/text.h"
#include "cli/import/pass.h"
#include "server/webhooks/messages.h"

namespace tfkeep::cli::importing {
namespace {

Result<> bring_consumers(Pass& pass, const Counterparts& workspace) {
  // The source then lists all that the setting lets in.
  if (attribute_of(workspace.theirs, "global-remote-state") == true ||
      attribute_of(workspace.theirs, "project-remote-state") == true)
    return {};
  constexpr std::string_view kList = "relationships/remote-state-consumers";
  std::vector<std::string> theirs;
  std::vector<std::string> present;
  for (const Message& one : TRY(pass.source.list_if_there(workspace.path_there(kList))).all)
    theirs.push_back(one.at("id"));
  for (const Message& one : TRY(pass.list_here(workspace.id, workspace.path_here(kList))))
    present.push_back(one.at("id"));
  const std::vector<std::string> wanted = pass.merged(theirs, present);
  if (!std::ranges::is_permutation(wanted, present))
    TRY(pass.write("shared output", "PATCH", workspace.path_here(kList), linking("workspaces", wanted)));
  return {};
}

Result<> bring_triggers(Pass& pass, const Counterparts& workspace) {
  const net::Form inbound = {{"filter[run-trigger][type]", "inbound"}};
  std::map<std::string, std::string> present;  // The names of the sources, by their ids.
  for (const Message& one : TRY(pass.list_here(workspace.id, workspace.path_here("run-triggers"), inbound)))
    present[id_of(one, "sourceable")] = text_of(one, "sourceable-name");
  for (const Message& one : TRY(pass.source.list(workspace.path_there("run-triggers"), inbound)).all) {
    TRY(pass.attempt(std::format("the trigger of {} after {}", workspace.name(), text_of(one, "sourceable-name")),
                     [&]() -> Result<> {
                       if (!pass.ids.contains(id_of(one, "sourceable")))
                         return fail(Code::kFailed, "that workspace has not come over");
                       const std::string source = pass.ours_for(id_of(one, "sourceable"));
                       if (present.erase(source) > 0) return {};
                       const Message link = {{"data", {{"type", "workspaces"}, {"id", source}}}};
                       TRY(pass.write("run trigger", "POST", workspace.path_here("run-triggers"),
                                      request_with(Message::object(), {{"sourceable", link}})));
                       return {};
                     }));
    pass.leave("the files of " + workspace.name(),
               "a triggered run plans the files that were last applied here, and there are none yet",
               "Run `terraform apply` once in its stack's folder.");
  }
  for (const auto& [id, name] : present) {
    pass.leave(std::format("the trigger of {} after {}", workspace.name(), name),
               "it is only here, and not at the source",
               "If it was removed there: " +
                   pass.command(std::format("trigger remove {} --after {}", workspace.name(), name)));
  }
  return {};
}

Result<> bring_notification(Pass& pass, const Counterparts& workspace, const Message& theirs, const Message& ours) {
  const std::string name = text_of(theirs, "name");
  const std::string format = text_of(theirs, "destination-type");
  const std::string what = std::format("the notification {} of {}", name, workspace.name());
  const std::string words = std::format("notification set {} {}", workspace.name(), shell_quote(name));
  if (format == "email" || text_of(theirs, "url").empty()) {
    if (ours.is_null())
      pass.leave(what, format == "email" ? "tfkeep sends no email" : "its URL cannot be read",
                 pass.command(words + " URL --format slack"));
    return {};
  }
  std::set<std::string> triggers;
  for (const std::string trigger : attribute_of(theirs, "triggers")) {
    if (std::ranges::contains(server::kOccasions, trigger)) triggers.insert(trigger);
    if (!triggers.contains(trigger))
      pass.leave(std::format("the trigger {} of {}", trigger, what), "tfkeep has no such event",
                 "Nothing: its other triggers have come.");
  }
  const Message attributes = {{"name", name},
                              {"destination-type", format},
                              {"url", text_of(theirs, "url")},
                              {"enabled", attribute_of(theirs, "enabled") == true},
                              {"triggers", triggers}};
  TRY(pass.make_so({"notification", workspace.path_here("notification-configurations"),
                    "/api/v2/notification-configurations/", attributes},
                   ours));
  if (format == "generic")
    pass.leave("any token of " + what, "a token cannot be read",
               "If it had one: " + pass.command(words + " --token-file FILE"));
  return {};
}

Result<> bring_notifications(Pass& pass, const Counterparts& workspace) {
  Message present = TRY(pass.list_here(workspace.id, workspace.path_here("notification-configurations")));
  const Result<Resources> listed = pass.source.list(workspace.path_there("notification-configurations"));
  if (failed_with(listed, Code::kNotFound))
    return fail(Code::kDenied, "the token may not read them", "Use an owner's own token, and not the organization's.");
  for (const Message& theirs : TRY(listed).all) {
    const std::string name = text_of(theirs, "name");
    const Message ours = find_by(present, "name", name);
    if (!ours.is_null()) present.erase(std::ranges::find(present, ours));  // Two may have one name.
    TRY(pass.attempt(std::format("the notification {} of {}", name, workspace.name()),
                     [&] { return bring_notification(pass, workspace, theirs, ours); }));
  }
  for (const Message& ours : present) {
    const std::string name = text_of(ours, "name");
    pass.leave(std::format("the notification {} of {}", name, workspace.name()),
               "it is only here, and not at the source",
               "If it was removed there: " +
                   pass.command(std::format("notification remove {} {}", workspace.name(), shell_quote(name))));
  }
  return {};
}

}  // namespace

Result<> bring_links(Pass& pass) {
  for (const Counterparts& one : pass.workspaces) {
    if (one.has_moved_on) continue;
    TRY(pass.attempt("who may read the outputs of " + one.name(), [&] { return bring_consumers(pass, one); }));
    TRY(pass.attempt("the triggers of " + one.name(), [&] { return bring_triggers(pass, one); }));
    TRY(pass.attempt("the notifications of " + one.name(), [&] { return bring_notifications(pass, one); }));
  }
  return {};
}

}  // namespace tfkeep::cli::importing
