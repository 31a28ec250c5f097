// A workspace's versions: listing, comparing, going back, and deciding on states that are set aside.
#include <format>
#include <ranges>

#include "review/diff/excerpt.h"
#include "review/state_diff.h"
#include "server/runs/authors.h"
#include "server/web/console/console.h"
#include "server/web/console/shown_value.h"
#include "server/web/descriptions.h"

namespace tfkeep::server::console {
namespace {

Result<Response> history(Call& call) {
  GuardedState state = TRY(call.state());
  const state::Head head = TRY(state.head());
  AuthorsOfRuns authors(call.services.run_store, call.services.clock);
  const auto version = [&](std::size_t at) -> Result<Message> {
    const state::Version one = TRY(state.describe(head.version() - at));
    return describe(one, TRY(authors.of(one)), TRY(state.origins_of({&one, 1})).front());
  };
  const auto set_aside = TRY(state.list_set_aside());
  auto list = TRY(paged(call, head.version() + 1 - state.oldest(head), version));
  return show_in_workspace(call, "history",
                           {{"oldest", state.oldest(head)},
                            {"current_mac", head.version_id().mac},
                            {"set_aside", set_aside},
                            {"may_decide", call.access.role == Role::kAdmin},
                            {"list", std::move(list)}});
}

Message describe_lines(const std::vector<std::string>& lines) {
  constexpr std::size_t kMostLines = 500;
  Message all = Message::array();
  for (const std::string& line : lines | std::views::take(kMostLines))
    all.push_back({{"sign", line.substr(0, 1)}, {"text", line.substr(1, kLongestShown)}});
  if (lines.size() > kMostLines)
    all.push_back(
        {{"sign", "@"}, {"text", counted(lines.size() - kMostLines, "more line") + ", which tfkeep diff shows"}});
  return all;
}

Message describe_change(const review::ObjectChange& found, const secrets::Masker& masker) {
  review::ObjectChange change = review::masked(found, masker);
  const auto side = [&](const std::optional<std::string>& json) {
    return json ? shown_value(*json, masker) : Message();
  };
  Message values = Message::array();
  for (review::ValueChange& one : change.values) {
    if (one.before && one.after) std::tie(*one.before, *one.after) = review::excerpts(*one.before, *one.after);
    values.push_back({{"path", one.label},
                      {"before", side(one.before)},
                      {"after", side(one.after)},
                      {"lines", describe_lines(review::with_excerpts(one.lines))},
                      {"moves", one.moves}});
  }
  return {{"kind", to_string(change.kind)}, {"address", change.address}, {"values", std::move(values)}};
}

Result<Response> compare(Call& call) {
  GuardedState state = TRY(call.state());
  const state::Version from = TRY(state.describe(asked_number(call, "from")));
  const state::Version to = TRY(state.describe(asked_number(call, "to")));
  const GuardedState::Bodies read = TRY(state.read_to_mask({from, to}, "diff"));
  const bool exact = call.request.query("exact") == "true";
  std::vector<review::ObjectChange> changes = TRY(review::diff_states(read.bodies[0], read.bodies[1], exact));
  std::size_t set_aside = 0;
  for (const review::ObjectChange& one : changes) set_aside += one.set_aside;
  std::erase_if(changes, [](const auto& one) { return one.kind == review::ChangeKind::kChange && one.values.empty(); });
  const auto masker = TRY(masker_of(call));
  const auto change = [&](std::size_t at) { return describe_change(changes[at], *masker); };
  const auto head = TRY(state.head());
  auto list = TRY(paged(call, changes.size(), change));
  return show_in_workspace(call, "diff",
                           {{"from", describe(from)},
                            {"to", describe(to)},
                            {"oldest", state.oldest(head)},
                            {"set_aside", set_aside == 0 ? "" : counted(set_aside, "difference")},
                            {"list", std::move(list)}});
}

// The version that the viewer saw as the current one. Whatever has been written since is not written over.
state::VersionId seen_version(const Call& call) { return {asked_number(call, "over"), asked(call, "mac")}; }

Result<Response> ask_to_roll_back(Call& call) {
  const state::Version version = TRY(TRY(call.state()).describe(asked_number(call, "version")));
  return ask(call, {.title = std::format("Roll {} back to version {}?", call.access.workspace.name, version.number),
                    .lines = {std::format("Version {} becomes the current state in place of version {}. It is added as "
                                          "a new version, so you can undo this.",
                                          version.number, asked_number(call, "over")),
                              "Your infrastructure does not change. The state forgets whatever was created since, so "
                              "read the next plan with care."},
                    .button = "Roll back",
                    .back = path_of(call.access.workspace) + "/history"});
}

Result<Response> roll_back(Call& call) {
  const bool is_written =
      TRY(TRY(call.state()).roll_back(asked_number(call, "version"), seen_version(call))).is_written;
  return report(is_written ? "rolled-back" : "unchanged", path_of(call.access.workspace) + "/history");
}

Result<Response> ask_to_recover(Call& call) {
  const SetAsideState about = TRY(TRY(call.state()).find_set_aside(asked(call, "id")));
  return ask(
      call,
      {.title = std::format("Make the state from {} the current state of {}?", about.who, call.access.workspace.name),
       .lines = {std::format("It was set aside because {}.", about.reason),
                 "It may lack what others have written since. The present version stays in the history, so "
                 "you can compare the two and undo this."},
       .button = "Recover",
       .back = path_of(call.access.workspace) + "/history"});
}

Result<Response> recover_set_aside(Call& call) {
  TRY(TRY(call.state()).recover(asked(call, "id"), /*force=*/true, seen_version(call)));
  return report("recovered", path_of(call.access.workspace) + "/history");
}

Result<Response> ask_to_discard_state(Call& call) {
  const SetAsideState about = TRY(TRY(call.state()).find_set_aside(asked(call, "id")));
  return ask(call, {.title = std::format("Discard the state from {}?", about.who),
                    .lines = {"It may be the only record of resources that an apply created. This cannot be undone."},
                    .button = "Discard",
                    .back = path_of(call.access.workspace) + "/history"});
}

Result<Response> discard_set_aside(Call& call) {
  TRY(TRY(call.state()).discard(asked(call, "id")));
  return report("removed", path_of(call.access.workspace) + "/history");
}

}  // namespace

std::vector<Route> history_pages() {
  return {
      {"GET", "/app/{org}/{name}/history", with_role(Role::kRead), history},
      {"GET", "/app/{org}/{name}/diff", with_role(Role::kRead), compare},
      {"GET", "/app/{org}/{name}/rollback", with_role(Role::kWrite), ask_to_roll_back},
      {"POST", "/app/{org}/{name}/rollback", with_role(Role::kWrite), roll_back},
      {"GET", "/app/{org}/{name}/set-aside/recover", with_role(Role::kAdmin), ask_to_recover},
      {"POST", "/app/{org}/{name}/set-aside/recover", with_role(Role::kAdmin), recover_set_aside},
      {"GET", "/app/{org}/{name}/set-aside/discard", with_role(Role::kAdmin), ask_to_discard_state},
      {"POST", "/app/{org}/{name}/set-aside/discard", with_role(Role::kAdmin), discard_set_aside},
  };
}

}  // namespace tfkeep::server::console
