#include "server/nodes/outputs.h"

#include <format>

#include "base/text.h"
#include "crypto/digest.h"
#include "json/reader.h"

namespace tfkeep::server {
namespace {

std::map<std::string, std::set<std::string>> by_workspace(const NodeRole& role) {
  std::map<std::string, std::set<std::string>> names;
  for (const std::string& output : role.outputs) {
    const std::vector<std::string_view> parts = split(output, ':');
    names[std::string(parts.at(0))].emplace(parts.at(1));
  }
  return names;
}

std::unexpected<Error> fail_missing(const NodeRole& role, std::string_view what) {
  return fail(Code::kNotFound, std::format("role {} needs {}, which is not there", role.name, what),
              "Apply that workspace, or change the role's --output.");
}

Result<Workspace> workspace_of(const Fleet& fleet, const NodeRole& role, const std::string& name) {
  if (std::optional<Workspace> found = TRY(fleet.catalog.follow(role.organization, name))) return *std::move(found);
  return fail_missing(role, "workspace " + name);
}

std::string member(std::string_view name, std::string_view value) {
  return std::format("{}:{}", json::to_text(name), value);
}

Result<std::string> versions_read_by(const Fleet& fleet, const NodeRole& role) {
  std::string versions = "of";
  for (const std::string& name : by_workspace(role) | std::views::keys) {
    const Workspace workspace = TRY(workspace_of(fleet, role, name));
    const std::optional<state::Head> head = TRY(fleet.workspaces.peek(workspace));
    versions += std::format(" {}-{}", workspace.key, head ? head->version_id().mac.substr(0, 16) : "");
  }
  return versions;
}

std::string question_of(const NodeRole& role, const std::string& versions) {
  return crypto::sha256_hex(versions + json::to_text(role.outputs)).substr(0, 32);
}

}  // namespace

Result<std::string> missing_output_of(const Fleet& fleet, const NodeRole& role) {
  const Result<std::string> versions = versions_read_by(fleet, role);
  if (failed_with(versions, Code::kNotFound)) return versions.error().message;
  return question_of(role, TRY(versions)) == role.outputs_missing_at ? role.outputs_missing : "";
}

Result<std::string> read_outputs(const Fleet& fleet, const Caller& caller, const NodeRole& role) {
  std::vector<std::string> workspaces;
  for (const auto& [workspace, names] : by_workspace(role)) {
    auto source = TRY(workspace_of(fleet, role, workspace));
    const WorkspaceAccess access{caller, std::move(source), Role::kOutputs};
    GuardedState state = TRY(fleet.workspaces.state_in_use(access));
    const std::optional<state::Version> current = TRY(state.head()).current;
    if (!current) return fail_missing(role, "a state in " + workspace);
    const GuardedState::Contents contents = TRY(state.read(*current));
    const json::Document document = TRY(json::Document::parse(contents.bytes));
    std::vector<std::string> values;
    for (const std::string& name : names) {
      const std::optional<json::Value> value = document.root().find("outputs").value().find(name).and_then(
          [](json::Value output) { return output.find("value"); });
      if (!value) return fail_missing(role, std::format("{}:{}", workspace, name));
      values.push_back(member(name, value->raw()));
    }
    workspaces.push_back(member(workspace, '{' + join(values, ",") + '}'));
  }
  return '{' + join(workspaces, ",") + "}\n";
}

Result<NodeRole> refresh_outputs(const Fleet& fleet, NodeRole role) {
  const std::string versions = TRY(versions_read_by(fleet, role));
  if (versions == role.outputs_read_at) return role;

  // Every read is audited, and waiting nodes ask again and again. So a miss is remembered too.
  const std::string asked = question_of(role, versions);
  if (asked == role.outputs_missing_at) return fail(Code::kNotFound, role.outputs_missing);
  const Result<std::string> read = read_outputs(fleet, the_server_itself(), role);
  if (failed_with(read, Code::kNotFound) || failed_with(read, Code::kInvalid)) {
    TRY(Roles(fleet, role.organization).change(role.name, [&](NodeRole& stored) -> Result<> {
      stored.outputs_missing_at = asked;
      stored.outputs_missing = read.error().message;
      return {};
    }));
    return fail(Code::kNotFound, read.error().message);
  }
  const std::string outputs = TRY(read);
  const std::string digest =
      fleet.storage.root.keyring().mac("node outputs", std::vector{role.id, outputs}).substr(0, 32);
  return Roles(fleet, role.organization).change(role.name, [&](NodeRole& stored) -> Result<> {
    if (stored.outputs != role.outputs || stored.outputs_read_at != role.outputs_read_at) return {};  // Ours is stale.
    stored.outputs_read_at = versions;
    stored.rollout.change_outputs(digest);
    return {};
  });
}

}  // namespace tfkeep::server
