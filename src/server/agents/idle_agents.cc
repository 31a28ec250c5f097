#include "server/agents/idle_agents.h"

#include <algorithm>

namespace tfkeep::server {

// The agent that came last is the likeliest to be still there.
bool IdleAgents::hand_out(const Waiting& job) {
  std::vector<Idle>& agents = idle_[job.pool];
  for (auto agent = agents.end(); agent != agents.begin();) {
    if (!std::ranges::contains((--agent)->accepts, job.offer.phase)) continue;
    const bool is_given = agent->answer->give({.body = json::to_text(job.offer)});
    agent = agents.erase(agent);
    if (is_given) return true;
  }
  return false;
}

bool IdleAgents::enter(const std::string& pool, std::vector<std::string> accepts, std::shared_ptr<net::Later> answer) {
  const std::scoped_lock lock(mutex_);
  if (is_closed_) return false;
  idle_[pool].push_back({std::move(accepts), std::move(answer)});
  std::erase_if(jobs_, [&](const auto& job) { return job.second.pool == pool && hand_out(job.second); });
  return true;
}

void IdleAgents::post(const std::string& workspace_key, std::vector<Waiting> jobs) {
  const std::scoped_lock lock(mutex_);
  const auto is_same = [](const Waiting& one, const Waiting& other) {
    return one.offer.run == other.offer.run && one.offer.phase == other.offer.phase;
  };
  // A job that is posted again keeps its place in the line.
  std::erase_if(jobs_, [&](const auto& old) {
    return old.first == workspace_key && std::erase_if(jobs, std::bind_front(is_same, old.second)) == 0;
  });
  for (Waiting& job : jobs) {
    if (!hand_out(job)) jobs_.emplace_back(workspace_key, std::move(job));
  }
}

std::size_t IdleAgents::count() {
  const std::scoped_lock lock(mutex_);
  std::size_t total = 0;
  for (auto& [pool, agents] : idle_) {
    std::erase_if(agents, [](const Idle& agent) { return !agent.answer->is_open(); });
    total += agents.size();
  }
  return total;
}

void IdleAgents::close() {
  const std::scoped_lock lock(mutex_);
  is_closed_ = true;
  for (const auto& [pool, agents] : std::exchange(idle_, {})) {
    for (const Idle& agent : agents) agent.answer->give({.status = 204});
  }
}

}  // namespace tfkeep::server
