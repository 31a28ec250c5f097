#include "cluster/supervisor.h"

#include <sys/file.h>

#include <format>

#include "base/text.h"
#include "cluster/anchor.h"
#include "cluster/hosts.h"
#include "cluster/leader_duties.h"
#include "cluster/member_report.h"
#include "cluster/membership.h"
#include "cluster/snapshots.h"
#include "crypto/digest.h"
#include "store/location.h"

namespace tfkeep::cluster {
namespace {

using enum Action::Kind;
using Level = json::Log::Level;

// The next round is our retry. Waiting here for a service that is away would leave etcd untended.
class Impatient final : public net::Client {
 public:
  explicit Impatient(std::shared_ptr<net::Client> client) : client_(std::move(client)) {}

  Result<net::Response> send(const net::Call& call) override {
    Result<net::Response> response = client_->send(call);
    if (!response && !call.is_conditional_write) response.error().code = Code::kFailed;
    return response;
  }

 private:
  std::shared_ptr<net::Client> client_;
};

std::string describe(const Action& action) {
  constexpr auto kVerbs = std::to_array<std::string_view>(
      {"resting", "waiting", "starting", "leaving", "leaving", "fenced", "founding", "joining", "promoting", "removing",
       "opening", "taking a turn", "restarting", "defragmenting", "ending a turn"});
  return std::format("{}: {}{}", kVerbs.at(std::to_underlying(action.kind)), action.reason,
                     action.host.empty() ? "" : std::format(" ({})", action.host));
}

struct Parts {
  const Settings& settings;
  std::string self;
  Clock& clock;
  const json::Log& log;
  const HostList& hosts;
  Anchor& anchor;
  MemberCertificates& certificates;
  LocalEtcd& etcd;
  const Membership& membership;
  LeaderDuties& duties;
};

class Supervisor : Parts {
 public:
  explicit Supervisor(const Parts& parts) : Parts(parts) {}

  // Gives how long to pause before the next.
  Result<Duration> round() {
    const Observation seen = TRY(observe());
    suspicions_ = suspicions_.after(seen);
    const Action action = decide(seen, suspicions_, settings.policy);
    const bool is_news = std::exchange(doing_, describe(action)) != doing_;
    if (is_news) log.info(doing_);
    note("acting", act(action, seen));

    const bool leads = seen.peers.view && seen.peers.view->leader == self;
    if (seen.record) note("reporting", report(action, leads));
    if (const Registry* const registry = anchor.registry();
        registry && registry->record().is_open() && etcd.is_running()) {
      // Without the store nobody looks for the leader, and clients still need their certificates.
      if (leads || !seen.record) duties.publish_if_due(*registry, clock.now());
      if (leads && action.kind != kRestart) duties.snapshot_if_due(*registry, etcd, clock.now());
    }
    const Duration longest = std::clamp<Duration>(settings.policy.grace / 4, 1s, 3s);
    pause_ = is_news ? 200ms : std::min(pause_ * 3 / 2, longest);
    return pause_;
  }

 private:
  // Logs a failure unless it is the one that `doing` last had. Answers whether there was none.
  template <typename T>
  bool note(const std::string& doing, const Result<T>& result) {
    const std::string cause = result ? "" : result.error().message;
    if (std::exchange(failures_[doing], cause) != cause && !result) {
      log.write(Level::kWarn, doing, {{"error", cause}, {"hint", log.hint_for(result.error())}});
    }
    return result.has_value();
  }

  Result<Observation> observe() {
    if (const std::optional<int> code = etcd.reap()) {
      log.write(Level::kWarn, "etcd has ended", {{"code", *code}});
      ending_ = std::format("etcd has ended with code {}, and the host's log says why", *code);
    }
    const auto data = TRY(etcd.epoch());
    // A wrong release ends the supervisor. As a failure to start, it would in the end cost the host its membership.
    if (!etcd.is_running()) TRY(etcd.find_programs());
    Observation seen{.self = self, .data = data, .is_running = etcd.is_running()};
    if (note("reading the store", anchor.refresh())) seen.record = anchor.registry()->record();
    note("renewing certificates", certify(seen.data));
    if (seen.record) {
      if (const Result<Hosts> listed = hosts.read(); note("listing the hosts", listed)) seen.hosts = *listed;
      Hosts asked = seen.hosts.value_or(Hosts());
      asked.insert(self);
      asked.insert_range(seen.record->to_fence);
      asked.insert_range(members_);
      seen.peers = membership.survey(asked, seen.record->epoch);
    }
    if (seen.peers.view) {
      members_ = seen.peers.view->members | std::views::transform(&Member::host) | std::ranges::to<Hosts>();
    }
    if (seen.peers.answering.contains(self)) ending_.clear();
    seen.now = clock.steady_now();
    seen.needs_restart = etcd.has_stale_trust();
    seen.needs_defragmenting = seen.now >= defragment_after_ && is_fragmented(seen.peers.vitals[self]);
    return seen;
  }

  bool is_fragmented(const Vitals& vitals) const {
    return settings.defragment_mib != 0 &&
           vitals.unused_bytes >= std::max(settings.defragment_mib << 20, vitals.database_bytes / 3);
  }

  // For a member of `epoch`. Until the store has answered once, the certificates on disk must do.
  Result<> certify(std::optional<std::uint64_t> epoch) {
    const Registry* const registry = anchor.registry();
    if (registry == nullptr) return {};
    const bool is_open = registry->record().is_open() && registry->record().epoch == epoch;
    return certificates.keep_fresh(registry->authorities(), is_open, clock.now());
  }

  Result<> act(const Action& action, const Observation& seen) {
    switch (action.kind) {
      case kRest:
      case kWait: return {};
      case kStart: return etcd.restart();
      case kLeave: return etcd.set_aside();
      case kSalvage: return salvage(*seen.data);
      case kFenced: return anchor.registry()->amend(seen.record->having_fenced(action.host), "fence");
      case kFound: return found(*anchor.registry());
      case kJoin: return join(*seen.record, *seen.peers.view);
      case kPromote: return membership.promote(*seen.peers.view, action.member);
      case kRemove:
        TRY(membership.remove(*seen.peers.view, action.member));
        return action.host == self ? Result<>{} : anchor.registry()->store().blobs->remove(report_key(action.host));
      case kOpen: return anchor.registry()->amend(seen.record->opened_to_clients(), "open");
      case kTakeTurn: return anchor.registry()->amend(seen.record->with_turn(self), "take turn");
      case kEndTurn: return anchor.registry()->amend(seen.record->with_turn(""), "end turn");
      case kRestart:
        TRY(membership.step_down(*seen.peers.view, self));
        etcd.stop();  // The next round starts it.
        return {};
      case kDefragment:
        TRY(membership.step_down(*seen.peers.view, self));
        defragment_after_ = seen.now + 1h;  // Also if it fails, as on a full disk.
        return etcd.defragment();
    }
    std::unreachable();
  }

  Result<> salvage(std::uint64_t epoch) {
    etcd.stop();
    const Result<std::uint64_t> revision = etcd.revision_of(etcd.database());
    if (failed_with(revision, Code::kCorrupt)) {  // That must not hold the restore up.
      note("salvaging", revision);
      ending_ = "its database was damaged, and is only set aside";
    } else {
      const auto its_revision = TRY(revision);
      const Snapshot ours{.taken = clock.now(), .epoch = epoch, .revision = its_revision, .is_survivors = true};
      const auto snapshot = TRY(Snapshots(*anchor.registry()).store(etcd.database(), ours));
      log.info("stored a snapshot", {{"snapshot", snapshot.name}});
    }
    return etcd.set_aside();
  }

  Result<> found(Registry& registry) {
    const Snapshots snapshots(registry);
    ClusterRecord record = registry.record().claimed_by(self, crypto::random_hex(16));
    if (std::exchange(record.seeks_snapshot, false)) {
      const std::optional<std::string> latest = latest_of(TRY(snapshots.list()), record);
      if (!latest) {
        return fail(Code::kNotFound, "there is no snapshot to restore, and no host had data",
                    "To start from nothing: tfkeep cluster restore --empty");
      }
      record.snapshot = *latest;
    }
    TRY(registry.amend(record, "found"));
    TRY(etcd.set_aside());
    TRY(certify(record.epoch));
    if (record.snapshot.empty()) return etcd.found(record, std::nullopt);

    const Path file = settings.data / "snapshot.db";
    const Result<> founded = snapshots.fetch(record.snapshot, file).and_then([&] { return etcd.found(record, file); });
    return remove_file(file).and_then([&] { return founded; });
  }

  Result<> join(const ClusterRecord& record, const View& view) {
    TRY(etcd.set_aside());
    TRY(certify(record.epoch));
    return etcd.join(record, TRY(membership.add_learner(view, record.epoch, self)));
  }

  // `rotate-ca` waits for this to be the id of the present authorities.
  std::string authorities_in_use(const Action& action, bool leads) const {
    const bool is_behind = etcd.has_stale_trust() || action.kind == kRestart || action.kind == kStart ||
                           (leads && !duties.has_published(anchor.registry()->authorities()));
    return is_behind || certificates.issued_under().empty() ? "changing" : certificates.issued_under();
  }

  Result<> report(const Action& action, bool leads) {
    std::vector<std::string> news = {doing_, failures_["acting"], ending_};
    std::erase(news, "");
    MemberReport next{tfkeep::join(news, "; "),
                      reported_.since,
                      certificates.until(),
                      action.kind == kRest,
                      authorities_in_use(action, leads),
                      !certificates.is_for_clients()};
    if (next.doing != reported_.doing) next.since = clock.now();
    if (next == reported_) return {};
    TRY(anchor.registry()->store().blobs->put(report_key(self), json::to_text(next)));
    reported_ = std::move(next);
    return {};
  }

  Suspicions suspicions_;
  Hosts members_;  // As last seen. With these, the cluster can be found while its hosts cannot be listed.
  std::string doing_;
  std::string ending_;  // Of our etcd, until it answers again.
  Duration pause_{};
  SteadyTime defragment_after_;
  std::map<std::string, std::string> failures_;
  MemberReport reported_;
};

// None if we were asked to stop first.
Result<std::optional<std::string>> find_self(const Settings& settings, const HostList& hosts, const json::Log& log,
                                             StopSignals& stop) {
  if (settings.address) return settings.address;
  // A host that has been a member must not need AWS in order to start.
  if (std::optional<std::string> former = LocalEtcd::former_host(settings); former && own_address({*former})) {
    return former;
  }
  for (Backoff backoff(1s, 15s);;) {
    const Result<std::string> own = hosts.read().and_then(own_address);
    if (own || settings.group.empty() || failed_with(own, Code::kInvalid)) return own;
    log.check("looking for this host in its group", std::unexpected(own.error()));
    if (stop.wait(backoff.next())) return std::nullopt;
  }
}

}  // namespace

Result<> supervise(const Settings& settings, const wrapper::Host& host, const json::Log& log, StopSignals& stop) {
  const EtcdVersion version = TRY(Programs::find(settings, host.environment)).version;
  TRY(make_directories(settings.data));
  const Result<Fd> lock = lock_path(settings.data, LOCK_EX | LOCK_NB);
  if (!lock) return fail("another supervisor may be using " + settings.data.string(), lock.error());

  const net::Transport to_services{.client = std::make_shared<Impatient>(host.http), .clock = host.clock};
  const auto open = [&](const std::string& url) {
    return store::open_store(url, std::nullopt, host.environment, to_services);
  };
  const HostList hosts = TRY(HostList::create(settings, host.environment, to_services));
  const std::optional<std::string> self = TRY(find_self(settings, hosts, log, stop));
  if (!self) return {};

  json::LogConsole console(log, *host.console);
  keys::Keychain keychain(host.environment, console, to_services);
  keychain.note_configured(settings.keys);
  Anchor anchor(settings, {.store = TRY(open(settings.store)), .keychain = &keychain, .clock = host.clock});
  MemberCertificates certificates(settings, *self);
  LocalEtcd etcd(settings, *self, certificates, host.environment);
  const Membership membership(settings, certificates.both_authorities(), certificates.peer(), host.transport());
  LeaderDuties duties(settings, settings.publish ? std::optional(TRY(open(*settings.publish))) : std::nullopt, keychain,
                      log);

  log.info("supervising", {{"address", *self}, {"etcd", version.to_string()}});
  if (version.minor == 4)
    log.write(Level::kWarn, "etcd 3.4 gets no more fixes", {{"hint", "Upgrade the hosts to 3.5, one at a time."}});
  Supervisor supervisor({settings, *self, *host.clock, log, hosts, anchor, certificates, etcd, membership, duties});
  while (!stop.wait(TRY(supervisor.round()))) {
  }
  log.info("stopping");
  return {};
}

}  // namespace tfkeep::cluster
