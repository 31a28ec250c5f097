#include "cluster/settings.h"

#include <arpa/inet.h>

#include <format>

#include "keys/keychain.h"
#include "net/address.h"
#include "store/location.h"

namespace tfkeep::cluster {
namespace {

using Value = SettingValue;
using Setter = std::function<Result<>(const Value&)>;

// Stores what `parse` makes of a value.
template <typename Field, typename Parse>
Setter into(Field& field, Parse parse) {
  return [&field, parse](const Value& value) -> Result<> {
    field = static_cast<Field>(TRY(parse(value)));
    return {};
  };
}

auto number(std::uint64_t least, std::uint64_t most) {
  return [=](const Value& value) { return value.number(least, most); };
}

auto duration(std::chrono::seconds least) {
  return [=](const Value& value) -> Result<Duration> {
    const Duration length = TRY(parse_duration(value.text));
    if (length >= least && length <= std::chrono::years(10)) return length;
    return fail(Code::kInvalid, std::format("must be between {} and ten years", least));
  };
}

Result<std::string> ipv4_address(const std::string& text) {
  if (in_addr parsed{}; ::inet_pton(AF_INET, text.c_str(), &parsed) == 1) return text;
  return fail(Code::kInvalid, std::format("\"{}\" is not an IPv4 address", text),
              "Write it as 10.0.1.5, with no port.");
}

Result<std::string> location(const Value& value) { return store::canonical_location(value.text, value.base); }
Result<std::string> address(const Value& value) { return ipv4_address(value.text); }
Result<Path> folder_of(const Value& value) { return resolve(value.base, value.text); }

Result<std::string> program(const Value& value) {
  return value.text.contains('/') ? (value.base / value.text).string() : value.text;
}

Result<std::string> group(const Value& value) {
  if (value.text.find_first_of("*?\\") == std::string::npos) return value.text;
  return fail(Code::kInvalid, "EC2 would take *, ? and \\ for a pattern", "Give the group another name.");
}

Result<std::uint64_t> size(const Value& value) {
  const std::uint64_t voters = TRY(value.number(1, 9));
  if (voters % 2 == 1) return voters;
  return fail(Code::kInvalid, "must be odd", "An even size survives no more failures than the one below it.");
}

Result<Hosts> peers(const Value& value) {
  Hosts hosts;
  for (const std::string& item : value.items) hosts.insert(TRY(ipv4_address(item)));
  return hosts;
}

Result<std::vector<std::string>> key_specs(const Value& value) {
  std::vector<std::string> specs = value.items;
  for (std::string& spec : specs) spec = TRY(keys::canonical_spec(spec));
  return specs;
}

Result<std::vector<std::string>> hostnames(const Value& value) {
  for (const std::string& name : value.items) {
    if (!net::is_made_of(name, "-.*")) return fail(Code::kInvalid, std::format("\"{}\" is not a host name", name));
  }
  return value.items;
}

Result<std::vector<std::string>> flags(const Value& value) {
  for (const std::string& flag : value.items) {
    if (!flag.starts_with("--")) return fail(Code::kInvalid, "each entry is one flag", "Write \"--name=value\".");
  }
  return value.items;
}

Result<std::map<std::string, std::string>> clients(const Value& value) {
  std::map<std::string, std::string> keys;
  for (const std::string& item : value.items) {
    const std::string name = item.substr(0, item.find('='));
    TRY(check_client_name(name));
    keys[name] = TRY(keys::canonical_spec(item.substr(std::min(name.size() + 1, item.size()))));
  }
  return keys;
}

Result<> check_whole(const Settings& settings) {
  const auto invalid = [](std::string message, std::string_view change) {
    return fail(Code::kInvalid, std::move(message), std::format("In cluster.toml, {}.", change));
  };
  if (settings.store.empty())
    return invalid("the cluster has no `store`", "name one that all hosts can reach, such as s3://BUCKET/PREFIX");
  if (settings.keys.empty())
    return invalid("the cluster has no `keys`", "list at least one, such as awskms://alias/NAME or age1…");
  if (settings.group.empty() == settings.peers.empty())
    return invalid("the cluster needs either `group` or `peers`",
                   "name an autoscaling group or list the hosts' addresses, but not both");
  if (settings.group.empty() && settings.peers.size() < settings.policy.size) {
    return invalid(std::format("`size` is {}, which is more than there are `peers`", settings.policy.size),
                   "list more peers, or lower `size`");
  }
  if (settings.client_port == settings.peer_port)
    return invalid("`client_port` and `peer_port` are the same", "change one of them");
  if (!settings.clients.empty() && !settings.publish)
    return invalid("`clients` need `publish`", "set `publish` to the store that clients fetch their certificates from");
  return {};
}

}  // namespace

std::string Settings::client_url(const std::string& host) const {
  return std::format("https://{}:{}", host, client_port);
}
std::string Settings::peer_url(const std::string& host) const { return std::format("https://{}:{}", host, peer_port); }

Result<Settings> load_settings(const std::optional<SettingsFile>& file, const Environment& environment,
                               const Path& folder) {
  using enum Setting::Shape;
  Settings settings;
  const std::vector<Setting> table = {{"store", into(settings.store, location)},
                                      {"keys", into(settings.keys, key_specs), kList},
                                      {"publish", into(settings.publish, location)},
                                      {"group", into(settings.group, group)},
                                      {"peers", into(settings.peers, peers), kList},
                                      {"address", into(settings.address, address)},
                                      {"size", into(settings.policy.size, size)},
                                      {"grace", into(settings.policy.grace, duration(1s))},
                                      {"data", into(settings.data, folder_of)},
                                      {"etcd", into(settings.etcd, program)},
                                      {"etcd_flags", into(settings.etcd_flags, flags), kList},
                                      {"client_port", into(settings.client_port, number(1, 65'535))},
                                      {"peer_port", into(settings.peer_port, number(1, 65'535))},
                                      {"hostnames", into(settings.hostnames, hostnames), kList},
                                      {"certificate_lifetime", into(settings.certificate_lifetime, duration(10s))},
                                      {"snapshot_interval", into(settings.snapshot_interval, duration(1s))},
                                      {"snapshots_kept", into(settings.snapshots_kept, number(1, 10'000))},
                                      {"defragment_mib", into(settings.defragment_mib, number(0, 1'000'000))},
                                      {"clients", into(settings.clients, clients), kTable}};
  TRY(apply_settings(table, file, environment, "TFKEEP_CLUSTER_", folder));
  TRY(check_whole(settings));
  return settings;
}

Result<> check_client_name(std::string_view name) {
  if (net::is_made_of(name, "-_.") && !name.starts_with('.') && name.size() <= 64) return {};
  return fail(Code::kInvalid, std::format("\"{}\" cannot name a client", name),
              "Use up to 64 letters, digits, dashes, underscores and dots.");
}

}  // namespace tfkeep::cluster
