#pragma once

#include <optional>

#include "cloud/aws/identity_proof.h"
#include "server/agents/idle_agents.h"
#include "server/auth/authenticator.h"
#include "server/auth/people.h"
#include "server/findings/managed_objects.h"
#include "server/readiness.h"
#include "server/runs/run_actions.h"
#include "server/storage/signed_tokens.h"
#include "server/webhooks/webhooks.h"
#include "server/workspaces/guarded_state.h"
#include "server/workspaces/variables.h"

namespace tfkeep::server {

struct ServiceOptions {
  tfstate::ViewMode view = tfstate::ViewMode::kOutline;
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

  Result<GuardedState> state_of(const WorkspaceAccess& access) {
    return GuardedState(access, TRY(workspaces.open(access.workspace)), workspaces, set_aside, audit, reading);
  }

  Root& root;
  Clock& clock;
  const json::Log& log;
  const ServiceOptions& options;
  net::Transport transport;

  ClockWatch clock_watch{clock};
  Issuers issuers{transport};
  Documents documents{root.context().store, root.keyring(), clock};
  SignedTokens signed_tokens{root.keyring(), clock};
  Audit audit{documents, clock, log};
  Organizations organizations{documents, audit};
  Tokens tokens{documents, audit, clock};
  Authenticator authenticator{tokens, organizations, issuers, audit, clock};
  Catalog catalog{documents, clock};
  EncryptedLists encrypted_lists{root, documents};
  Artifacts artifacts{root, documents};
  SetAsideStates set_aside{documents, artifacts};
  FormerSecrets former_secrets{root, artifacts, catalog, set_aside, log};
  Variables variables{documents, encrypted_lists, former_secrets, audit,
                      [this](const Workspace& one) { workspaces.note_written(one); }};
  Workspaces workspaces{root, catalog, organizations, variables, audit, options.view};
  Budget reading{options.bytes_in_flight};

  ManagedObjects managed_objects{workspaces, reading};
  Pools pools{documents, audit, clock};
  QueueSignals signals{documents};
  RunStore run_store{documents, workspaces, signals, clock, clock_watch, options.agent_timeout};
  RunActions runs{run_store, artifacts, pools, audit, clock};
  Webhooks webhooks{documents, encrypted_lists, audit, transport, options.webhook_ranges, log};
  IdleAgents idle_agents;
  Readiness readiness{root, audit, clock};
};

}  // namespace tfkeep::server
