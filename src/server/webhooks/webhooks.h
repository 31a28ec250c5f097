#pragma once

#include <set>
#include <string>
#include <vector>

#include "net/client.h"
#include "net/ip.h"
#include "server/auth/organizations.h"
#include "server/runs/run.h"
#include "server/storage/encrypted_lists.h"
#include "server/workspaces/catalog.h"
#include "server/workspaces/workspace_access.h"

namespace tfkeep::server {

struct Webhook {
  static constexpr std::string_view kOwnFormat = "tfkeep";

  std::string name;
  std::string url;     // Often a secret itself.
  std::string secret;  // Signs messages in our own format.
  std::string workspaces = "*";
  std::string format{kOwnFormat};  // Or generic, slack or microsoft-teams.
  std::string origin;              // The server, as whoever added this knew it.
  // The rest is for those other formats.
  std::string id;
  std::set<std::string> occasions;
  bool is_enabled = true;
  std::string token;  // Signs generic messages, if it is set.
  Time created;
};
TFKEEP_FIELDS(Webhook, name, url, secret, workspaces, format, origin, id, occasions, is_enabled, token, created)

// Reports runs to the webhooks of organizations and of workspaces, at least once each. A delivery is stored before it
// is tried, so any server can finish it. Checks no permission. Safe to call from any thread.
class Webhooks {
 public:
  struct Options {
    std::vector<net::IpRange> allowed;  // The private addresses that an operator lets webhooks reach.
    std::string url;                    // The server's own, if the operator has said.
  };
  Webhooks(Documents& documents, EncryptedLists& lists, Organizations& organizations, Audit& audit,
           net::Transport transport, Options options, const json::Log& log)
      : documents_(documents),
        lists_(lists),
        organizations_(organizations),
        audit_(audit),
        transport_(std::move(transport)),
        options_(std::move(options)),
        log_(log) {}

  Result<std::vector<Webhook>> list(const std::string& organization);
  // Replaces any of that name, and gives it a new secret.
  Result<Webhook> add(const Caller& caller, const std::string& organization, Webhook webhook);
  Result<> remove(const Caller& caller, const std::string& organization, const std::string& name);

  Result<std::vector<Webhook>> list(const Workspace& workspace);
  // kNotFound if it has none with that id.
  Result<Webhook> get(const Workspace& workspace, const std::string& id);
  // Creates one if `id` is empty.
  Result<Webhook> save(const WorkspaceAccess& access, const std::string& id, const std::function<void(Webhook&)>& edit);
  Result<> remove(const WorkspaceAccess& access, const std::string& id);
  // Sends a test message now. kInvalid if it is not taken.
  Result<> verify(const WorkspaceAccess& access, const Webhook& webhook);

  // Each is a subscriber of the feed: the first for our own format, and the second for the others.
  Result<bool> report(const Workspace& workspace, const Run& run);
  Result<bool> notify(const Workspace& workspace, const Run& run, std::optional<Status> earlier);
  // Tries the deliveries that are due, until `should_stop`.
  Result<> deliver(const std::function<bool()>& should_stop);
  // Removes the webhooks of the workspaces that have been deleted.
  Result<> sweep(Catalog& catalog);

 private:
  struct Delivery;

  static std::string list_of(const std::string& organization) { return "webhooks/" + organization; }
  static std::string list_of_workspace(std::string_view key) { return std::format("notifications/{}", key); }
  // Those that may be connected to. An empty one stands for whichever the HTTP client finds.
  Result<std::vector<std::string>> addresses_of(const Webhook& webhook) const;
  // For one that is new, or has a new URL.
  Result<> check_destination(const Webhook& webhook, const Identity& author) const;
  // The organization's that concern the workspace.
  Result<std::vector<Webhook>> matching(const Workspace& workspace);
  std::string page_of_run(const Webhook& webhook, const Workspace& workspace, const Run& run) const;
  Result<> post(const Webhook& webhook, const std::string& body);
  Result<> send(const Delivery& delivery);

  Documents& documents_;
  EncryptedLists& lists_;
  Organizations& organizations_;
  Audit& audit_;
  net::Transport transport_;
  Options options_;
  const json::Log& log_;
};

}  // namespace tfkeep::server
