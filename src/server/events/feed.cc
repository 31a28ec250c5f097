#include "server/events/feed.h"

#include <algorithm>
#include <format>

namespace tfkeep::server {
namespace {

constexpr std::string_view kCursors = "cursors/";

// The marks that each subscriber has dealt with, by topic.
using Cursors = std::map<std::string, std::map<std::string, std::string>>;

std::string cursors_of(std::string_view workspace_key) { return std::format("{}{}", kCursors, workspace_key); }

}  // namespace

Result<> Feed::deliver(const Workspace& workspace, const std::vector<Position>& positions) {
  const std::string key = cursors_of(workspace.key);
  Cursors stored = TRY(documents_.get_as<Cursors>(key)).value_or(Cursors());
  Cursors moved;
  Result<> outcome;
  for (const auto& [name, subscriber] : subscribers_) {
    for (const Position& position : positions) {
      if (stored[name][position.topic] == position.mark && !position.is_forced) continue;
      Event event = position.event;
      if (const std::string& cursor = stored[name][position.topic]; event.run != nullptr && !cursor.empty())
        event.earlier = Message(split(cursor, ' ').front()).get<Status>();
      const Result<bool> has_acted = subscriber(event);
      if (!has_acted) outcome = std::unexpected(has_acted.error());
      if (has_acted.value_or(false)) moved[name][position.topic] = position.mark;
    }
  }
  if (moved.empty()) return outcome;

  const auto is_archived_run = [&](const auto& cursor) {
    return positions.front().event.kind == Event::Kind::kRun && cursor.first.starts_with("run-") &&
           !std::ranges::contains(positions, cursor.first, &Position::topic);
  };
  TRY(documents_.update_as<Cursors>(key, [&](std::optional<Cursors>& all) -> Result<> {
    if (!all) all.emplace();
    for (const auto& [name, marks] : moved) {
      std::erase_if((*all)[name], is_archived_run);
      for (const auto& [topic, mark] : marks) (*all)[name][topic] = mark;
    }
    return {};
  }));
  return outcome;
}

Result<> Feed::deliver_runs(const Workspace& workspace, std::span<const Run> runs) {
  std::vector<Position> positions;
  for (const Run& run : runs) {
    if (run.is_from_later_release()) continue;
    positions.push_back({{Event::Kind::kRun, workspace, &run},
                         run.id,
                         std::format("{} {}", Message(run.status).get<std::string>(), format_time(run.changed))});
  }
  return positions.empty() ? Result<>{} : deliver(workspace, positions);
}

Result<> Feed::deliver_state(const Workspace& workspace) {
  const std::optional<state::Head> head = TRY(workspaces_.peek(workspace));
  if (!head) return {};
  const std::string revision = TRY(variables_.revision(workspace));
  const std::string version = head->current ? std::format("{:.16} {}", head->current->mac, to_string(head->view)) : "";
  // The first release, and `tfkeep view --set`, store a view with the variables' values in it and move no cursor.
  const bool may_show_secrets =
      not_seen_since_start_.erase(workspace.key) > 0 && !revision.empty() && head->view == tfstate::ViewMode::kRedacted;
  return deliver(workspace, {{{Event::Kind::kState, workspace}, "state", version},
                             {{Event::Kind::kVariables, workspace}, "variables", revision, may_show_secrets}});
}

void Feed::deliver_recent() {
  for (const auto& [name, written] : workspaces_.take_written()) {
    const Result<> delivered =
        catalog_.find_by_stored_name(written.organization, written.stored_name()).and_then([&](const auto& workspace) {
          return workspace ? deliver_state(*workspace) : Result<>{};
        });
    if (!failed_with(delivered, Code::kNotFound))
      log_.check("following a change of " + name, delivered);  // Or deleted.
    if (failed_with(delivered, Code::kUnavailable) || failed_with(delivered, Code::kOutcomeUnknown))
      workspaces_.note_written(written);
  }
}

Result<> Feed::catch_up(const std::stop_token& stop) {
  deliver_recent();
  if (clock_.steady_now() < catch_up_at_) return {};
  std::vector<std::string> keys = TRY(documents_.names(kCursors));  // Some may be of deleted workspaces.
  keys.append_range(TRY(catalog_.keys()));
  if (catch_up_at_ == SteadyTime()) not_seen_since_start_.insert_range(keys);
  catch_up_at_ = clock_.steady_now() + std::chrono::hours(1);
  for (const std::string& key : std::set(keys.begin(), keys.end())) {
    if (stop.stop_requested()) break;
    const Result<std::optional<Workspace>> workspace = catalog_.find_by_key(key);
    if (!log_.check("finding a workspace", workspace.transform([](const auto&) {}))) continue;
    if (*workspace) workspaces_.note_written(**workspace);
    if (!*workspace) TRY(documents_.remove(cursors_of(key)));
    deliver_recent();
  }
  return {};
}

}  // namespace tfkeep::server
