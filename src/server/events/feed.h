#pragma once

#include <functional>
#include <map>
#include <set>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "server/runs/run.h"
#include "server/workspaces/workspaces.h"

namespace tfkeep::server {

// Something in a workspace has changed. Several changes of one thing may come as a single event.
struct Event {
  enum class Kind : std::uint8_t { kState, kVariables, kRun };

  Kind kind;
  const Workspace& workspace;
  const Run* run = nullptr;       // For kRun, as it is now.
  std::optional<Status> earlier;  // For kRun, its status when this subscriber last acted on it.
};

// Tells subscribers what happens in workspaces, at least once, whichever server it happened on and whatever crashes.
//
// The feed is the stored things themselves: a state's head, the variables, and the runs in a queue. For each of them, a
// subscriber has a stored cursor that says what it last dealt with. So a change cannot be stored without its event, and
// it costs its writer nothing.
class Feed {
 public:
  // Answers whether it has done anything. If not, it may get the same event again.
  using Subscriber = std::function<Result<bool>(const Event&)>;

  Feed(Documents& documents, Catalog& catalog, Workspaces& workspaces, Variables& variables, Clock& clock,
       const json::Log& log)
      : documents_(documents),
        catalog_(catalog),
        workspaces_(workspaces),
        variables_(variables),
        clock_(clock),
        log_(log) {}

  // Call this before anything is delivered. The cursors are stored under `name`, so it must never change.
  void subscribe(std::string name, Subscriber subscriber) {
    subscribers_.emplace(std::move(name), std::move(subscriber));
  }

  // `runs` is the workspace's whole queue. A run must stay in it until this has succeeded. Safe to call from any
  // thread.
  Result<> deliver_runs(const Workspace& workspace, std::span<const Run> runs);

  // These two are for one thread at a time, and log their failures. The first delivers what this server has written.
  void deliver_recent();
  // Does that too. At the start and then once an hour, it also looks at every workspace.
  Result<> catch_up(const std::stop_token& stop);

 private:
  struct Position {
    Event event;
    std::string topic;       // "state", "variables", or the id of a run.
    std::string mark;        // Differs after each change. Empty if there has been none.
    bool is_forced = false;  // It is delivered whatever the cursor says.
  };

  Result<> deliver(const Workspace& workspace, const std::vector<Position>& positions);
  Result<> deliver_state(const Workspace& workspace);

  Documents& documents_;
  Catalog& catalog_;
  Workspaces& workspaces_;
  Variables& variables_;
  Clock& clock_;
  const json::Log& log_;
  std::map<std::string, Subscriber> subscribers_;
  SteadyTime catch_up_at_;
  std::set<std::string> not_seen_since_start_;  // The keys of workspaces.
};

}  // namespace tfkeep::server
