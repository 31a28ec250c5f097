#include "server/nodes/roles.h"

#include <format>

#include "base/text.h"
#include "crypto/digest.h"

namespace tfkeep::server {
namespace {

constexpr std::size_t kLongestName = 64;
constexpr std::size_t kLongestList = 100;

Result<> check_range(std::string_view what, std::int64_t value, std::int64_t least, std::int64_t most) {
  if (value >= least && value <= most) return {};
  return fail(Code::kInvalid, std::format("{} must be from {} to {}", what, least, most));
}

Result<> check_output(std::string_view output) {
  const std::vector<std::string_view> parts = split(output, ':');
  if (parts.size() == 2 && !parts[1].empty()) return check_name("a workspace", parts[0], kLongestWorkspaceName);
  return fail(Code::kInvalid, std::format("\"{}\" does not name an output", output), "Write WORKSPACE:OUTPUT.");
}

Result<> apply_settings(NodeRole& role, const Message& settings) {
  role.iam_roles = settings.value("iam_roles", role.iam_roles);
  role.outputs = settings.value("outputs", role.outputs);
  const auto percent = settings.value<std::int64_t>("percent", role.pace.percent);
  const auto max_failures = settings.value<std::int64_t>("max_failures", role.pace.max_failures);
  role.expiry_seconds = settings.value("expiry_seconds", role.expiry_seconds);

  if (std::max(role.iam_roles.size(), role.outputs.size()) > kLongestList) {
    return fail(Code::kInvalid, std::format("a role names at most {} IAM roles, and as many outputs", kLongestList));
  }
  for (std::string& arn : role.iam_roles) arn = TRY(aws::canonical_role(arn));
  for (const std::string& output : role.outputs) TRY(check_output(output));
  TRY(check_range("the share of nodes, in percent,", percent, 1, 100));
  TRY(check_range("the number of failures", max_failures, 1, 1000));
  TRY(check_range("the expiry, in seconds,", role.expiry_seconds, 5, 90 * 86'400L));
  role.pace = {static_cast<int>(percent), static_cast<int>(max_failures)};
  role.outputs_read_at.clear();
  role.rollout.counted = {};
  return {};
}

Result<> check_entry(const Path& entry) {
  const bool stays_inside = !entry.empty() && entry.is_relative() && !std::ranges::contains(entry, Path(".."));
  if (stays_inside && entry.native().size() <= 255) return {};
  return fail(Code::kInvalid, "the entry point must be a path within the bundle");
}

}  // namespace

Result<Bundle> NodeRole::bundle(std::uint64_t version) const {
  const auto found = std::ranges::find(bundles, version, &Bundle::version);
  if (found != bundles.end()) return *found;
  return fail(Code::kNotFound, std::format("role {} has no version {}", name, version),
              "See: tfkeep admin role versions " + name);
}

Result<std::optional<NodeRole>> Roles::find(const std::string& name) const {
  TRY(check_name("an organization", organization_, 255));
  TRY(check_name("a role", name, kLongestName));
  return fleet_.storage.documents.get_as<NodeRole>(key_of(name));
}

Result<NodeRole> Roles::get(const std::string& name) const {
  if (std::optional<NodeRole> role = TRY(find(name))) return *std::move(role);
  return fail(Code::kNotFound, std::format("there is no role {}", name), "See: tfkeep admin role list");
}

Result<std::vector<NodeRole>> Roles::list() const { return fleet_.storage.documents.list_as<NodeRole>(key_of("")); }

Result<NodeRole> Roles::change(const std::string& name, const std::function<Result<>(NodeRole&)>& edit) const {
  TRY(check_name("a role", name, kLongestName));
  return TRY(fleet_.storage.documents.update_as<NodeRole>(key_of(name),
                                                          [&](std::optional<NodeRole>& role) -> Result<> {
                                                            if (role) return edit(*role);
                                                            return fail(Code::kNotFound,
                                                                        std::format("there is no role {}", name),
                                                                        "See: tfkeep admin role list");
                                                          }))
      .value();
}

NodeRole Roles::audited(const Caller& caller, std::string action, NodeRole role) const {
  fleet_.audit.record(caller, {std::move(action),
                               organization_,
                               "",
                               {{"role", role.name},
                                {"version", role.rollout.target},
                                {"iam_roles", role.iam_roles},
                                {"outputs", role.outputs}}});
  return role;
}

Result<NodeRole> Roles::configure(const Caller& caller, const std::string& name, const Message& settings) const {
  TRY(check_name("a role", name, kLongestName));
  const NodeRole blank{.organization = organization_, .name = name, .id = "role-" + crypto::random_hex(8)};
  NodeRole role = TRY(fleet_.storage.documents.update_as<NodeRole>(key_of(name), [&](std::optional<NodeRole>& stored) {
                    if (!stored) stored = blank;
                    return apply_settings(*stored, settings);
                  })).value();
  return audited(caller, "role.set", std::move(role));
}

Result<NodeRole> Roles::push(const Caller& caller, const std::string& name, Bundle bundle,
                             std::string_view archive) const {
  TRY(check_entry(bundle.entry));
  TRY(check_range("the time-out, in seconds,", bundle.timeout_seconds, 1, 86'400));
  const std::string folder = TRY(get(name)).id;
  bundle.file = crypto::random_hex(8);
  bundle.size = archive.size();
  bundle.created = fleet_.clock.now();
  bundle.creator = caller.identity.name;
  if (!TRY(fleet_.storage.artifacts.find_folder(folder))) TRY(fleet_.storage.artifacts.add_folder(folder));
  TRY(fleet_.storage.artifacts.put(folder, bundle.file, archive));

  std::string dropped;
  NodeRole role = TRY(change(name, [&](NodeRole& stored) -> Result<> {
    if (stored.id != folder) return fail(Code::kConflict, "the role was deleted meanwhile", "Push again.");
    bundle.version = stored.bundles.empty() ? 1 : stored.bundles.back().version + 1;
    stored.bundles.push_back(bundle);
    stored.rollout.begin(bundle.version);
    dropped.clear();
    if (stored.bundles.size() <= NodeRole::kBundlesKept) return {};
    const auto oldest = stored.bundles.begin() + (stored.bundles[0].version == stored.rollout.stable ? 1 : 0);
    dropped = oldest->file;
    stored.bundles.erase(oldest);
    return {};
  }));
  if (!dropped.empty())
    best_effort(fleet_.storage.artifacts.remove(folder, dropped));  // It goes with the role otherwise.
  return audited(caller, "role.push", std::move(role));
}

Result<NodeRole> Roles::roll_back(const Caller& caller, const std::string& name,
                                  std::optional<std::uint64_t> version) const {
  return audited(caller, "role.rollback", TRY(change(name, [&](NodeRole& role) -> Result<> {
                   Rollout& rollout = role.rollout;
                   const std::uint64_t earlier = rollout.last_good();
                   if (!version && earlier == 0) {
                     return fail(Code::kInvalid, "no earlier version is known to be good",
                                 "Name one of: tfkeep admin role versions " + name);
                   }
                   const std::uint64_t chosen = TRY(role.bundle(version.value_or(earlier))).version;
                   if (std::exchange(rollout.stable, chosen) != chosen) rollout.former = 0;
                   rollout.begin(rollout.stable);
                   return {};
                 })));
}

Result<NodeRole> Roles::resume(const Caller& caller, const std::string& name, std::optional<std::uint64_t> seen) const {
  return audited(caller, "role.resume", TRY(change(name, [&](NodeRole& role) -> Result<> {
                   if (seen && seen != role.rollout.target)
                     return fail(Code::kConflict, "another version is being rolled out now, so nothing was resumed");
                   role.rollout.is_halted = false;
                   role.rollout.failed.clear();
                   return {};
                 })));
}

Result<> Roles::remove(const Caller& caller, const std::string& name) const {
  const NodeRole role = TRY(get(name));
  TRY(fleet_.storage.documents.update_as<NodeRole>(key_of(name), [](std::optional<NodeRole>& stored) -> Result<> {
    stored.reset();
    return {};
  }));
  return fleet_.storage.artifacts.remove_folder(audited(caller, "role.delete", role).id);
}

}  // namespace tfkeep::server
