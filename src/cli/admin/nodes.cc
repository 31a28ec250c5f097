// The `admin` commands for roles and their nodes.
#include "protocol/api/nodes.h"

#include <unistd.h>

#include "base/text.h"
#include "cli/admin/admin.h"
#include "cli/output.h"

namespace tfkeep::cli {
namespace {

using json::Message;

std::string role_path(const Admin& admin, std::string_view rest = {}) {
  return admin.ours(std::format("roles/{}{}", percent_encode(admin.text("ROLE")), rest));
}

std::string node_path(const Admin& admin, std::string_view rest = {}) {
  return admin.ours(std::format("nodes/{}{}", percent_encode(admin.text("NODE")), rest));
}

std::int64_t seconds_in(Duration length) { return std::chrono::ceil<std::chrono::seconds>(length).count(); }

Result<Message> configure_role(const Admin& admin) {
  const Invocation& given = admin.invocation;
  Message settings = Message::object();
  for (const auto& [option, member] : {std::pair("--iam-role", "iam_roles"), {"--output", "outputs"}}) {
    std::vector<std::string> values = given.values(option);
    std::erase(values, "none");
    if (given.has(option)) settings[member] = values;
  }
  for (const auto& [option, member] : {std::pair("--percent", "percent"), {"--max-failures", "max_failures"}}) {
    if (const std::optional<std::uint64_t> number = TRY(given.number(option))) settings[member] = *number;
  }
  if (const std::optional<Duration> expiry = TRY(given.duration("--expiry")))
    settings["expiry_seconds"] = seconds_in(*expiry);
  return admin.server.call("PUT", role_path(admin), settings);
}

Result<int> set_role(const Admin& admin) {
  TRY(configure_role(admin));
  return admin.report("saved role " + admin.text("ROLE"));
}

Result<int> report_rollout(const Admin& admin, const Message& role) {
  return admin.report(
      std::format("the nodes of {} are to have version {}", admin.text("ROLE"), role.value("version", 0)),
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

Result<int> push(const Admin& admin) {
  const Path folder = resolve(admin.invocation.working_directory, admin.text("DIR"));
  const std::string entry = admin.invocation.value("--entry").value_or("run");
  const Duration timeout = TRY(admin.invocation.duration("--timeout")).value_or(std::chrono::minutes(10));
  TRY(check_entry_point(folder / entry));
  const std::string archive = TRY(pack(folder, [](const Path& path) { return path.filename() == ".git"; }));
  if (archive.size() > api::kMaxBundle) {
    return fail(Code::kInvalid, "the bundle is larger than the limit of 16 MiB, packed",
                "Let its entry point fetch large files.");
  }
  TRY(configure_role(admin));
  const std::string query = net::to_text({{"entry", entry}, {"timeout", std::to_string(seconds_in(timeout))}});
  return report_rollout(
      admin, json::parse_message(TRY(admin.server.send("POST", role_path(admin, "/bundles?" + query), archive))));
}

Result<int> roll_back_role(const Admin& admin) {
  Message request = Message::object();
  if (const std::optional<std::uint64_t> version = TRY(admin.invocation.number("VERSION")))
    request["version"] = *version;
  return report_rollout(admin, TRY(admin.server.call("POST", role_path(admin, "/rollback"), request)));
}

Result<int> resume(const Admin& admin) {
  return report_rollout(admin, TRY(admin.server.call("POST", role_path(admin, "/resume"))));
}

Result<int> list_roles(const Admin& admin) {
  return admin.list(TRY(admin.server.call("GET", admin.ours("roles"))),
                    {"name", "version", "stable", "rollout", "updating", "failed", "iam_roles", "outputs"});
}

Result<int> list_versions(const Admin& admin) {
  return admin.list(TRY(admin.server.call("GET", role_path(admin))).at("versions"),
                    {"version", "created", "creator", "entry", "size"});
}

Result<int> delete_role(const Admin& admin) {
  TRY(admin.server.call("DELETE", role_path(admin)));
  return admin.report("deleted role " + admin.text("ROLE"), "Its hosts keep what they have.");
}

Result<int> join_token(const Admin& admin) {
  Message request = Message::object();
  TRY(admin.add_lifetime(request));
  const Message issued = TRY(admin.server.call("POST", role_path(admin, "/tokens"), request));
  return print(issued.value("token", "") + '\n');
}

Result<int> list_nodes(const Admin& admin) {
  return admin.list(TRY(admin.server.call("GET", admin.ours("nodes"))),
                    {"id", "name", "role", "status", "version", "seen", "result"});
}

Result<int> show_node_log(const Admin& admin) {
  const std::string log = TRY(admin.server.call("GET", node_path(admin, "/log"))).value("log", "");
  std::vector<std::string> shown;
  for (const std::string_view line : split(log, '\n')) shown.push_back(printable(line));
  return print(join(shown, "\n"));
}

Result<int> revoke(const Admin& admin) {
  TRY(admin.server.call("POST", node_path(admin, "/revoke")));
  return admin.report("revoked node " + admin.text("NODE"),
                      "It keeps the bundle and the outputs that it has. Change those secrets.");
}

Result<int> forget(const Admin& admin) {
  TRY(admin.server.call("DELETE", node_path(admin)));
  return admin.report("forgot node " + admin.text("NODE"));
}

}  // namespace

std::vector<Command> role_commands() {
  const Parameter role = operand("ROLE", "its name");
  const Parameter node = operand("NODE", "its name or id");
  const auto with_settings = [](std::vector<Parameter> parameters) {
    parameters.insert(
        parameters.end(),
        {{"--iam-role", "whose hosts may join; replaces the list, which `none` empties", "ARN", Count::kAny},
         {"--output", "one that its hosts receive; the same", "WORKSPACE:NAME", Count::kAny},
         {"--percent", "of its nodes that change at a time (default: 25)", "N"},
         {"--max-failures", "at which a rollout halts (default: 1)", "N"},
         {"--expiry", "of a node's certificate, and so of a silent node (default: 24h)", "TIME"}});
    return parameters;
  };
  return {
      admin_command<push>("role push", "Publish a new version of a role's bundle",
                          with_settings({role,
                                         operand("DIR", "the bundle's files"),
                                         {"--entry", "the one that is run (default: run)", "PATH"},
                                         {"--timeout", "for that (default: 10m)", "TIME"}})),
      admin_command<set_role>("role set", "Create or change a role", with_settings({role})),
      admin_command<list_roles>("role list", "List the roles and their rollouts", {json_switch()}),
      admin_command<list_versions>("role versions", "List a role's bundles", {role, json_switch()}),
      admin_command<roll_back_role>("role rollback", "Go back to an earlier bundle",
                                    {role, {"VERSION", "default: the last that reached every node"}}),
      admin_command<resume>("role resume", "Go on with a halted rollout", {role}),
      admin_command<delete_role>("role delete", "Delete a role and its bundles", {role}),
      admin_command<join_token>("role token", "Print a token with which one host can join",
                                {role, {"--lifetime", "default: 1h", "TIME"}}),
      admin_command<list_nodes>("node list", "List the nodes", {json_switch()}),
      admin_command<show_node_log>("node log", "Print what a node's last attempt wrote", {node}),
      admin_command<revoke>("node revoke", "Shut a node out", {node}),
      admin_command<forget>("node forget", "Drop a node's record, and with it any revocation", {node}),
  };
}

}  // namespace tfkeep::cli
