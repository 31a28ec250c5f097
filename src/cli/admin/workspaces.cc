// The `admin` commands for workspaces, and their history.
#include "base/text.h"
#include "cli/admin/admin.h"
#include "cli/output.h"
#include "json/fields.h"

namespace tfkeep::cli {
namespace {

struct OfWorkspace : Admin {
  std::string workspace = required({"WORKSPACE", "its name"});
};

std::string named(const OfWorkspace& admin) { return "workspaces/" + percent_encode(admin.workspace); }

Result<Message> workspace_of(const OfWorkspace& admin) {
  return TRY(admin.call("GET", admin.tfe(named(admin)))).at("data");
}

Result<std::string> path_by_id(const OfWorkspace& admin) {
  return "/api/v2/workspaces/" + TRY(admin.workspace_id(admin.workspace));
}

struct ListWorkspaces : Listing<> {
  std::optional<std::string> project = text({"--project", "only those of this project", "NAME"});
};

Result<int> list(const ListWorkspaces& admin) {
  net::Form query;
  if (admin.project) query["filter[project][id]"] = TRY(admin.project_id(*admin.project));
  Message all = Message::array();
  for (Message& one : TRY(admin.server->all_pages(admin.tfe("workspaces"), query))) {
    Message& attributes = one.at("attributes");
    Message tags = attributes.contains("all-tags") ? Message::array() : attributes["tag-names"];
    for (const auto& [tag, value] : attributes["all-tags"].items()) tags.push_back(tag);
    all.push_back({{"name", attributes["name"]},
                   {"id", one["id"]},
                   {"version", attributes["state-version"]},
                   {"tags", tags},
                   {"lock", attributes["lock"]}});
  }
  return admin.list(all, {"name", "version", "tags", "lock"});
}

struct SetWorkspace : OfWorkspace {
  std::optional<std::string> pool = text({"--pool", "run on this pool's agents", "POOL"});
  bool local = flag({"--local", "run on the client"});
  std::optional<std::string> engine = text({"--engine", "terraform or tofu (default: the client's)", "NAME"});
  std::optional<std::string> version = text({"--version", "the engine's exact version, or latest", "VERSION"});
  std::optional<std::string> directory =
      text({"--working-directory", "the folder of the uploaded tree to run in", "DIR"});
  std::optional<std::string> approval_above =
      text({"--approval-above", "none, patch or minor: a higher verdict needs an admin; or off", "VERDICT"});
  std::optional<std::string> drift_interval =
      text({"--drift-interval", "how often to check for drift, as in 24h; or off", "TIME"});
  std::optional<std::string> job_timeout =
      text({"--job-timeout", "how long a plan or an apply may run, as in 2h; or off", "TIME"});
  std::optional<bool> allow_destroy =
      yes_or_no({"--allow-destroy", "whether a remote run may be a destroy (default: yes)", "yes|no"});
  std::optional<bool> allow_speculative = yes_or_no(
      {"--allow-speculative", "whether there may be remote plans that cannot be applied (default: yes)", "yes|no"});
  std::optional<std::string> project = text({"--project", "the project that it is in", "NAME"});
  std::optional<bool> apply_triggered =
      yes_or_no({"--apply-triggered", "whether a triggered run applies without asking (default: no)", "yes|no"});
  std::optional<std::string> share_outputs = text(
      {"--share-outputs", "whose runs may read its outputs without a grant: none, project or organization", "WHO"});
};

Result<Message> settings_from_options(const SetWorkspace& admin) {
  Message settings = {{"name", admin.workspace}};
  for (const auto& [name, value] : {std::pair("engine", admin.engine),
                                    {"approval-above", admin.approval_above},
                                    {"drift-interval", admin.drift_interval},
                                    {"job-timeout", admin.job_timeout}}) {
    if (value) settings[name] = value == "off" ? "" : *value;
  }
  if (admin.directory) settings["working-directory"] = *admin.directory;
  if (admin.allow_destroy) settings["allow-destroy-plan"] = *admin.allow_destroy;
  if (admin.allow_speculative) settings["speculative-enabled"] = *admin.allow_speculative;
  if (admin.version) settings["terraform-version"] = *admin.version;
  if (admin.drift_interval == "off") settings["assessments-enabled"] = false;
  if (admin.apply_triggered) settings["auto-apply-run-trigger"] = *admin.apply_triggered;
  if (admin.share_outputs) {
    const std::string who = to_lower(*admin.share_outputs);
    if (who != "none" && who != "project" && who != "organization")
      return fail(Code::kInvalid, "--share-outputs is none, project or organization");
    settings.update({{"project-remote-state", who == "project"}, {"global-remote-state", who == "organization"}});
  }
  if (admin.local && admin.pool) return fail(Code::kInvalid, "--local and --pool contradict each other", "Choose one.");
  if (admin.local) settings["execution-mode"] = "local";
  if (admin.pool) {
    const auto pool_id = TRY(admin.pool_id(*admin.pool));
    settings.update({{"execution-mode", "agent"}, {"agent-pool-id", pool_id}});
  }
  return settings;
}

Result<Message> request_from_options(const SetWorkspace& admin) {
  Message request = request_with(TRY(settings_from_options(admin)));
  if (admin.project) request["data"]["relationships"]["project"]["data"]["id"] = TRY(admin.project_id(*admin.project));
  return request;
}

struct ChangeWorkspace : SetWorkspace {
  bool end_import = flag({"--end-import", "let it be used as it is, though an import has not finished with it"});
};

Result<int> configure(const ChangeWorkspace& admin) {
  Message request = TRY(request_from_options(admin));
  if (admin.end_import) request["data"]["attributes"]["import-unfinished"] = false;
  TRY(admin.call("PATCH", admin.tfe(named(admin)), request));
  return admin.report("changed the workspace " + admin.workspace);
}

struct RenameWorkspace : OfWorkspace {
  std::string name = required({"NEW", "its new name"});
  bool widen_access = flag({"--widen-access", "go ahead though grants match the new name that did not match the old"});
  bool dry_run = flag({"--dry-run", "only say what would become of the grants"});
};

Result<int> give_new_name(const RenameWorkspace& admin) {
  const Message effect =
      TRY(admin.call("POST", admin.ours(named(admin) + "/rename"),
                     {{"name", admin.name}, {"widen_access", admin.widen_access}, {"dry_run", admin.dry_run}}));
  for (const Message& one : effect.at("gained")) {
    admin.console().warning(std::format("access {}: {} has {} in {}, which the new name matches",
                                        admin.dry_run ? "would widen" : "has widened", one.value("subject", ""),
                                        one.value("role", ""), one.value("workspaces", "")));
  }
  for (const Message& one : effect.at("kept")) {
    const std::string subject = one.value("subject", "");
    admin.console().notice(
        std::format("{} keeps the role {} here, though {} does not match the new name", subject, one.value("role", ""),
                    one.value("workspaces", "")),
        std::format("To end that: tfkeep admin grant remove {} {}{}", shell_quote(subject), admin.name,
                    admin.organization == "default" ? "" : " --org " + admin.organization));
  }
  if (admin.dry_run) return admin.report("nothing was changed", "Every grant that names it exactly would follow it.");
  return admin.report(
      std::format("renamed {} to {}", admin.workspace, admin.name),
      "Change the name in its stack, and in the clouds' trust policies. Change and apply whatever reads its outputs.");
}

Message pool_of(const Admin& admin, Message& workspace) {
  if (workspace["execution-mode"] == "local") return "none: runs are local";
  const Message& id = workspace["agent-pool-id"];
  const Result<Message> pools = admin.all_pages(admin.tfe("agent-pools"));  // Not everyone may list them.
  for (const Message& pool : pools.value_or(Message::array())) {
    if (pool.at("id") == id) return pool.at("attributes").at("name");
  }
  return id;
}

std::string drift_in_words(const Message& drift) {
  if (const std::string failed = drift.value("failed_run", ""); !failed.empty())
    return "not known, because the latest check failed: " + failed;
  if (drift.value("run", "").empty()) return "not checked";
  const bool was_applied_over = drift.value("was_applied_over", false);
  return std::format("{} at {}, by {}{}", drift.value("is_drifted", false) || was_applied_over ? "found" : "none",
                     to_the_second(drift.at("checked").get<Time>()), drift.value("run", ""),
                     was_applied_over ? ", and applied since" : "");
}

// Settings go by the names of the options that change them.
Result<int> show(const Listing<OfWorkspace>& admin) {
  Message answer = TRY(admin.call("GET", admin.tfe(named(admin) + "?include=project")));
  Message workspace = answer.at("data").at("attributes");
  workspace["project"] = answer["included"][0]["attributes"]["name"];
  workspace["drift"] = TRY(admin.call("GET", admin.ours(named(admin) + "/drift")));
  if (admin.as_json) return print(json::to_indented_text(workspace));
  Message rows = Message::array();
  const auto add = [&](const char* name, const Message& value) {
    rows.push_back({{"setting", name}, {"value", value}});
  };
  add("project", workspace["project"]);
  add("pool", pool_of(admin, workspace));
  add("version", workspace["terraform-version"]);
  for (const char* name : {"engine", "working-directory", "approval-above", "drift-interval", "job-timeout"})
    add(name, workspace[name]);
  add("allow-destroy", workspace["allow-destroy-plan"]);
  add("allow-speculative", workspace["speculative-enabled"]);
  add("apply-triggered", workspace["auto-apply-run-trigger"]);
  const char* const within = workspace["project-remote-state"] == true ? "project" : "none";
  add("share-outputs", workspace["global-remote-state"] == true ? "organization" : within);
  if (workspace["stored-as"] != admin.organization + '/' + admin.workspace) add("stored-as", workspace["stored-as"]);
  add("drift", drift_in_words(workspace["drift"]));
  for (const char* name : {"state-version", "lock"}) add(name, workspace[name]);
  return admin.list(rows, {"setting", "value"});
}

struct CreateWorkspace : SetWorkspace {
  std::vector<std::string> tag = texts({"--tag", "a tag", "TAG"});
};

Result<int> create(const CreateWorkspace& admin) {
  Message tags = Message::array();
  for (const std::string& tag : admin.tag) tags.push_back({{"attributes", {{"name", tag}}}});
  Message request = TRY(request_from_options(admin));
  request["data"]["relationships"]["tags"]["data"] = tags;
  TRY(admin.call("POST", admin.tfe("workspaces"), request));
  return admin.report(std::format("created {}/{}", admin.organization, admin.workspace));
}

struct DeleteWorkspace : OfWorkspace {
  bool force = flag({"--force", "even if it manages resources"});
};

Result<int> remove(const DeleteWorkspace& admin) {
  TRY(admin.call(admin.force ? "DELETE" : "POST",
                 admin.tfe(named(admin) + (admin.force ? "" : "/actions/safe-delete"))));
  TRY(admin.report("deleted the workspace, its variables and the grants to its runs",
                   "Its history stays. If the name is used again, only the organization's admins can read that."));
  const Result<Message> grants = admin.call("GET", admin.ours("grants"));  // Not everyone may list them.
  for (const Message& grant : grants.value_or(Message::array())) {
    if (grant.value("workspaces", "") != admin.workspace) continue;
    const std::string subject = grant.value("subject", "");
    admin.console().warning(
        std::format("{} keeps the role {} in any new workspace of that name", subject, grant.value("role", "")),
        std::format("To end that: tfkeep admin grant remove {} {}", shell_quote(subject), admin.workspace));
  }
  return 0;
}

Result<int> unlock(const OfWorkspace& admin) {
  TRY(admin.call("POST", TRY(path_by_id(admin)) + "/actions/force-unlock"));
  return admin.report("broke the lock");
}

Result<int> history(const Listing<OfWorkspace>& admin) {
  return admin.list(TRY(admin.call("GET", admin.ours(named(admin) + "/versions"))),
                    {"version", "created", "serial", "size", "who", "started_by", "approved_by", "operation"});
}

std::string path_of_set_aside(const OfWorkspace& admin, const std::string& id) {
  return admin.ours(std::format("{}/set-aside/{}", named(admin), percent_encode(id)));
}

Result<int> list_set_aside(const Listing<OfWorkspace>& admin) {
  return admin.list(TRY(admin.call("GET", admin.ours(named(admin) + "/set-aside"))),
                    {"id", "created", "serial", "who", "reason"});
}

struct RecoverSetAside : OfWorkspace {
  std::string id = required({"ID", "as `workspace set-aside` lists it"});
  bool force = flag({"--force", "even if the current version may be newer"});
  bool discard = flag({"--discard", "delete it instead"});
};

Result<int> recover_set_aside(const RecoverSetAside& admin) {
  const std::string path = path_of_set_aside(admin, admin.id);
  if (admin.discard) {
    if (admin.force) return fail(Code::kInvalid, "--force and --discard contradict each other", "Choose one.");
    TRY(admin.call("DELETE", path));
    return admin.report("discarded " + admin.id);
  }
  const Message now = TRY(admin.call("POST", path + "/recover", {{"force", admin.force}}));
  return admin.report(std::format("saved {} as version {}", admin.id, now.value("version", 0)),
                      "Plan now, to see how the infrastructure differs from this state.");
}

struct ExportState : OfWorkspace {
  std::optional<std::uint64_t> version = number({"--version", "default: the current one", "N"});
  std::optional<std::string> set_aside = text({"--set-aside", "instead, a state that is set aside", "ID"});
};

Result<int> export_state(const ExportState& admin) {
  if (admin.set_aside) {
    if (admin.version) return fail(Code::kInvalid, "give --version or --set-aside, not both");
    return print(TRY(admin.send("GET", path_of_set_aside(admin, *admin.set_aside))));
  }
  std::optional<std::uint64_t> number = admin.version;
  if (!number) number = TRY(workspace_of(admin)).at("attributes").at("state-version").get<std::uint64_t>();
  return print(TRY(admin.send("GET", admin.ours(std::format("{}/versions/{}", named(admin), *number)))));
}

struct RollBackState : OfWorkspace {
  std::optional<std::uint64_t> version = number({"N", "the version", "", Count::kRequired});
};

Result<int> roll_back(const RollBackState& admin) {
  const std::uint64_t number = admin.version.value();
  const Message now = TRY(admin.call("POST", admin.ours(named(admin) + "/rollback"), {{"version", number}}));
  if (!now.value("written", true)) return admin.report(nothing_to_roll_back(now.value("version", 0), number));
  return admin.report(
      std::format("the state is at version {}, with the contents of version {}", now.value("version", 0), number),
      "No infrastructure was changed.");
}

struct PruneState : OfWorkspace {
  std::optional<std::uint64_t> keep = number({"--keep", "remove all but the newest N versions", "N"});
  std::optional<std::string> older_than =
      text({"--older-than", "remove versions older than this, as in 90d; --keep still keeps its N", "AGE"});
  bool orphans = orphans_flag();
};

Result<int> prune(const PruneState& admin) {
  Message rules = Message::object();
  if (admin.keep) rules["keep"] = *admin.keep;
  if (admin.older_than) rules["older_than"] = *admin.older_than;
  if (admin.orphans) rules["orphans"] = true;
  const Message pruned = TRY(admin.call("POST", admin.ours(named(admin) + "/prune"), rules));
  if (!pruned.value("recorded", true)) {
    admin.console().warning("the versions' data is gone, but the store is still too full to record that",
                            "Once it takes writes again, run the same command.");
    return 0;
  }
  return admin.report(std::format("removed {}", counted(pruned.at("versions"), "version")),
                      about_kept_orphans(pruned.value("orphans_kept", 0U)));
}

}  // namespace

std::vector<Command> workspace_commands() {
  return {
      admin_command("workspace list", "List workspaces and their locks", list),
      admin_command("workspace create", "Create a workspace", create),
      admin_command("workspace show", "Show its settings, its lock and its drift", show),
      admin_command("workspace set", "Change where and how it runs", configure),
      admin_command("workspace rename", "Rename it, and keep its state, runs and access", give_new_name),
      admin_command("workspace delete", "Delete a workspace", remove),
      admin_command("workspace unlock", "Break a workspace's lock", unlock),
      admin_command("workspace history", "List the versions of its state", history),
      admin_command("workspace export", "Print its state, secrets included", export_state),
      admin_command("workspace set-aside", "List the states that the server refused and kept", list_set_aside),
      admin_command("workspace recover", "Make a state that is set aside the current one", recover_set_aside),
      admin_command("workspace rollback", "Make an earlier version current again; the history keeps both", roll_back),
      admin_command("workspace prune", "Remove old versions", prune),
  };
}

}  // namespace tfkeep::cli
