// The commands that run a server, and that back up and restore its store.
#include "server/server.h"

#include <sys/file.h>

#include <format>

#include "base/text.h"
#include "cli/command.h"
#include "net/address.h"
#include "os/platform.h"
#include "protocol/api/client.h"
#include "server/backup/backup.h"
#include "server/backup/restore.h"
#include "store/local/local.h"
#include "store/location.h"

namespace tfkeep::cli {
namespace {

Result<Path> data_folder(const Invocation& invocation) {
  if (invocation.has("--data")) return resolve(invocation.working_directory, *invocation.value("--data"));
  return TRY(invocation.host.environment.data_home()) / "server";
}

Result<store::Store> servers_store(const Invocation& invocation, const wrapper::Settings& settings) {
  const wrapper::Host& host = invocation.host;
  if (settings.store) return store::open_store(*settings.store, settings.blobs, host.environment, host.transport());
  return store::local_store(TRY(data_folder(invocation)) / "store", store::Journal::kWriteAhead);
}

Result<> read_listening(const Invocation& invocation, server::Options& options) {
  const auto [host, port] = net::host_and_port(invocation.value("--listen").value_or("127.0.0.1:8443"));
  if (parse_unsigned(port).value_or(UINT64_MAX) > UINT16_MAX) {
    return fail(Code::kInvalid, "--listen needs an address and a port",
                "Write 127.0.0.1:8443, or :8443 for every address.");
  }
  options.address = host == "localhost" ? "127.0.0.1" : host;
  if (host.empty()) options.address = "0.0.0.0";
  options.port = static_cast<std::uint16_t>(*parse_unsigned(port));
  options.hosts = invocation.values("--hostname");
  options.router.trusts_proxy = invocation.has("--behind-proxy");
  options.router.has_tls = !invocation.has("--no-tls") && !invocation.has("--allow-plain-http");
  if (const auto url = invocation.value("--url")) options.router.url = TRY(api::canonical_address(*url, true));

  if (invocation.has("--tls-cert") != invocation.has("--tls-key") ||
      (invocation.has("--tls-cert") && !options.router.has_tls)) {
    return fail(Code::kInvalid, "--tls-cert and --tls-key go together, and only with TLS");
  }
  if (invocation.has("--tls-cert"))
    options.certificate = {*invocation.file("--tls-cert"), *invocation.file("--tls-key")};
  if (options.router.has_tls || net::is_loopback(options.address) || invocation.has("--allow-plain-http")) return {};
  return fail(Code::kInvalid,
              std::format("without TLS, tokens and states would cross the network to {} in the clear", options.address),
              "Listen on 127.0.0.1. If only a proxy that ends TLS can reach the port, add --allow-plain-http.");
}

Result<std::optional<server::Provider>> read_provider(const Invocation& invocation) {
  if (invocation.has("--oidc-issuer") != invocation.has("--oidc-client-id")) {
    return fail(Code::kInvalid, "--oidc-issuer and --oidc-client-id go together");
  }
  if (!invocation.has("--oidc-issuer")) return std::nullopt;
  server::Provider provider{
      .issuer = *invocation.value("--oidc-issuer"),
      .client_id = *invocation.value("--oidc-client-id"),
      .client_secret = Secret(invocation.host.environment.get("TFKEEP_OIDC_CLIENT_SECRET").value_or(""))};
  if (!provider.issuer.starts_with("https://") && !net::is_loopback(net::host_and_port(provider.issuer).host)) {
    return fail(Code::kInvalid, "--oidc-issuer must be an https:// URL");
  }
  provider.scopes = invocation.value("--oidc-scopes").value_or(provider.scopes);
  provider.name_claim = invocation.value("--oidc-name-claim").value_or(provider.name_claim);
  provider.groups_claim = invocation.value("--oidc-groups-claim").value_or(provider.groups_claim);
  provider.lifetime = TRY(invocation.duration("--oidc-lifetime")).value_or(provider.lifetime);
  return provider;
}

Result<aws::StsEndpoint> read_sts(const Invocation& invocation) {
  if (!invocation.has("--sts-region") && !invocation.has("--sts-endpoint")) return {};
  const std::string region = invocation.value("--sts-region").value_or("");
  if (!net::is_made_of(region, "-")) return fail(Code::kInvalid, "--sts-region needs an AWS region, such as eu-west-1");
  const std::string regional = std::format("sts.{}.amazonaws.com{}", region, region.starts_with("cn-") ? ".cn" : "");
  const Result<std::string> url = api::canonical_address(invocation.value("--sts-endpoint").value_or(regional));
  if (!url) return fail("--sts-endpoint", url.error());
  return aws::StsEndpoint{*url, region};
}

Environment without_keys(Environment environment) {
  for (const char* prefix :
       {"TFKEEP_AGE_", "TFKEEP_PASSPHRASE", "TFKEEP_NEW_PASSPHRASE", "TFKEEP_OIDC_", "VAULT_", "CONSUL_", "ETCDCTL_"})
    environment.unset_prefix(prefix);
  return environment;
}

Result<int> serve(const Invocation& invocation) {
  TRY(os::check_runs_daemons("server"));
  StopSignals stop;
  const wrapper::Host& host = invocation.host;
  const wrapper::Settings settings = TRY(wrapper::load_settings(invocation.working_directory, host.environment));
  server::Options options{.data = TRY(data_folder(invocation))};
  TRY(read_listening(invocation, options));
  if (invocation.has("--agent")) options.agent_environment = without_keys(host.environment);
  Duration& agent_timeout = options.services.agent_timeout;
  agent_timeout =
      std::max<Duration>(TRY(invocation.duration("--agent-timeout")).value_or(agent_timeout), std::chrono::seconds(1));
  options.is_restored = invocation.has("--restored");
  options.stop_delay = TRY(invocation.duration("--stop-delay")).value_or(Duration());
  options.services.view = settings.view.value_or(options.services.view);
  options.services.sts = TRY(read_sts(invocation));
  options.services.provider = TRY(read_provider(invocation));
  for (const std::string& range : comma_separated(join(invocation.values("--webhook-allow"), ","))) {
    const Result<net::IpRange> parsed = net::IpRange::parse(range);
    if (!parsed) return fail("--webhook-allow", parsed.error());
    options.services.webhook_ranges.push_back(*parsed);
  }
  if (const std::optional<std::uint64_t> mebibytes = TRY(invocation.number("--max-in-flight"))) {
    options.services.bytes_in_flight = std::clamp<std::uint64_t>(*mebibytes, 1, 1 << 20) << 20;
  }
  const json::Log log = TRY(invocation.log());

  json::LogConsole console(log, *host.console);
  keys::Keychain keychain(host.environment, console, host.transport());
  const state::Context context{
      .store = TRY(servers_store(invocation, settings)), .keychain = &keychain, .clock = host.clock};
  const auto key_specs = [&] {
    return settings.keys.empty() ? keychain.default_specs(/*may_create_key=*/!context.store.is_remote) : settings.keys;
  };
  TRY(server::run(options, context, key_specs, host.transport(), log, stop));
  return 0;
}

Result<store::Store> backup_store(const Invocation& invocation) {
  const std::string place = *invocation.value("PLACE");
  const std::string url = place.contains("://") ? place : "file://" + place;
  return store::open_store(TRY(store::canonical_location(url, invocation.working_directory)), std::nullopt,
                           invocation.host.environment, invocation.host.transport());
}

Result<store::Store> servers_store(const Invocation& invocation) {
  return servers_store(invocation,
                       TRY(wrapper::load_settings(invocation.working_directory, invocation.host.environment)));
}

Result<int> back_up(const Invocation& invocation) {
  const store::Store to = TRY(backup_store(invocation));
  // A later backup takes over from an earlier one. In a folder it can tell that the earlier one is alive, and waits.
  const Fd turn = !to.is_remote && path_exists(to.location) ? TRY(lock_path(to.location, LOCK_EX)) : Fd();
  const std::size_t states = TRY(server::back_up(TRY(servers_store(invocation)), to, invocation.host.clock->now()));
  invocation.console().notice(std::format("backed up {} to {}", counted(states, "state"), to.location),
                              "The backup does not hold the key. Keep that too, somewhere else.");
  return 0;
}

Result<int> restore_server(const Invocation& invocation) {
  const wrapper::Host& host = invocation.host;
  Console& console = invocation.console();
  keys::Keychain keychain(host.environment, console, host.transport());
  const state::Context to{.store = TRY(servers_store(invocation)), .keychain = &keychain, .clock = host.clock};
  const server::Restored restored = TRY(server::restore(TRY(backup_store(invocation)), to, invocation.has("--force")));
  for (const std::string& damage : restored.damage) console.warning(damage);
  if (restored.not_opened) {
    console.warning("the versions were not opened to check them: " + restored.not_opened->message);
  }
  console.notice(
      std::format("restored {} to {}, as of {}", counted(restored.states, "state"), to.store.location, restored.time),
      "Tokens and grants are as they were then: revoke again what was revoked since.\n"
      "Runs that were under way then will be ended, not applied.");
  return 0;
}

}  // namespace

std::vector<Command> serving_commands() {
  const Parameter data = {"--data", "the server's folder (default: $XDG_DATA_HOME/tfkeep/server)", "DIR"};
  const Parameter place = {"PLACE", "a folder, or a store's address", "", Count::kRequired};
  return {
      {"server",
       "Serve shared state to the stock CLI",
       {{"--listen", "default: 127.0.0.1:8443", "HOST:PORT"},
        data,
        {"--url", "where clients reach the server, if not by the name that they send", "URL"},
        {"--hostname", "another name for the server's own certificate", "NAME", Count::kAny},
        {"--tls-cert", "your certificate chain; read again when it changes", "FILE"},
        {"--tls-key", "its key", "FILE"},
        {"--no-tls", "serve plain HTTP, on loopback only"},
        {"--allow-plain-http", "serve plain HTTP on any address"},
        {"--behind-proxy", "believe X-Forwarded-For and X-Forwarded-Proto"},
        {"--oidc-issuer", "where people sign in; the secret is in TFKEEP_OIDC_CLIENT_SECRET", "URL"},
        {"--oidc-client-id", "the server's id there", "ID"},
        {"--oidc-scopes", "default: openid email profile", "TEXT"},
        {"--oidc-name-claim", "default: email", "CLAIM"},
        {"--oidc-groups-claim", "default: groups", "CLAIM"},
        {"--oidc-lifetime", "of a person's token (default: 7d)", "TIME"},
        {"--sts-region", "let hosts join by their IAM roles, and ask STS there", "REGION"},
        {"--sts-endpoint", "in place of that region's", "URL"},
        {"--webhook-allow", "private addresses that webhooks may reach, as in 10.1.0.0/16", "CIDR", Count::kAny},
        {"--agent", "also run an agent here, for a first try; its jobs can read the server's key"},
        {"--agent-timeout", "after which a silent agent's job is given up on (default: 2m)", "TIME"},
        {"--max-in-flight", "states being written at once, and as much being read (default: 128)", "MiB"},
        {"--restored", "the store was restored by other means than `server restore`; end the runs in it"},
        {"--stop-delay", "after SIGTERM, go on serving this long while not ready", "TIME"},
        log_level_option()},
       serve},
      {"server backup", "Copy a server's store while it runs", {place, data}, back_up},
      {"server restore",
       "Fill an empty store from a backup",
       {place, data, {"--force", "restore what is sound, even if the backup is damaged"}},
       restore_server},
  };
}

}  // namespace tfkeep::cli
