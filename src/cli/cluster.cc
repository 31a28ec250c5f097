// The commands that run an etcd cluster and look after it.

#include <unistd.h>

#include <csignal>
#include <format>

#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cluster/operator.h"
#include "cluster/supervisor.h"
#include "cluster/tls/clients.h"
#include "os/platform.h"
#include "os/process.h"
#include "store/location.h"

namespace tfkeep::cli {
namespace {

using cluster::Registry;
using cluster::Status;

constexpr std::string_view kDefaultConfig = "/etc/tfkeep/cluster.toml";

struct OfCluster : Invocation {
  std::optional<Path> config = input_file({"--config", std::format("default: {}", kDefaultConfig), "FILE"});
};

Result<cluster::Settings> cluster_settings(const OfCluster& given, const std::optional<std::string>& address = {}) {
  Environment environment = given.host.environment;
  if (address) environment.set("TFKEEP_CLUSTER_ADDRESS", *address);
  std::optional<SettingsFile> file;
  if (given.config || path_exists(kDefaultConfig)) {
    file = TRY(SettingsFile::read(given.config.value_or(kDefaultConfig)));
  } else if (!environment.get("TFKEEP_CLUSTER_STORE")) {
    return fail(Code::kInvalid, std::format("there is no {}", kDefaultConfig),
                "Name the cluster's file with --config.");
  }
  return cluster::load_settings(file, environment, given.working_directory);
}

// A cluster, as an operator's command has it.
struct Cluster {
  cluster::Settings settings;
  std::unique_ptr<keys::Keychain> keychain;
  Registry registry;
  const wrapper::Host& host;

  static Result<Cluster> open(const OfCluster& given) {
    const wrapper::Host& host = given.host;
    cluster::Settings settings = TRY(cluster_settings(given));
    auto keychain = std::make_unique<keys::Keychain>(host.environment, *host.console, host.transport());
    keychain->note_configured(settings.keys);
    const store::Store store = TRY(store::open_store(settings.store, std::nullopt, host.environment, host.transport()));
    Registry registry = TRY(Registry::open({.store = store, .keychain = keychain.get(), .clock = host.clock}));
    return Cluster{std::move(settings), std::move(keychain), std::move(registry), host};
  }

  Result<Status> status() const {
    const cluster::HostList hosts = TRY(cluster::HostList::create(settings, host.environment, host.transport()));
    return read_status(settings, registry, hosts, host.transport());
  }
};

struct RunCluster : OfCluster {
  std::optional<std::string> address =
      text({"--address", "this host's (default: the one of its own that is among the hosts)", "IP"});
  std::optional<std::string> log_level = log_level_option();
};

Result<int> run_cluster(const RunCluster& given) {
  TRY(os::check_runs_daemons("cluster run"));
  StopSignals stop;
  const json::Log log = TRY(given.open_log(given.log_level));
  TRY(supervise(TRY(cluster_settings(given, given.address)), given.host, log, stop));
  return 0;
}

struct Tethered : Invocation {
  std::vector<std::string> words = texts({"WORDS", ""}, Count::kRest);
};

// PARENT PROGRAM ARGUMENT…: becomes the program, which is then killed if that parent ends.
Result<int> run_tethered(const Tethered& given) {
  const std::vector<std::string>& words = given.words;
  os::end_with_parent(SIGKILL);
  if (words.size() < 2 || words[0] != std::to_string(::getppid())) {
    return fail(Code::kInvalid, "this command is for `tfkeep cluster run` to run");
  }
  return os::become(
      {.program = words[1], .arguments = {words.begin() + 2, words.end()}, .environment = given.host.environment});
}

std::string_view stage_of(const cluster::ClusterRecord& record) {
  if (record.is_open()) return "open";
  return record.to_fence.empty() ? "forming" : "fencing";
}

std::string_view role_of(const std::string& host, const std::optional<cluster::View>& view) {
  if (!view) return "unknown";
  const cluster::Member* const member = view->find(host);
  if (member == nullptr) return "none";
  if (view->leader == host) return "leader";
  return member->is_learner ? "learner" : "voter";
}

Message describe(const cluster::Snapshot& snapshot) {
  return {
      {"name", snapshot.name}, {"taken", snapshot.taken}, {"epoch", snapshot.epoch}, {"revision", snapshot.revision}};
}

std::string version_at(const std::string& host, const Status& status) {
  return status.peers.vitals.contains(host) ? status.peers.vitals.at(host).version : "";
}

Message describe(const Status& status, const cluster::Authorities& authorities, bool is_healthy) {
  const std::optional<cluster::View>& view = status.peers.view;
  Message hosts = Message::array();
  for (const auto& [host, report] : status.reports) {
    hosts.push_back({{"address", host},
                     {"role", role_of(host, view)},
                     {"answers", status.peers.answering.contains(host)},
                     {"etcd", version_at(host, status)},
                     {"listed", status.hosts.contains(host)},
                     {"certificate_until", report ? report->certificate_until : Time()},
                     {"doing", report ? report->doing : ""},
                     {"since", report ? report->since : Time()}});
  }
  return {{"healthy", is_healthy},
          {"stage", stage_of(status.record)},
          {"epoch", status.record.epoch},
          {"quorum", view.has_value()},
          {"leader", view ? Message(view->leader) : Message()},
          {"hosts", std::move(hosts)},
          {"last_snapshot", status.last_snapshot ? describe(*status.last_snapshot) : Message()},
          {"snapshot_overdue", status.is_snapshot_overdue},
          {"rotation", authorities.also_trusted ? Message(to_string(authorities.step)) : Message()}};
}

std::string remarks_on(const Status& status, const cluster::Authorities& authorities) {
  std::string text;
  if (status.is_snapshot_overdue)
    text += "The next snapshot is overdue. The log of the leader's supervisor says why.\n";
  if (authorities.also_trusted) {
    text += std::format("The certificate authorities are being rotated. Next: tfkeep cluster rotate-ca {}\n",
                        to_string(authorities.next_step()));
  }
  return text;
}

std::string summary_of(const Status& status, bool is_healthy) {
  const std::optional<cluster::View>& view = status.peers.view;
  if (view) {
    return std::format("{}, with {}", is_healthy ? "healthy" : "not healthy", counted(view->voters(), "voter"));
  }
  return status.peers.answering.empty() ? "no member can be reached from here" : "no quorum";
}

Result<int> show_status(const WithJson<OfCluster>& given) {
  const Cluster cluster = TRY(Cluster::open(given));
  const Status status = TRY(cluster.status());
  const bool is_healthy = status.is_healthy(cluster.settings.policy);
  const cluster::Authorities& authorities = cluster.registry.authorities();
  std::vector<Row> rows = {{"HOST", "ROLE", "ETCD", "VERSION", "CERTIFICATE UNTIL", "LAST REPORT"}};
  for (const auto& [host, report] : status.reports) {
    rows.push_back({host + (status.hosts.contains(host) ? "" : " (gone)"),
                    std::string(role_of(host, status.peers.view)),
                    status.peers.answering.contains(host) ? "answers" : "silent",
                    version_at(host, status).empty() ? "-" : version_at(host, status),
                    report ? to_the_second(report->certificate_until) : "-", report ? report->doing : "-"});
  }
  TRY(print(given.as_json ? json::to_indented_text(describe(status, authorities, is_healthy))
                          : std::format("Epoch {} is {}: {}.\n\n{}\nLast snapshot: {}\n{}", status.record.epoch,
                                        stage_of(status.record), summary_of(status, is_healthy), table(rows),
                                        status.last_snapshot ? status.last_snapshot->name : "none",
                                        remarks_on(status, authorities))));
  return is_healthy ? 0 : 2;
}

Result<int> list_snapshots(const WithJson<OfCluster>& given) {
  const Cluster cluster = TRY(Cluster::open(given));
  Message described = Message::array();
  std::vector<Row> rows = {{"NAME", "TAKEN", "EPOCH", "REVISION"}};
  for (const cluster::Snapshot& each : TRY(cluster::Snapshots(cluster.registry).list())) {
    described.push_back(describe(each));
    rows.push_back({each.name, to_the_second(each.taken), std::to_string(each.epoch), std::to_string(each.revision)});
  }
  return print(given.as_json ? json::to_indented_text(described) : table(rows));
}

Result<int> follow_restore(Cluster& cluster, Duration patience, Console& console) {
  Clock& clock = *cluster.host.clock;
  std::string said;
  for (const SteadyTime deadline = clock.steady_now() + patience; clock.steady_now() < deadline; clock.sleep(500ms)) {
    TRY(cluster.registry.refresh());
    const cluster::ClusterRecord& record = cluster.registry.record();
    const std::string source = record.snapshot.empty() ? "nothing" : "snapshot " + record.snapshot;
    if (record.is_open()) {
      console.notice("the cluster is open again, restored from " + source,
                     "Its revisions may have gone back: restart kube-apiserver, and whatever else watches it.");
      return 0;
    }
    std::string news = record.founder.empty() ? "waiting for a founder"
                                              : std::format("{} is founding from {}", record.founder, source);
    if (!record.to_fence.empty()) {
      news = "waiting for these to stop their etcd: " + join(record.to_fence | std::ranges::to<std::vector>(), ", ");
    }
    if (std::exchange(said, news) != news) console.notice(news);
  }
  return fail(
      Code::kUnavailable, "the restore has not finished, and goes on without this command",
      "See what each host is doing: tfkeep cluster status\n"
      "If a host is switched off, run this again with --dead ADDRESS. The cluster opens when it has `size` hosts.");
}

struct RestoreCluster : OfCluster {
  std::optional<std::string> snapshot =
      text({"--snapshot", "default: the latest data, from a survivor or a snapshot", "NAME"});
  bool empty = flag({"--empty", "start from no data"});
  std::vector<std::string> dead = texts({"--dead", "a host that is switched off, and is not to be waited for", "IP"});
  bool force = flag({"--force", "even if the cluster has a quorum"});
  std::optional<Duration> wait =
      duration({"--wait", "how long to wait for the cluster to open (default: 10m)", "TIME"});
};

Result<int> restore_cluster(const RestoreCluster& given) {
  if (given.snapshot && (given.empty || given.snapshot->empty())) {
    return fail(Code::kInvalid, "give either --snapshot with a name, or --empty");
  }
  const Duration patience = given.wait.value_or(10min);
  Cluster cluster = TRY(Cluster::open(given));
  TRY(begin_restore(cluster.registry, TRY(cluster.status()),
                    {.snapshot = given.empty ? "" : given.snapshot,
                     .dead = given.dead | std::ranges::to<cluster::Hosts>(),
                     .despite_quorum = given.force}));
  return patience == Duration() ? 0 : follow_restore(cluster, patience, given.console());
}

struct RotateCa : OfCluster {
  std::string step = required({"STEP", "start, then switch, then finish"});
  std::optional<Duration> wait =
      duration({"--wait", "how long to wait for the hosts to take the step (default: 10m)", "TIME"});
};

void tell_what_follows(cluster::RotationStep step, Console& console) {
  constexpr std::string_view kRenew =
      "Run `client-cert` again for each client that has no --follow, and restart each that reads its files\nonly once, "
      "as kube-apiserver does. Then run: tfkeep cluster rotate-ca ";
  switch (step) {
    using enum cluster::RotationStep;
    case kStart:
      console.notice("every member now trusts the new authorities too", std::format("{}switch", kRenew));
      break;
    case kSwitch:
      console.notice("the new authorities now issue every certificate", std::format("{}finish", kRenew));
      break;
    case kFinish: console.notice("every member trusts only the present authorities"); break;
  }
}

Result<int> rotate_ca(const RotateCa& given) {
  const auto* const named = std::ranges::find(cluster::kRotationSteps, to_lower(given.step));
  if (named == cluster::kRotationSteps.end()) return fail(Code::kInvalid, "the step is start, switch or finish");
  const auto step = static_cast<cluster::RotationStep>(named - cluster::kRotationSteps.begin());
  Cluster cluster = TRY(Cluster::open(given));
  Clock& clock = *given.host.clock;
  const SteadyTime deadline = clock.steady_now() + given.wait.value_or(10min);
  for (std::string said;; clock.sleep(1s)) {
    TRY(cluster.registry.refresh());
    const Status status = TRY(cluster.status());
    // A supervisor may have just taken its turn. After the first time, someone else may also be a step further.
    const Result<> taken =
        said.empty() ? take_rotation_step(cluster.settings, cluster.registry, status, step, clock.now()) : Result<>{};
    if (failed_with(taken, Code::kConflict) && clock.steady_now() < deadline) continue;
    TRY(taken);
    const cluster::Authorities& authorities = cluster.registry.authorities();
    const std::string awaited = rotation_awaits(cluster.settings, authorities, status, clock.now());
    if (awaited.empty()) {
      tell_what_follows(authorities.step, given.console());
      return 0;
    }
    if (clock.steady_now() >= deadline) {
      return fail(Code::kUnavailable,
                  std::format("the step is still waiting for {}, and goes on without this command", awaited),
                  "See what each host is doing: tfkeep cluster status\nTo wait again, repeat this command.");
    }
    if (std::exchange(said, awaited) != awaited) given.console().notice("waiting for " + awaited);
  }
}

using ObtainCredentials = std::function<Result<cluster::ClientCredentials>()>;

struct ClientCert : OfCluster {
  std::string name = required({"NAME", "the client's"});
  std::string out = required({"--out", "where to write ca.pem and client.pem", "DIR"});
  std::optional<Duration> lifetime = duration({"--lifetime", "default: the cluster's certificate_lifetime", "TIME"});
  std::optional<std::string> from =
      text({"--from", "wait for the one that the cluster publishes there, instead of issuing one", "URL"});
  std::optional<std::string> key = text({"--key", "this client's key, with --from", "KEY"});
  bool follow = flag({"--follow", "stay, and keep it renewed"});
};

Result<ObtainCredentials> source_of_credentials(const ClientCert& given, const std::string& name) {
  const wrapper::Host& host = given.host;
  if (given.from.has_value() != given.key.has_value() || (given.from && given.lifetime)) {
    return fail(Code::kInvalid, "--from and --key go together, and without --lifetime");
  }
  if (!given.from) {
    const auto cluster = std::make_shared<Cluster>(TRY(Cluster::open(given)));
    const Duration lifetime = given.lifetime.value_or(cluster->settings.certificate_lifetime);
    if (lifetime < 10s || lifetime > std::chrono::years(10)) {
      return fail(Code::kInvalid, "--lifetime must be between 10s and ten years");
    }
    return [=, &host] {
      best_effort(cluster->registry.refresh());  // While the store is away, the authorities that we know still serve.
      return issue_client(cluster->registry.authorities(), name, host.clock->now(), lifetime);
    };
  }
  const std::string url = TRY(store::canonical_location(*given.from, given.working_directory));
  const store::Store place = TRY(store::open_store(url, std::nullopt, host.environment, host.transport()));
  return [=, &host, key = TRY(keys::canonical_spec(*given.key))] {
    keys::Keychain keychain(host.environment, *host.console, host.transport());
    keychain.note_configured({&key, 1});
    return cluster::fetch_client(*place.blobs, name, key, keychain, host.clock->now());
  };
}

Result<int> client_cert(const ClientCert& given) {
  StopSignals stop;
  const std::string& name = given.name;
  TRY(cluster::check_client_name(name));
  const ObtainCredentials obtain = TRY(source_of_credentials(given, name));
  const Path folder = resolve(given.working_directory, given.out);

  Backoff backoff(1s, 30s);
  std::string said;
  std::string authority;  // As last written.
  Time renew_at;
  for (Duration pause{}; !stop.wait(pause);) {
    const Result<cluster::ClientCredentials> credentials = obtain();
    if (!credentials) {
      const Error& error = credentials.error();
      if (!given.follow && error.code != Code::kNotFound) return std::unexpected(error);
      if (std::exchange(said, error.message) != error.message)
        given.console().warning("waiting: " + said, hint_for(error));
      pause = backoff.next();
      continue;
    }
    const Time now = given.host.clock->now();
    const Duration quarter = std::max<Duration>((credentials->until - now) / 4, 1s);
    pause = std::min(quarter, cluster::kFollowInterval);
    if (credentials->authority == authority && now < renew_at && renew_at - now <= quarter) continue;
    TRY(credentials->write_to(folder));
    authority = credentials->authority;
    renew_at = now + quarter;
    const std::string news =
        std::format("the certificate for {} is good until {}", name, to_the_second(credentials->until));
    if (std::exchange(said, news) != news) {
      given.console().notice(news, given.follow
                                       ? ""
                                       : std::format("export ETCDCTL_CACERT={0} ETCDCTL_CERT={1} ETCDCTL_KEY={1}",
                                                     shell_quote((folder / "ca.pem").string()),
                                                     shell_quote((folder / "client.pem").string())));
    }
    if (!given.follow) return 0;
  }
  return given.follow ? 0 : 1;
}

}  // namespace

std::vector<Command> cluster_commands() {
  return {
      command("cluster run", "Supervise this host's member of a self-healing etcd cluster", run_cluster),
      command("cluster tethered", "", run_tethered),
      command("cluster status", "Show members, leader, certificates and the last snapshot", show_status),
      command("cluster snapshots", "List the cluster's snapshots", list_snapshots),
      command("cluster restore", "Rebuild the cluster after most of its members are lost", restore_cluster),
      command("cluster rotate-ca", "Replace the cluster's certificate authorities, in three steps", rotate_ca),
      command("cluster client-cert", "Issue or fetch a certificate for one of etcd's clients", client_cert),
  };
}

}  // namespace tfkeep::cli
