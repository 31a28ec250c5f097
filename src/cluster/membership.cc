#include "cluster/membership.h"

#include <format>
#include <future>

#include "base/text.h"
#include "etcd/client.h"

namespace tfkeep::cluster {
namespace {

constexpr std::string_view kReply = "etcd's list of members";
constexpr std::chrono::seconds kPatience(3);

std::string host_of(const Message& member) {
  return net::host_and_port(member.at("peerURLs").at(0).get<std::string>()).host;
}

Result<> check_epoch(const Message& members, const std::string& host, std::uint64_t epoch) {
  const auto is_ours = [&](const Message& member) { return member.value("name", "") == member_name(epoch, host); };
  if (std::ranges::any_of(members, is_ours)) return {};
  return fail(Code::kConflict, std::format("{} belongs to another cluster than the cluster record's", host),
              "Check `store` in this host's settings. Each cluster needs a store of its own.");
}

// The gateway writes large numbers as strings.
Vitals vitals_in(const Message& status) {
  const auto text = [&](const char* name) {
    return status.contains(name) && status[name].is_string() ? status[name].get<std::string>() : "";
  };
  const std::uint64_t size = parse_unsigned(text("dbSize")).value_or(0);
  return {text("version"), size, size - std::min(size, parse_unsigned(text("dbSizeInUse")).value_or(size))};
}

}  // namespace

std::string member_name(std::uint64_t epoch, const std::string& host) { return std::format("e{}-{}", epoch, host); }

Membership::Membership(const Settings& settings, const Path& trusted, const Path& identity, net::Transport transport)
    : settings_(settings),
      credentials_{{"ETCDCTL_CACERT", trusted}, {"ETCDCTL_CERT", identity}, {"ETCDCTL_KEY", identity}},
      transport_(std::move(transport)) {}

Result<std::string> Membership::ask(const std::string& host, std::string_view method, const Message& request) const {
  return etcd::Client({settings_.client_url(host)}, credentials_, transport_).call_once(method, request, kPatience);
}

std::map<std::string, Result<std::string>> Membership::ask_for_status(const Hosts& hosts) const {
  std::map<std::string, std::future<Result<std::string>>> asked;
  for (const std::string& host : hosts) {
    asked[host] = std::async(std::launch::async, [&] { return ask(host, "maintenance/status", Message::object()); });
  }
  std::map<std::string, Result<std::string>> answers;
  for (auto& [host, answer] : asked) answers[host] = answer.get();
  return answers;
}

Result<View> Membership::view_from(const std::string& host, std::uint64_t epoch, const Message& leader_id) const {
  // A member lists the others even when it is cut off. After a linearizable read, its list is known to be current.
  TRY(ask(host, "kv/range", {{"key", "AA=="}, {"count_only", true}}));
  const std::string list = TRY(ask(host, "cluster/member/list", Message::object()));
  return json::decode(list, kReply, [&](const Message& reply) -> Result<View> {
    TRY(check_epoch(reply.at("members"), host, epoch));
    View view{.source = host};
    for (const Message& member : reply.at("members")) {
      view.members.push_back({member.at("ID"), host_of(member), member.value("isLearner", false)});
      if (member.at("ID") == leader_id) view.leader = host_of(member);
    }
    return view;
  });
}

Peers Membership::survey(const Hosts& hosts, std::uint64_t epoch) const {
  Peers peers;
  for (const auto& [host, status] : ask_for_status(hosts)) {
    peers.has_strangers |= failed_with(status, Code::kFailed);
    if (!status) continue;
    peers.answering.insert(host);
    const Message reply = json::parse_message(*status);
    peers.vitals[host] = vitals_in(reply);
    if (peers.view) continue;
    const Result<View> view = view_from(host, epoch, reply.contains("leader") ? reply["leader"] : Message());
    if (view) peers.view = *view;
  }
  if (!peers.view) return peers;
  Hosts unlisted;
  for (const Member& member : peers.view->members) {
    if (!hosts.contains(member.host)) unlisted.insert(member.host);
  }
  for (const auto& [host, status] : ask_for_status(unlisted)) {
    if (status) peers.answering.insert(host);
  }
  return peers;
}

Result<std::string> Membership::add_learner(const View& view, std::uint64_t epoch, const std::string& host) const {
  const Message request = {{"peerURLs", {settings_.peer_url(host)}}, {"isLearner", true}};
  const std::string added = TRY(ask(view.source, "cluster/member/add", request));
  return json::decode(added, kReply, [&](const Message& reply) -> Result<std::string> {
    TRY(check_epoch(reply.at("members"), view.source, epoch));
    std::vector<std::string> entries;
    for (const Message& member : reply.at("members")) {
      entries.push_back(std::format("{}={}", member_name(epoch, host_of(member)), settings_.peer_url(host_of(member))));
    }
    return join(entries, ",");
  });
}

// Only the leader knows whether a learner has caught up.
Result<> Membership::promote(const View& view, const std::string& id) const {
  TRY(ask(view.leader.empty() ? view.source : view.leader, "cluster/member/promote", {{"ID", id}}));
  return {};
}

Result<> Membership::remove(const View& view, const std::string& id) const {
  TRY(ask(view.source, "cluster/member/remove", {{"ID", id}}));
  return {};
}

Result<> Membership::step_down(const View& view, const std::string& host) const {
  const auto heir = std::ranges::find_if(view.members, [&](const Member& member) { return member.host != host; });
  if (view.leader == host && heir != view.members.end())
    TRY(ask(host, "maintenance/transfer-leadership", {{"targetID", heir->id}}));
  return {};
}

}  // namespace tfkeep::cluster
