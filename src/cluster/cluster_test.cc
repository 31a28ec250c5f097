#include "cluster/anchor.h"
#include "cluster/operator.h"
#include "cluster/programs.h"
#include "cluster/rules/decide.h"
#include "cluster/tls/clients.h"
#include "state/state_testing.h"

namespace tfkeep::cluster {
namespace {

using enum Action::Kind;
using testing::ElementsAre;

// Host "a" of a cluster of three that is well.
class Deciding : public testing::Test {
 protected:
  Action after(Duration pause) {
    suspicions = suspicions.after(seen);
    seen.now += pause;
    suspicions = suspicions.after(seen);
    return decide(seen, suspicions, {.size = 3, .grace = 2min});
  }
  void lose(const std::string& host) {
    seen.hosts->erase(host);
    seen.peers.answering.erase(host);
  }
  void be_new() {
    seen.data.reset();
    seen.is_running = false;
    seen.peers.answering.erase("a");
  }

  Observation seen{
      .self = "a",
      .data = 1,
      .is_running = true,
      .record = ClusterRecord{.epoch = 1, .opened = 1, .founder = "b"},
      .hosts = Hosts{"a", "b", "c"},
      .peers = {.view = View{.members = {{"1", "a"}, {"2", "b"}, {"3", "c"}}}, .answering = {"a", "b", "c"}}};
  Suspicions suspicions;
};

TEST_F(Deciding, AMemberGoesOnlyOnceItsHostHasBeenGoneForTheGracePeriod) {
  lose("c");
  EXPECT_EQ(after(119s).kind, kWait);
  const Action action = after(1s);
  EXPECT_EQ(action.kind, kRemove);
  EXPECT_EQ(action.member, "3");
}

TEST_F(Deciding, NeitherSilenceNorAbsenceFromTheListIsEnoughAlone) {
  seen.peers.answering.erase("c");
  seen.hosts->erase("b");
  EXPECT_EQ(after(24h).kind, kWait);
}

TEST_F(Deciding, AnOutageRemovesNobodyAndStartsTheGracePeriodAgain) {
  lose("c");
  after(119s);
  for (const std::optional<Hosts>& listing : {std::optional<Hosts>(), std::optional(Hosts())}) {
    seen.hosts = listing;
    EXPECT_EQ(after(24h).kind, kWait);
  }
  seen.hosts = {"a", "b"};
  EXPECT_EQ(after(119s).kind, kWait);
}

TEST_F(Deciding, NobodyIsRemovedUnlessTheRestAreAQuorum) {
  lose("c");
  seen.peers.answering.erase("b");
  EXPECT_EQ(after(24h).kind, kWait);
}

TEST_F(Deciding, SilenceNeverReplacesAnOpenCluster) {
  be_new();
  seen.peers = {};
  EXPECT_EQ(after(24h * 365).kind, kWait);
}

TEST_F(Deciding, AnEmptyStoreFoundsNothingBesideSomeoneElsesEtcd) {
  be_new();
  seen.record = ClusterRecord();
  seen.peers = {.has_strangers = true};
  EXPECT_EQ(after(24h).kind, kWait);
  seen.peers = {.answering = {"b"}};
  EXPECT_EQ(after(24h).kind, kWait);
  seen.peers = {};
  EXPECT_EQ(after(0s).kind, kFound);
}

TEST_F(Deciding, EachStalledFoundingIsGivenTwiceAsLong) {
  be_new();
  seen.peers = {};
  for (const auto& [epoch, patience] : {std::pair(1U, 2min), {2U, 4min}, {3U, 8min}}) {
    seen.record = {.epoch = epoch, .founder = "b"};
    EXPECT_EQ(after(patience - 1s).kind, kWait);
    EXPECT_EQ(after(1s).kind, kFound);
  }
}

TEST_F(Deciding, DataIsStartedEvenWithoutTheStore) {
  seen = {.self = "a", .data = 1};
  EXPECT_EQ(after(0s).kind, kStart);
}

TEST_F(Deciding, DataThatEtcdFailsOnIsGivenUpOnlyWhileTheOthersAreAQuorum) {
  be_new();
  seen.data = 1;
  EXPECT_EQ(after(119s).kind, kStart);
  EXPECT_EQ(after(1s).member, "1");
  seen.peers.view.reset();
  EXPECT_EQ(after(24h).kind, kStart);
}

TEST_F(Deciding, UpkeepNeedsTheTurnAndAWholeCluster) {
  seen.needs_restart = true;
  EXPECT_EQ(after(0s).kind, kTakeTurn);
  seen.record->turn = "b";
  EXPECT_EQ(after(24h).kind, kRest);
  seen.record->turn = "a";
  EXPECT_EQ(after(0s).kind, kRestart);
  seen.peers.answering.erase("c");
  EXPECT_EQ(after(0s).kind, kWait);
  seen.peers.view->members.pop_back();
  EXPECT_EQ(after(0s).kind, kEndTurn);
}

TEST(EtcdReleases, AreTakenOneMinorAtATimeAndSixOnlyAfterALateFive) {
  const auto upgrade = [](std::string_view former, std::string_view next) {
    return check_upgrade(EtcdVersion::find_in(former).value(), EtcdVersion::find_in(next).value()).has_value();
  };
  EXPECT_TRUE(upgrade("3.4.0", "etcd Version: 3.5.16\nGo Version: go1.23.4.1"));
  EXPECT_TRUE(upgrade("3.5.16", "3.4.16"));
  EXPECT_TRUE(upgrade("3.5.26", "3.6.0"));
  EXPECT_TRUE(upgrade("3.6.5", "3.6.1"));
  EXPECT_FALSE(upgrade("3.5.25", "3.6.0"));
  EXPECT_FALSE(upgrade("3.4.37", "3.6.0"));
  EXPECT_FALSE(upgrade("3.6.0", "3.4.37"));
  EXPECT_EQ(EtcdVersion::find_in("etcd Version: 2.3.8"), std::nullopt);
}

TEST(ClusterStatus, SnapshotsAreOverdueAfterTwoIntervalsOfAnOpenCluster) {
  const Time start{24h};
  const ClusterRecord open{.epoch = 2, .opened = 2};
  const Snapshot taken{.taken = start, .epoch = 2};
  EXPECT_FALSE(is_snapshot_overdue(taken, open, {}, 30min, start + 60min));
  EXPECT_TRUE(is_snapshot_overdue(taken, open, start + 61min, 30min, start + 61min));
  EXPECT_TRUE(is_snapshot_overdue(std::nullopt, open, start, 30min, start + 61min));
  EXPECT_FALSE(is_snapshot_overdue(Snapshot{.epoch = 1}, open, start, 30min, start + 1min));
  EXPECT_FALSE(is_snapshot_overdue(taken, {.epoch = 3, .opened = 2}, start, 30min, start + 24h));
}

class Stored : public state::StateTest {
 protected:
  Registry open_registry() { return must(Registry::open(context(store))); }
  std::string add_snapshot(std::uint64_t epoch, std::uint64_t revision, std::string_view bytes = "0123456789",
                           bool is_survivors = false) {
    must(write_file(folder / "in", bytes));
    clock.sleep(1s);
    return must(snapshots.store(folder / "in", {"", clock.now(), epoch, revision, is_survivors})).name;
  }
  Result<std::string> fetch(const std::string& name) {
    return snapshots.fetch(name, folder / "out").and_then([&] { return read_file(folder / "out"); });
  }
  std::vector<std::string> parts() { return must(store.blobs->list("snapshots/")); }

  TempDir folder;
  Settings settings{.keys = {identity.recipient().to_string()}, .data = folder / "data"};
  Registry registry = must(Registry::open_or_create(context(store), settings.keys));
  Snapshots snapshots{registry, 4};
};

TEST_F(Stored, OneClaimWinsAndAllShareItsAuthorities) {
  Registry rival = must(Registry::open_or_create(context(store), settings.keys));
  must(registry.amend(registry.record().claimed_by("a", "1"), "found"));
  EXPECT_THAT(rival.amend(rival.record().claimed_by("b", "2"), "found"), FailsWith(Code::kConflict));
  must(rival.refresh());
  EXPECT_EQ(rival.record().founder, "a");
  EXPECT_EQ(rival.authorities().all(), registry.authorities().all());
}

TEST_F(Stored, ARotationTakesAStepOnlyOnceEveryoneHasTakenTheLast) {
  using enum RotationStep;
  must(registry.amend({.epoch = 1, .opened = 1}, "open"));
  const std::string old = registry.authorities().for_clients();
  Status status{.record = registry.record(), .hosts = {"a"}, .reports = {{"a", MemberReport()}}};
  const auto take = [&](RotationStep step) {
    return take_rotation_step(settings, registry, status, step, clock.now());
  };
  const auto catch_up = [&] { status.reports["a"]->authorities = registry.authorities().id(); };
  EXPECT_THAT(take(kStart), FailsSaying("too old"));
  catch_up();
  EXPECT_THAT(take(kSwitch), FailsSaying("the next step is `start`"));
  must(take(kStart));
  must(registry.amend(registry.record().fencing({}).opened_to_clients(), "restore"));
  const std::string both = open_registry().authorities().all();
  EXPECT_THAT(open_registry().authorities().for_clients(), testing::StartsWith(old + "-----BEGIN"));
  EXPECT_THAT(take(kSwitch), FailsSaying("the supervisors at a"));
  catch_up();
  EXPECT_THAT(take(kSwitch), FailsSaying("clients"));
  clock.sleep(2min);
  must(take(kSwitch));
  must(take(kSwitch));
  EXPECT_EQ(open_registry().authorities().all(), both);
  EXPECT_THAT(open_registry().authorities().for_clients(), testing::EndsWith("-----\n" + old));
  catch_up();
  clock.sleep(2min);
  must(take(kFinish));
  EXPECT_THAT(open_registry().authorities().all(), testing::Not(testing::HasSubstr(old)));
}

TEST_F(Stored, AHostRefusesAStoreThatWasEmptiedReplacedOrRolledBack) {
  const std::string first_head = must(store.records->get("heads/tfkeep-cluster")).value().value;
  must(registry.amend(registry.record().claimed_by("a", "1"), "found"));
  Anchor running(settings, context(store));
  must(running.refresh());

  const store::Store other = store::memory_store();
  EXPECT_THAT(Anchor(settings, context(other)).refresh(), FailsSaying("has lost the cluster"));
  must(must(Registry::open_or_create(context(other), settings.keys)).amend({.epoch = 1}, "found"));
  EXPECT_THAT(Anchor(settings, context(other)).refresh(), FailsSaying("has lost the cluster"));
  overwrite("heads/tfkeep-cluster", first_head);
  EXPECT_THAT(Anchor(settings, context(store)).refresh(), FailsSaying("has lost the cluster"));
  EXPECT_THAT(running.refresh(), FailsSaying("rolled back"));
}

TEST_F(Stored, AnOldClusterRecordInANewVersionIsRefusedToo) {
  must(registry.amend({.epoch = 1, .opened = 1}, "open"));
  Anchor running(settings, context(store));
  must(running.refresh());
  must(registry.amend({}, "rollback"));
  EXPECT_THAT(running.refresh(), FailsSaying("rolled back"));
  EXPECT_THAT(Anchor(settings, context(store)).refresh(), FailsSaying("has lost the cluster"));
}

TEST_F(Stored, FromAfarAClusterThatSaysItIsWellIsNotReplaced) {
  must(registry.amend({.epoch = 1, .opened = 1, .founder = "a"}, "open"));
  const Status status{.record = registry.record(), .hosts = {"a"}, .reports = {{"a", MemberReport{.is_well = true}}}};
  EXPECT_THAT(begin_restore(registry, status, {}), FailsSaying("--force"));
  EXPECT_THAT(begin_restore(registry, status, {.dead = {"a"}}), Succeeds());
}

TEST_F(Stored, ASnapshotOfAnySizeComesBackWhole) {
  for (const std::string bytes : {"", "123", "1234", "12345", "123456789"}) {
    EXPECT_EQ(must(fetch(add_snapshot(1, 1, bytes))), bytes);
  }
  EXPECT_EQ(must(snapshots.list()).back().taken, clock.now());
}

TEST_F(Stored, APartThatIsMissingOrOutOfPlaceIsNoticed) {
  const std::string name = add_snapshot(1, 1);
  must(store.blobs->put(parts()[2], must(store.blobs->get(parts()[1])).value()));
  EXPECT_THAT(fetch(name), FailsSaying("has been changed"));
  must(store.blobs->remove(parts()[2]));
  EXPECT_THAT(fetch(name), FailsSaying("is missing"));
}

TEST_F(Stored, RetentionClearsUnfinishedUploadsAndSparesTheMostAdvanced) {
  must(registry.amend({.epoch = 1, .opened = 1}, "open"));
  add_snapshot(1, 1);
  must(store.blobs->remove(parts()[0]));
  const std::string advanced = add_snapshot(1, 9, "0123456789", true);
  add_snapshot(1, 2);
  const std::string newest = add_snapshot(1, 3);
  must(snapshots.keep_newest(1));
  EXPECT_THAT(must(snapshots.list()),
              ElementsAre(testing::Field(&Snapshot::name, advanced), testing::Field(&Snapshot::name, newest)));
  EXPECT_EQ(parts().size(), 6U);
}

TEST_F(Stored, ARestoreDoesNotUndoAnEarlierRestore) {
  const std::string chosen = add_snapshot(1, 5);
  const std::string mistaken = add_snapshot(1, 90);
  const ClusterRecord record{.epoch = 4, .opened = 3, .snapshot = mistaken, .origin = chosen};
  const auto latest = [&] { return latest_of(must(snapshots.list()), record); };
  EXPECT_EQ(latest(), chosen);
  add_snapshot(3, 7);
  const std::string compacted = add_snapshot(3, 6);
  add_snapshot(3, 0, "a learner's", true);
  EXPECT_EQ(latest(), compacted);
  const std::string survivors = add_snapshot(3, 6, "a voter's", true);
  EXPECT_EQ(latest(), survivors);
}

TEST_F(Stored, ARestoreWaitsForEveryHostThatMayServe) {
  must(registry.amend({.epoch = 1, .opened = 1, .founder = "a"}, "open"));
  const Status status{.record = registry.record(),
                      .hosts = {"a", "b"},
                      .peers = {.answering = {"c"}},
                      .reports = {{"a", {}}, {"b", {}}}};
  EXPECT_THAT(begin_restore(registry, status, {.dead = {"c"}}), FailsSaying("is not dead"));
  EXPECT_THAT(begin_restore(registry, status, {.dead = {"x"}}), FailsSaying("not one of"));
  EXPECT_THAT(begin_restore(registry, status, {.snapshot = "x"}), FailsSaying("no snapshot"));
  must(begin_restore(registry, status, {.dead = {"b"}}));
  EXPECT_THAT(open_registry().record().to_fence, ElementsAre("a", "c"));
}

TEST_F(Stored, APublishedCertificateNeedsItsClientsKeyAndLapses) {
  const std::string key = settings.keys[0];
  const ClientCredentials issued = must(issue_client(registry.authorities(), "web", clock.now(), 1h));
  must(publish_client(*store.blobs, "web", issued, key, keychain));
  EXPECT_EQ(must(fetch_client(*store.blobs, "web", key, keychain, clock.now())).identity.key.expose(),
            issued.identity.key.expose());
  keys::Keychain stranger({{"TFKEEP_AGE_KEY", std::string(crypto::Identity::generate().to_secret().expose())}},
                          console);
  EXPECT_THAT(fetch_client(*store.blobs, "web", key, stranger, clock.now()), FailsWith(Code::kWrongKey));
  EXPECT_THAT(fetch_client(*store.blobs, "web", key, keychain, clock.now() + 1h), FailsSaying("has expired"));
}

Result<Settings> settings_of(const std::string& more, const Environment& environment = {}) {
  const SettingsFile file{"/etc/cluster.toml", "store = 'file://s'\nkeys = ['passphrase']\n" + more};
  return load_settings(file, environment, "/");
}

TEST(ClusterSettings, VariablesWinAndAFlagKeepsItsCommas) {
  const Settings settings = must(settings_of(
      "group = 'g'\nsize = 3\netcd_flags = ['--a=1,2']\npublish = 'file://p'\n[clients]\nweb = 'awskms://alias/k'",
      {{"TFKEEP_CLUSTER_SIZE", "5"}}));
  EXPECT_EQ(settings.policy.size, 5U);
  EXPECT_THAT(settings.etcd_flags, ElementsAre("--a=1,2"));
  EXPECT_EQ(settings.clients.at("web"), "awskms://alias/k");
}

TEST(ClusterSettings, AMistakeIsNamed) {
  EXPECT_THAT(settings_of(""), FailsSaying("either `group` or `peers`"));
  EXPECT_THAT(settings_of("size = 4"), FailsSaying("cluster.toml:3: size: must be odd"));
  EXPECT_THAT(settings_of("peers = ['10.0.0.1:2379']"), FailsSaying("not an IPv4 address"));
  EXPECT_THAT(settings_of("peers = ['10.0.0.1']"), FailsSaying("more than there are `peers`"));
  EXPECT_THAT(settings_of("grace = 120"), FailsSaying("not a length of time"));
  EXPECT_THAT(settings_of("group = 'g'\n[clients]\n'../x' = 'passphrase'"), FailsSaying("cannot name a client"));
}

}  // namespace
}  // namespace tfkeep::cluster
