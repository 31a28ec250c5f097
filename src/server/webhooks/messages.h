#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "server/runs/run.h"
#include "server/workspaces/workspace.h"

// What webhooks are sent.
namespace tfkeep::server {

// HCP Terraform's names for what a webhook can be told of, in the order in which they happen.
inline constexpr auto kOccasions =
    std::to_array<std::string_view>({"run:created", "run:planning", "run:needs_attention", "run:applying",
                                     "run:completed", "run:errored", "assessment:drifted", "assessment:failed"});
inline constexpr std::string_view kVerification = "verification";

// Those that `run` has come to since it had the status `earlier`. The feed may have skipped some statuses.
std::vector<std::string_view> occasions_of(const Run& run, std::optional<Status> earlier);

// The event in tfkeep's own format. Empty if the run's condition is not worth a report.
std::string_view event_of(const Run& run);
Message own_message(const Workspace& workspace, const Run& run, std::string_view delivery, const std::string& url);

struct News {
  std::string_view occasion;
  const Workspace& workspace;
  const Run* run = nullptr;  // Null for a verification.
  std::string url;           // Of the run's page.
  std::string webhook_id;
};

// `format` is generic, slack or microsoft-teams. Users' text stays text in each.
Message message_for(std::string_view format, const News& news);

}  // namespace tfkeep::server
