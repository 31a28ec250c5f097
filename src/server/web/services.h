#pragma once

#include <optional>

#include "cloud/aws/identity_proof.h"
#include "server/agents/lobby.h"
#include "server/auth/gate.h"
#include "server/auth/people.h"
#include "server/findings/claims.h"
#include "server/readiness.h"
#include "server/runs/runs.h"
#include "server/storage/tickets.h"
#include "server/webhooks/webhooks.h"
#include "server/workspaces/guarded_state.h"
#include "server/workspaces/variables.h"

namespace tfkeep::server {

struct ServiceOptions {
  state::ViewMode view = state::ViewMode::kOutline;
  std::size_t bytes_in_flight = std::size_t{128} << 20;
  std::optional<Provider> provider;
  aws::StsEndpoint sts;  // The only place where nodes' proofs are sent. With no URL, they need join tokens.
  Duration agent_timeout = std::chrono::minutes(2);  // An agent that is silent for longer is lost.
  std::vector<net::IpRange> webhook_ranges;          // Private addresses that webhooks may reach all the same.
};

// Everything that routes work with, wired together. None of it holds anything that another server would need.
struct Services {
  Services(Root& shared_root, const net::Transport& outward, const json::Log& server_log, const ServiceOptions& given)
      : root(shared_root), clock(*outward.clock), log(server_log), options(given), transport(outward) {}

  Result<GuardedState> state_of(const Visit& visit) {
    return GuardedState(visit, TRY(workspaces.open(visit.workspace)), workspaces, set_aside, audit, reading);
  }

  Root& root;
  Clock& clock;
  const json::Log& log;
  const ServiceOptions& options;
  net::Transport transport;

  ClockWatch clock_watch{clock};
  Issuers issuers{transport};
  Documents documents{root.context().store, root.keyring(), clock};
  Tickets tickets{root.keyring(), clock};
  Audit audit{documents, clock, log};
  Organizations organizations{documents, audit};
  Tokens tokens{documents, audit, clock};
  Gate gate{tokens, organizations, issuers, audit, clock};
  Catalog catalog{documents, clock};
  SealedLists sealed_lists{root, documents};
  Artifacts artifacts{root, documents};
  SetAsideStates set_aside{documents, artifacts};
  FormerSecrets former_secrets{root, artifacts, catalog, set_aside, log};
  Variables variables{documents, sealed_lists, former_secrets, audit,
                      [this](const Workspace& one) { workspaces.note_written(one); }};
  Workspaces workspaces{root, catalog, organizations, variables, audit, options.view};
  Budget reading{options.bytes_in_flight};

  Claims claims{workspaces, reading};
  Pools pools{documents, audit, clock};
  Changes changes{documents};
  Queues queues{documents, workspaces, changes, clock, clock_watch, options.agent_timeout};
  Runs runs{queues, artifacts, pools, audit, clock};
  Webhooks webhooks{documents, sealed_lists, audit, transport, options.webhook_ranges, log};
  Lobby lobby;
  Readiness readiness{root, audit, clock};
};

}  // namespace tfkeep::server
