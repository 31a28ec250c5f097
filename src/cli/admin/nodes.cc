// The `admin` commands for roles and their nodes.
#include "protocol/api/nodes.h"

#include <unistd.h>

#include "base/text.h"
#include "cli/admin/admin.h"
#include "cli/output.h"

namespace tfkeep::cli {
namespace {

struct OfRole : Admin {
  std::string role = required({"ROLE", "its name"});
};

std::string role_path(const OfRole& admin, std::string_view rest = {}) {
  return admin.ours(std::format("roles/{}{}", percent_encode(admin.role), rest));
}

struct OfNode : Admin {
  std::string node = required({"NODE", "its name or id"});
};

std::string node_path(const OfNode& admin, std::string_view rest = {}) {
  return admin.ours(std::format("nodes/{}{}", percent_encode(admin.node), rest));
}

std::int64_t seconds_in(Duration length) { return std::chrono::ceil<std::chrono::seconds>(length).count(); }

struct SetRole : OfRole {
  std::vector<std::string> iam_role =
      texts({"--iam-role", "an IAM role whose hosts may join; replaces the list, which `none` empties", "ARN"});
  std::vector<std::string> output = texts(
      {"--output", "an output that its hosts receive; replaces the list, which `none` empties", "WORKSPACE:NAME"});
  std::optional<std::uint64_t> percent =
      number({"--percent", "the share of its nodes that change at a time (default: 25)", "N"});
  std::optional<std::uint64_t> max_failures =
      number({"--max-failures", "the number of failures at which a rollout halts (default: 1)", "N"});
  std::optional<Duration> expiry = duration(
      {"--expiry", "how long a node's certificate lasts, and a silent node stays listed (default: 24h)", "TIME"});
};

Result<Message> configure_role(const SetRole& admin) {
  Message settings = Message::object();
  for (auto [member, values] : {std::pair("iam_roles", admin.iam_role), {"outputs", admin.output}}) {
    if (std::erase(values, "none") > 0 || !values.empty()) settings[member] = values;
  }
  if (admin.percent) settings["percent"] = *admin.percent;
  if (admin.max_failures) settings["max_failures"] = *admin.max_failures;
  if (admin.expiry) settings["expiry_seconds"] = seconds_in(*admin.expiry);
  return admin.call("PUT", role_path(admin), settings);
}

Result<int> set_role(const SetRole& admin) {
  TRY(configure_role(admin));
  return admin.report("saved role " + admin.role);
}

Result<int> report_rollout(const OfRole& admin, const Message& role) {
  return admin.report(
      std::format("version {} is now rolling out to the nodes of {}", role.value("version", 0), admin.role),
      "Follow them: tfkeep admin role list, tfkeep admin node list");
}

Result<> check_entry_point(const Path& file) {
  if (!is_file(file))
    return fail(Code::kInvalid, "there is no entry point " + file.string(), "Add it, or name another with --entry.");
  if (::access(file.c_str(), X_OK) != 0) {
    return fail(Code::kInvalid, file.string() + " is not executable", "Run: chmod +x " + shell_quote(file.string()));
  }
  const std::string text = TRY(read_file(file));
  const std::string_view first_line = std::string_view(text).substr(0, text.find('\n'));
  if (text.starts_with("\x7F"
                       "ELF") ||
      (first_line.starts_with("#!") && !first_line.ends_with('\r')))
    return {};
  return fail(Code::kInvalid, file.string() + " could not be run on a host",
              "Start it with a #! line, and save it with LF line ends and no byte-order mark.");
}

struct Push : SetRole {
  std::string dir = required({"DIR", "the bundle's files"});
  std::optional<std::string> entry = text({"--entry", "the file that hosts run (default: run)", "PATH"});
  std::optional<Duration> timeout = duration({"--timeout", "how long that file may run (default: 10m)", "TIME"});
};

Result<int> push(const Push& admin) {
  const Path folder = resolve(admin.working_directory, admin.dir);
  const std::string entry = admin.entry.value_or("run");
  const Duration timeout = admin.timeout.value_or(std::chrono::minutes(10));
  TRY(check_entry_point(folder / entry));
  const std::string archive = TRY(pack(folder, [](const Path& path) { return path.filename() == ".git"; }));
  if (archive.size() > api::kMaxBundle) {
    return fail(Code::kInvalid, "the bundle is larger than the limit of 16 MiB, packed",
                "Let its entry point fetch large files.");
  }
  TRY(configure_role(admin));
  const std::string query = net::to_text({{"entry", entry}, {"timeout", std::to_string(seconds_in(timeout))}});
  return report_rollout(admin,
                        json::parse_message(TRY(admin.send("POST", role_path(admin, "/bundles?" + query), archive))));
}

struct RollBackRole : OfRole {
  std::optional<std::uint64_t> version = number({"VERSION", "default: the last that reached every node"});
};

Result<int> roll_back_role(const RollBackRole& admin) {
  Message request = Message::object();
  if (admin.version) request["version"] = *admin.version;
  return report_rollout(admin, TRY(admin.call("POST", role_path(admin, "/rollback"), request)));
}

Result<int> resume(const OfRole& admin) {
  return report_rollout(admin, TRY(admin.call("POST", role_path(admin, "/resume"))));
}

Result<int> list_roles(const Listing<>& admin) {
  return admin.list(TRY(admin.call("GET", admin.ours("roles"))),
                    {"name", "version", "stable", "rollout", "updating", "failed", "iam_roles", "outputs"});
}

Result<int> list_versions(const Listing<OfRole>& admin) {
  return admin.list(TRY(admin.call("GET", role_path(admin))).at("versions"),
                    {"version", "created", "creator", "entry", "size"});
}

Result<int> delete_role(const OfRole& admin) {
  TRY(admin.call("DELETE", role_path(admin)));
  return admin.report("deleted role " + admin.role, "Its hosts keep what they have.");
}

struct JoinToken : OfRole {
  std::optional<Duration> lifetime = duration({"--lifetime", "default: 1h", "TIME"});
};

Result<int> join_token(const JoinToken& admin) {
  const Message issued = TRY(admin.call("POST", role_path(admin, "/tokens"), with_lifetime(admin.lifetime)));
  return print(issued.value("token", "") + '\n');
}

Result<int> list_nodes(const Listing<>& admin) {
  return admin.list(TRY(admin.call("GET", admin.ours("nodes"))),
                    {"id", "name", "role", "status", "version", "seen", "result"});
}

Result<int> show_node_log(const OfNode& admin) {
  const std::string log = TRY(admin.call("GET", node_path(admin, "/log"))).value("log", "");
  std::vector<std::string> shown;
  for (const std::string_view line : split(log, '\n')) shown.push_back(printable(line));
  return print(join(shown, "\n"));
}

Result<int> revoke(const OfNode& admin) {
  TRY(admin.call("POST", node_path(admin, "/revoke")));
  return admin.report("revoked node " + admin.node,
                      "It keeps the bundle and the outputs that it has. Change those secrets.");
}

Result<int> forget(const OfNode& admin) {
  TRY(admin.call("DELETE", node_path(admin)));
  return admin.report("forgot node " + admin.node);
}

}  // namespace

std::vector<Command> role_commands() {
  return {
      admin_command("role push", "Publish a new version of a role's bundle", push),
      admin_command("role set", "Create or change a role", set_role),
      admin_command("role list", "List the roles and their rollouts", list_roles),
      admin_command("role versions", "List a role's bundles", list_versions),
      admin_command("role rollback", "Go back to an earlier bundle", roll_back_role),
      admin_command("role resume", "Go on with a halted rollout", resume),
      admin_command("role delete", "Delete a role and its bundles", delete_role),
      admin_command("role token", "Print a token with which one host can join", join_token),
      admin_command("node list", "List the nodes", list_nodes),
      admin_command("node log", "Print what a node's last attempt wrote", show_node_log),
      admin_command("node revoke", "Shut a node out", revoke),
      admin_command("node forget", "Drop a node's record, and with it any revocation", forget),
  };
}

}  // namespace tfkeep::cli
