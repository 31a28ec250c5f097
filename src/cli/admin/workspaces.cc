// The `admin` commands for workspaces, their history and their variables.
#include <unistd.h>

#include "base/text.h"
#include "cli/admin/admin.h"
#include "cli/output.h"
#include "json/fields.h"

namespace tfkeep::cli {
namespace {

using json::Message;

std::string named(const Admin& admin) { return "workspaces/" + percent_encode(admin.text("WORKSPACE")); }

Result<Message> workspace_of(const Admin& admin) {
  return TRY(admin.server.call("GET", admin.tfe(named(admin)))).at("data");
}

Result<std::string> path_by_id(const Admin& admin) {
  return "/api/v2/workspaces/" + TRY(admin.workspace_id(admin.text("WORKSPACE")));
}

Result<int> list(const Admin& admin) {
  Message all = Message::array();
  for (Message& one : TRY(admin.all_pages(admin.tfe("workspaces")))) {
    Message& attributes = one.at("attributes");
    all.push_back({{"name", attributes["name"]},
                   {"id", one["id"]},
                   {"version", attributes["state-version"]},
                   {"tags", attributes["tag-names"]},
                   {"lock", attributes["lock"]}});
  }
  return admin.list(all, {"name", "version", "tags", "lock"});
}

Result<Message> settings_from_options(const Admin& admin) {
  Message settings = {{"name", admin.text("WORKSPACE")}};
  for (const std::string name : {"engine", "working-directory", "approval-above", "drift-interval", "job-timeout"}) {
    const std::optional<std::string> value = admin.invocation.value("--" + name);
    if (value) settings[name] = value == "off" && name != "working-directory" ? "" : *value;
  }
  if (const auto allowed = TRY(admin.yes_or_no("--allow-destroy"))) settings["allow-destroy-plan"] = *allowed;
  if (const auto allowed = TRY(admin.yes_or_no("--allow-speculative"))) settings["speculative-enabled"] = *allowed;
  if (const auto version = admin.invocation.value("--version")) settings["terraform-version"] = *version;
  if (admin.invocation.value("--drift-interval") == "off") settings["assessments-enabled"] = false;
  if (admin.invocation.has("--local") && admin.invocation.has("--pool"))
    return fail(Code::kInvalid, "--local and --pool contradict each other");
  if (admin.invocation.has("--local")) settings["execution-mode"] = "local";
  if (const auto pool = admin.invocation.value("--pool")) {
    const auto pool_id = TRY(admin.pool_id(*pool));
    settings.update({{"execution-mode", "agent"}, {"agent-pool-id", pool_id}});
  }
  return settings;
}

Result<int> configure(const Admin& admin) {
  const Message attributes = TRY(settings_from_options(admin));
  TRY(admin.server.call("PATCH", admin.tfe(named(admin)), {{"data", {{"attributes", attributes}}}}));
  return admin.report("changed the workspace " + admin.text("WORKSPACE"));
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
  if (drift.value("run", "").empty()) return "not checked";
  return std::format("{} at {}, by {}", drift.value("is_drifted", false) ? "found" : "none",
                     to_the_second(drift.at("checked").get<Time>()), drift.value("run", ""));
}

// Settings go by the names of the options that change them.
Result<int> show(const Admin& admin) {
  Message workspace = TRY(workspace_of(admin)).at("attributes");
  workspace["drift"] = TRY(admin.server.call("GET", admin.ours(named(admin) + "/drift")));
  if (admin.invocation.has("--json")) return print(json::to_indented_text(workspace));
  Message rows = Message::array();
  const auto add = [&](const char* name, const Message& value) {
    rows.push_back({{"setting", name}, {"value", value}});
  };
  add("pool", pool_of(admin, workspace));
  add("version", workspace["terraform-version"]);
  for (const char* name : {"engine", "working-directory", "approval-above", "drift-interval", "job-timeout"})
    add(name, workspace[name]);
  add("allow-destroy", workspace["allow-destroy-plan"]);
  add("allow-speculative", workspace["speculative-enabled"]);
  add("drift", drift_in_words(workspace["drift"]));
  for (const char* name : {"state-version", "lock"}) add(name, workspace[name]);
  return admin.list(rows, {"setting", "value"});
}

Result<int> create(const Admin& admin) {
  Message tags = Message::array();
  for (const std::string& tag : admin.invocation.values("--tag")) tags.push_back({{"attributes", {{"name", tag}}}});
  const auto attributes = TRY(settings_from_options(admin));
  const Message data = {{"attributes", attributes}, {"relationships", {{"tags", {{"data", tags}}}}}};
  TRY(admin.server.call("POST", admin.tfe("workspaces"), {{"data", data}}));
  return admin.report(std::format("created {}/{}", admin.organization, admin.text("WORKSPACE")));
}

Result<int> remove(const Admin& admin) {
  const bool force = admin.invocation.has("--force");
  TRY(admin.server.call(force ? "DELETE" : "POST", admin.tfe(named(admin) + (force ? "" : "/actions/safe-delete"))));
  TRY(admin.report("deleted the workspace, its variables and the grants to its runs",
                   "Its history stays. If the name is used again, only the organization's admins can read that."));
  const Result<Message> grants = admin.server.call("GET", admin.ours("grants"));  // Not everyone may list them.
  for (const Message& grant : grants.value_or(Message::array())) {
    if (grant.value("workspaces", "") != admin.text("WORKSPACE")) continue;
    const std::string subject = grant.value("subject", "");
    admin.invocation.console().warning(
        std::format("{} keeps the role {} in any new workspace of that name", subject, grant.value("role", "")),
        std::format("To end that: tfkeep admin grant remove {} {}", shell_quote(subject), admin.text("WORKSPACE")));
  }
  return 0;
}

Result<int> unlock(const Admin& admin) {
  TRY(admin.server.call("POST", TRY(path_by_id(admin)) + "/actions/force-unlock"));
  return admin.report("broke the lock");
}

Result<int> history(const Admin& admin) {
  return admin.list(TRY(admin.server.call("GET", admin.ours(named(admin) + "/versions"))),
                    {"version", "created", "serial", "size", "who", "started_by", "approved_by", "operation"});
}

std::string path_of_set_aside(const Admin& admin, const std::string& id) {
  return admin.ours(std::format("{}/set-aside/{}", named(admin), percent_encode(id)));
}

Result<int> list_set_aside(const Admin& admin) {
  return admin.list(TRY(admin.server.call("GET", admin.ours(named(admin) + "/set-aside"))),
                    {"id", "created", "serial", "who", "reason"});
}

Result<int> recover_set_aside(const Admin& admin) {
  const std::string path = path_of_set_aside(admin, admin.text("ID"));
  const bool force = admin.invocation.has("--force");
  if (admin.invocation.has("--discard")) {
    if (force) return fail(Code::kInvalid, "--force and --discard contradict each other", "Choose one.");
    TRY(admin.server.call("DELETE", path));
    return admin.report("discarded " + admin.text("ID"));
  }
  const Message now = TRY(admin.server.call("POST", path + "/recover", {{"force", force}}));
  return admin.report(std::format("saved {} as version {}", admin.text("ID"), now.value("version", 0)),
                      "Plan now, to see how the infrastructure differs from this state.");
}

Result<int> export_state(const Admin& admin) {
  if (const std::optional<std::string> id = admin.invocation.value("--set-aside")) {
    if (admin.invocation.has("--version")) return fail(Code::kInvalid, "give --version or --set-aside, not both");
    return print(TRY(admin.server.send("GET", path_of_set_aside(admin, *id))));
  }
  std::optional<std::uint64_t> number = TRY(admin.invocation.number("--version"));
  if (!number) number = TRY(workspace_of(admin)).at("attributes").at("state-version").get<std::uint64_t>();
  return print(TRY(admin.server.send("GET", admin.ours(std::format("{}/versions/{}", named(admin), *number)))));
}

Result<int> roll_back(const Admin& admin) {
  const std::uint64_t number = TRY(admin.invocation.number("N")).value();
  const Message now = TRY(admin.server.call("POST", admin.ours(named(admin) + "/rollback"), {{"version", number}}));
  if (!now.value("written", true)) return admin.report(nothing_to_roll_back(now.value("version", 0), number));
  return admin.report(
      std::format("the state is at version {}, with the contents of version {}", now.value("version", 0), number),
      "No infrastructure was changed.");
}

Result<int> prune(const Admin& admin) {
  Message rules = Message::object();
  if (const auto keep = TRY(admin.invocation.number("--keep"))) rules["keep"] = *keep;
  if (const auto age = admin.invocation.value("--older-than")) rules["older_than"] = *age;
  if (admin.invocation.has("--orphans")) rules["orphans"] = true;
  const Message pruned = TRY(admin.server.call("POST", admin.ours(named(admin) + "/prune"), rules));
  if (!pruned.value("recorded", true)) {
    admin.invocation.console().warning("the versions' bodies are gone, but the store is still too full to record that",
                                       "Once it takes writes again, run the same command.");
    return 0;
  }
  return admin.report(std::format("removed {}", counted(pruned.at("versions"), "version")),
                      about_kept_orphans(pruned.value("orphans_kept", 0U)));
}

Result<Message> variables_at(const Admin& admin, const std::string& path) {
  Message all = Message::array();
  for (const Message& one : TRY(admin.all_pages(path))) all.emplace_back(one.at("attributes"))["id"] = one.at("id");
  return all;
}

std::string category_of(const Admin& admin) { return admin.invocation.has("--env") ? "env" : "terraform"; }

// Empty if there is none.
Result<std::string> id_of_variable(const Admin& admin, const std::string& path) {
  for (const Message& one : TRY(variables_at(admin, path))) {
    if (one.at("key") == admin.text("KEY") && one.at("category") == category_of(admin))
      return percent_encode(one.value("id", ""));
  }
  return "";
}

Result<int> list_variables(const Admin& admin) {
  return admin.list(TRY(variables_at(admin, TRY(path_by_id(admin)) + "/vars")),
                    {"key", "category", "sensitive", "hcl", "value"});
}

Result<int> set_variable(const Admin& admin) {
  const Invocation& invocation = admin.invocation;
  std::string value =
      invocation.has("VALUE") ? admin.text("VALUE") : TRY(read_all(STDIN_FILENO, "standard input", 1 << 20));
  if (!invocation.has("VALUE") && lines(value).size() == 1) value = std::string(lines(value).front());
  if (json::as_stored(value) != value)
    return fail(Code::kInvalid, "the value is not UTF-8 text", "Encode it, with base64 for one.");
  Message attributes = {
      {"key", admin.text("KEY")}, {"value", value}, {"category", category_of(admin)}, {"hcl", invocation.has("--hcl")}};
  if (invocation.has("--sensitive")) attributes["sensitive"] = true;

  const std::string path = TRY(path_by_id(admin)) + "/vars";
  const std::string id = TRY(id_of_variable(admin, path));
  TRY(admin.server.call(id.empty() ? "POST" : "PATCH", id.empty() ? path : path + '/' + id,
                        {{"data", {{"attributes", attributes}}}}));
  return admin.report(std::format("set {}", admin.text("KEY")));
}

Result<int> remove_variable(const Admin& admin) {
  const std::string path = TRY(path_by_id(admin)) + "/vars";
  const std::string id = TRY(id_of_variable(admin, path));
  if (id.empty()) {
    return fail(Code::kNotFound, std::format("there is no {} variable {}", category_of(admin), admin.text("KEY")),
                "For an environment variable, give --env.");
  }
  TRY(admin.server.call("DELETE", path + '/' + id));
  return admin.report(std::format("removed {}", admin.text("KEY")));
}

}  // namespace

std::vector<Command> workspace_commands() {
  const Parameter workspace = operand("WORKSPACE", "its name");
  const Parameter key = operand("KEY", "the variable's name");
  const Parameter env = {"--env", "an environment variable, not a Terraform one"};
  const std::vector<Parameter> settings = {
      workspace,
      {"--pool", "run on this pool's agents", "POOL"},
      {"--local", "run on the client"},
      {"--engine", "terraform or tofu (default: the client's)", "NAME"},
      {"--version", "the engine's exact version, or latest", "VERSION"},
      {"--working-directory", "the folder of the uploaded tree to run in", "DIR"},
      {"--approval-above", "none, patch or minor: a higher verdict needs an admin; or off", "VERDICT"},
      {"--drift-interval", "how often to check for drift, as in 24h; or off", "TIME"},
      {"--job-timeout", "how long a plan or an apply may run, as in 2h; or off", "TIME"},
      {"--allow-destroy", "whether a remote run may be a destroy (default: yes)", "yes|no"},
      {"--allow-speculative", "whether there may be remote plans that cannot be applied (default: yes)", "yes|no"}};
  std::vector<Parameter> settings_and_tags = settings;
  settings_and_tags.push_back({"--tag", "a tag", "TAG", Count::kAny});
  return {
      admin_command<list>("workspace list", "List workspaces and their locks", {json_switch()}),
      admin_command<create>("workspace create", "Create a workspace", settings_and_tags),
      admin_command<show>("workspace show", "Show its settings, its lock and its drift", {workspace, json_switch()}),
      admin_command<configure>("workspace set", "Change where and how it runs", settings),
      admin_command<remove>("workspace delete", "Delete a workspace",
                            {workspace, {"--force", "even if it manages resources"}}),
      admin_command<unlock>("workspace unlock", "Break a workspace's lock", {workspace}),
      admin_command<history>("workspace history", "List the versions of its state", {workspace, json_switch()}),
      admin_command<export_state>("workspace export", "Print its state, secrets included",
                                  {workspace,
                                   {"--version", "default: the current one", "N"},
                                   {"--set-aside", "instead, a state that is set aside", "ID"}}),
      admin_command<list_set_aside>("workspace set-aside", "List the states that the server refused and kept",
                                    {workspace, json_switch()}),
      admin_command<recover_set_aside>("workspace recover", "Make a state that is set aside the current one",
                                       {workspace,
                                        operand("ID", "as `workspace set-aside` lists it"),
                                        {"--force", "even if the current version may be newer"},
                                        {"--discard", "delete it instead"}}),
      admin_command<roll_back>("workspace rollback", "Append a copy of an earlier version",
                               {workspace, operand("N", "the version")}),
      admin_command<prune>("workspace prune", "Remove old versions",
                           {workspace,
                            {"--keep", "keep the newest N versions", "N"},
                            {"--older-than", "keep versions younger than this, as in 90d", "AGE"},
                            orphans_switch()}),
      admin_command<list_variables>("variable list", "List a workspace's variables", {workspace, json_switch()}),
      admin_command<set_variable>("variable set", "Set a variable",
                                  {workspace,
                                   key,
                                   {"VALUE", "default: standard input"},
                                   env,
                                   {"--sensitive", "never show the value again"},
                                   {"--hcl", "the value is an expression"}}),
      admin_command<remove_variable>("variable remove", "Remove a variable", {workspace, key, env}),
  };
}

}  // namespace tfkeep::cli
