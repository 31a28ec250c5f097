#pragma once

#include <string>
#include <vector>

#include "net/client.h"
#include "net/ip.h"
#include "server/auth/audit.h"
#include "server/runs/run.h"
#include "server/storage/encrypted_lists.h"
#include "server/storage/root.h"
#include "server/workspaces/workspace.h"

namespace tfkeep::server {

struct Webhook {
  std::string name;
  std::string url;  // Often a secret itself.
  std::string secret;
  std::string workspaces = "*";
};
TFKEEP_FIELDS(Webhook, name, url, secret, workspaces)

// Reports runs to an organization's webhooks, at least once each. A delivery is stored before it is tried, so any
// server can finish it. Safe to call from any thread.
class Webhooks {
 public:
  // `allowed` are the private addresses that an operator lets webhooks reach.
  Webhooks(Documents& documents, EncryptedLists& lists, Audit& audit, net::Transport transport,
           std::vector<net::IpRange> allowed, const json::Log& log)
      : documents_(documents),
        lists_(lists),
        audit_(audit),
        transport_(std::move(transport)),
        allowed_(std::move(allowed)),
        log_(log) {}

  Result<std::vector<Webhook>> list(const std::string& organization);
  // Replaces any of that name, and gives it a new secret.
  Result<Webhook> add(const Caller& caller, const std::string& organization, Webhook webhook);
  Result<> remove(const Caller& caller, const std::string& organization, const std::string& name);

  // Empty if the run's condition is not worth a report.
  static std::string_view event_of(const Run& run);
  Result<> report(const Workspace& workspace, const Run& run);
  // Tries the deliveries that are due, until `should_stop`.
  Result<> deliver(const std::function<bool()>& should_stop);

 private:
  struct Delivery;

  // Those that may be connected to. An empty one stands for whichever the HTTP client finds.
  Result<std::vector<std::string>> addresses_of(const Webhook& webhook) const;
  Result<> send(const Delivery& delivery);

  Documents& documents_;
  EncryptedLists& lists_;
  Audit& audit_;
  net::Transport transport_;
  std::vector<net::IpRange> allowed_;
  const json::Log& log_;
};

}  // namespace tfkeep::server
