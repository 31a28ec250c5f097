// Runs the real `decide` in a model of hosts, etcd and AWS. A supervisor's round is five steps, between which anything
// can happen, so it always acts on things that it saw at different times.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <functional>
#include <random>

#include "cluster/rules/decide.h"

namespace tfkeep::cluster {
namespace {

using enum Action::Kind;

struct Data {
  std::uint64_t epoch = 0;
  std::string member;
};

struct Machine {
  std::string address;
  bool exists = true;
  bool is_up = true;  // Its supervisor.
  int side = 0;       // Of a partition.
  bool reaches_aws = true;
  std::optional<Data> data;
  bool runs_etcd = false;
  bool is_trusted = false;  // By clients.
  bool needs_restart = false;
  bool needs_defragmenting = false;
  bool is_paused = false;  // Its etcd is down for upkeep, until its next round.

  int step = 0;
  Observation seen;
  std::uint64_t record_version = 0;
  Suspicions suspicions;
  Action action;
};

class World {
 public:
  explicit World(unsigned seed) : random_(seed), policy_{.size = chance(0.7) ? 3U : 5U, .grace = 20s} {
    wanted_ = policy_.size;
    replace_machines();
  }

  void suffer(int steps) {
    fault_rate_ = std::array{0.01, 0.04, 0.12}.at(below(3));
    for (int step = 0; step < steps; ++step) {
      if (chance(fault_rate_)) fault(any_machine());
      if (chance(0.1)) mend(any_machine());
      if (chance(0.01)) ask_for_upkeep();
      advance(any_machine());
      now_ += chance(0.01) ? 25s : 200ms;
    }
  }

  // Ends all faults, restores the cluster if it has lost a quorum of its disks, and answers whether it becomes whole.
  bool converges() {
    fault_rate_ = 0;
    replace_machines();
    for (Machine& machine : machines_) mend(machine);
    for (int round = 0; round < 2000; ++round, now_ += 1s) {
      if (is_beyond_help()) {
        needed_restore_ = true;
        restore();
      }
      for (Machine& machine : machines_) advance(machine);
      if (is_whole()) return true;
    }
    return false;
  }

  bool needed_restore() const { return needed_restore_; }
  const std::string& violation() const { return violation_; }
  const std::map<Action::Kind, int>& actions() const { return actions_; }

 private:
  bool chance(double odds) { return static_cast<double>(random_()) < odds * std::mt19937::max(); }
  std::size_t below(std::size_t count) { return random_() % count; }
  Machine& any_machine() { return machines_.at(below(machines_.size())); }
  void require(bool holds, std::string_view what) {
    if (!holds && violation_.empty()) violation_ = what;
  }

  bool is_beyond_help() const {
    return record_.is_open() && !is_quorum(record_.epoch, [](const Machine&) { return true; });
  }

  void restore() {
    if (!record_.is_open()) return;
    amend(record_.fencing(listing()));
    ++restores_;
  }

  Hosts listing() const {
    Hosts hosts;
    for (const Machine& machine : machines_) {
      if (machine.exists) hosts.insert(machine.address);
    }
    return hosts;
  }

  void replace_machines() {
    std::erase_if(machines_, [](const Machine& machine) { return !machine.exists; });
    if (machines_.size() > wanted_) machines_.resize(wanted_);
    while (machines_.size() < wanted_) machines_.push_back({.address = std::to_string(++serial_)});
  }

  static void crash(Machine& machine) {
    machine.is_up = machine.runs_etcd = false;
    machine.step = 0;
    machine.suspicions = {};
  }

  void fault(Machine& machine) {
    switch (below(12)) {
      case 0: machine.exists = false; [[fallthrough]];
      case 1: machine.data.reset(); [[fallthrough]];
      case 2:
      case 3: crash(machine); break;
      case 4: machine.runs_etcd = false; break;
      case 5:
      case 6: machine.side = 1; break;
      case 7:
      case 8: machine.reaches_aws = false; break;
      case 9: wanted_ = policy_.size + (chance(0.5) ? 2 : 0); break;
      case 10:
        if (chance(0.2)) restore();  // Even of a cluster that is well.
        break;
      default: replace_machines();
    }
  }

  // Of all at once, as a rotation does.
  void ask_for_upkeep() {
    const auto need = chance(0.5) ? &Machine::needs_restart : &Machine::needs_defragmenting;
    for (Machine& machine : machines_) machine.*need = true;
  }

  static void mend(Machine& machine) {
    machine.is_up = machine.exists;
    machine.side = 0;
    machine.reaches_aws = true;
  }

  // The model of etcd.

  const Machine* holder_of(const Member& member) const {
    const auto holds = [&](const Machine& machine) { return machine.data && machine.data->member == member.id; };
    const auto found = std::ranges::find_if(machines_, holds);
    return found == machines_.end() ? nullptr : &*found;
  }

  bool is_quorum(std::uint64_t epoch, const std::function<bool(const Machine&)>& counts) const {
    if (!clusters_.contains(epoch)) return false;
    const View& cluster = clusters_.at(epoch);
    const auto votes = std::ranges::count_if(cluster.members, [&](const Member& member) {
      const Machine* const holder = holder_of(member);
      return !member.is_learner && holder != nullptr && counts(*holder);
    });
    return std::cmp_greater(votes, cluster.voters() / 2);
  }

  bool has_quorum(std::uint64_t epoch, int side) const {
    return is_quorum(epoch, [&](const Machine& machine) { return machine.runs_etcd && machine.side == side; });
  }

  void let_removed_members_exit() {
    for (Machine& machine : machines_) {
      if (!machine.runs_etcd || !has_quorum(machine.data->epoch, machine.side)) continue;
      machine.runs_etcd =
          std::ranges::contains(clusters_[machine.data->epoch].members, machine.data->member, &Member::id);
    }
  }

  void check_there_is_one_cluster() {
    std::set<std::uint64_t> serving;
    for (const Machine& machine : machines_) {
      if (machine.runs_etcd && machine.is_trusted && has_quorum(machine.data->epoch, machine.side)) {
        serving.insert(machine.data->epoch);
      }
    }
    require(serving.size() <= 1, "two clusters serve at once");
    served_.merge(serving);
    require(served_.size() <= 1 + restores_, "a second cluster has served, unasked");
  }

  bool is_whole() const {
    const auto votes = [&](const Machine& machine) {
      return machine.runs_etcd && machine.is_trusted && machine.data->epoch == record_.epoch &&
             !machine.needs_restart && !machine.needs_defragmenting;
    };
    if (!record_.is_open() || !record_.turn.empty() || !std::ranges::all_of(machines_, votes)) return false;
    const View& cluster = clusters_.at(record_.epoch);
    return cluster.voters() == machines_.size() &&
           std::ranges::all_of(cluster.members, [&](const Member& member) { return holder_of(member) != nullptr; });
  }

  // A supervisor.

  void amend(ClusterRecord next) {
    record_ = std::move(next);
    ++record_version_;
  }

  // Answers whether the supervisor learns that it has won. Its write may also be lost, or its reply.
  bool compare_and_set(const Machine& machine, ClusterRecord next) {
    if (!machine.reaches_aws || machine.record_version != record_version_ || chance(fault_rate_)) return false;
    amend(std::move(next));
    return !chance(fault_rate_);
  }

  void advance(Machine& machine) {
    if (!machine.is_up) return;
    Observation& seen = machine.seen;
    switch (machine.step++ % 5) {
      case 0:
        if (std::exchange(machine.is_paused, false)) machine.runs_etcd = machine.data.has_value();
        seen = {.self = machine.address,
                .is_running = machine.runs_etcd,
                .needs_restart = machine.needs_restart,
                .needs_defragmenting = machine.needs_defragmenting};
        if (machine.data) seen.data = machine.data->epoch;
        if (!machine.reaches_aws) break;
        seen.record = record_;
        machine.record_version = record_version_;
        machine.is_trusted = record_.is_open() && seen.data == record_.epoch;
        break;
      case 1:
        if (!machine.reaches_aws || chance(fault_rate_)) break;
        seen.hosts = listing();
        std::erase_if(*seen.hosts, [&](const std::string&) { return chance(fault_rate_); });
        break;
      case 2:
        if (seen.record) survey(machine);
        break;
      case 3:
        seen.now = now_;
        machine.suspicions = machine.suspicions.after(seen);
        machine.action = decide(seen, machine.suspicions, policy_);
        break;
      default:
        ++actions_[machine.action.kind];
        act(machine);
        let_removed_members_exit();
    }
    check_there_is_one_cluster();
  }

  void survey(Machine& machine) {
    Peers& peers = machine.seen.peers;
    for (const Machine& other : machines_) {
      if (other.runs_etcd && other.side == machine.side && !chance(fault_rate_)) peers.answering.insert(other.address);
    }
    const std::uint64_t epoch = machine.seen.record->epoch;
    if (has_quorum(epoch, machine.side) && !chance(fault_rate_)) peers.view = clusters_[epoch];
  }

  void start_as(Machine& machine, std::uint64_t epoch, bool is_learner) {
    const std::string id = std::to_string(++serial_);
    clusters_[epoch].members.push_back({id, machine.address, is_learner});
    if (chance(fault_rate_)) return;  // The reply is lost, or etcd does not start.
    machine.data = {epoch, id};
    machine.runs_etcd = true;
  }

  static void set_aside(Machine& machine) {
    machine.data.reset();
    machine.runs_etcd = machine.is_trusted = false;
  }

  void act(Machine& machine) {
    const Action& action = machine.action;
    const std::optional<ClusterRecord>& record = machine.seen.record;
    if (action.kind == kStart) machine.runs_etcd = machine.data.has_value();
    if (action.kind == kLeave || action.kind == kSalvage) {
      const bool was_beyond_help = is_beyond_help();
      set_aside(machine);
      require(was_beyond_help || !is_beyond_help(), "leaving has cost the quorum");
    }
    if (action.kind == kFenced) compare_and_set(machine, record->having_fenced(action.host));
    if (action.kind == kOpen) compare_and_set(machine, record->opened_to_clients());
    if (action.kind == kTakeTurn) compare_and_set(machine, record->with_turn(machine.address));
    if (action.kind == kEndTurn) compare_and_set(machine, record->with_turn(""));
    if (action.kind == kRestart || action.kind == kDefragment) pause(machine);
    if (action.kind == kFound && compare_and_set(machine, record->claimed_by(machine.address, ""))) {
      set_aside(machine);
      start_as(machine, record_.epoch, false);
    }
    if (action.kind == kJoin || action.kind == kPromote || action.kind == kRemove)
      change_members(machine, record->epoch);
  }

  void pause(Machine& machine) {
    const auto is_paused_member = [&](const Machine& other) {
      return other.is_paused && other.data && other.data->epoch == machine.seen.record->epoch &&
             std::ranges::contains(clusters_[other.data->epoch].members, other.data->member, &Member::id);
    };
    const bool is_member =
        std::ranges::contains(clusters_[machine.data->epoch].members, machine.data->member, &Member::id);
    require(!is_member || std::ranges::none_of(machines_, is_paused_member), "two members are down for upkeep at once");
    (machine.action.kind == kRestart ? machine.needs_restart : machine.needs_defragmenting) = false;
    machine.runs_etcd = false;
    machine.is_paused = true;
  }

  void change_members(Machine& machine, std::uint64_t epoch) {
    if (!has_quorum(epoch, machine.side) || chance(fault_rate_)) return;
    View& cluster = clusters_[epoch];
    if (machine.action.kind == kJoin) {
      if (cluster.find(machine.address) == nullptr && cluster.voters() == cluster.members.size())
        start_as(machine, epoch, true);
      return;
    }
    const auto member = std::ranges::find(cluster.members, machine.action.member, &Member::id);
    if (member == cluster.members.end()) return;
    const Machine* const holder = holder_of(*member);
    if (machine.action.kind == kPromote) {
      if (holder != nullptr && holder->runs_etcd && holder->side == machine.side) member->is_learner = false;
    } else if (member->is_learner || cluster.voters() > 1) {
      const bool was_beyond_help = is_beyond_help();
      cluster.members.erase(member);
      require(was_beyond_help || !is_beyond_help(), "a removal has cost the quorum");
    }
  }

  std::mt19937 random_;
  Policy policy_;
  std::size_t wanted_ = 0;
  double fault_rate_ = 0;
  SteadyTime now_;
  int serial_ = 0;
  std::vector<Machine> machines_;
  ClusterRecord record_;
  std::uint64_t record_version_ = 0;
  std::map<std::uint64_t, View> clusters_;
  std::set<std::uint64_t> served_;
  std::size_t restores_ = 0;
  bool needed_restore_ = false;
  std::map<Action::Kind, int> actions_;
  std::string violation_;
};

void simulate(unsigned schedules) {
  std::map<Action::Kind, int> actions;
  unsigned restored = 0;
  for (unsigned seed = 0; seed < schedules; ++seed) {
    World world(seed);
    world.suffer(static_cast<int>(seed % 40 * 20));
    const bool is_whole = world.converges();
    restored += world.needed_restore() ? 1 : 0;
    ASSERT_EQ(world.violation(), "") << "seed " << seed;
    ASSERT_TRUE(is_whole) << "seed " << seed;
    for (const auto& [kind, count] : world.actions()) actions[kind] += count;
  }
  EXPECT_EQ(actions.size(), std::to_underlying(kEndTurn) + 1U) << "some action is never taken";
  EXPECT_GT(restored, 0U);
  EXPECT_LT(restored, schedules / 4);
}

// TFKEEP_SCHEDULES sets how many are tried. An end-to-end test asks for 10,000.
TEST(ClusterSimulation, ThereIsNeverASecondClusterAndASurvivingQuorumConverges) {
  const char* const wanted = std::getenv("TFKEEP_SCHEDULES");  // NOLINT(concurrency-mt-unsafe)
  simulate(wanted == nullptr ? 200 : static_cast<unsigned>(std::stoul(wanted)));
}

}  // namespace
}  // namespace tfkeep::cluster
