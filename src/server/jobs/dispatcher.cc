#include "server/jobs/dispatcher.h"

#include <algorithm>
#include <condition_variable>

#include "server/runs/inputs.h"
#include "server/storage/folders.h"

namespace tfkeep::server {
namespace {

using namespace std::chrono_literals;

constexpr Duration kBetweenListens = 150ms;  // While agents are idle here, for the news of other servers.
constexpr Duration kBetweenScans = 3s;
constexpr Duration kTimeToClaim = 1s;

// Answers false once a stop is asked for.
bool pause(const std::stop_token& stop, Duration duration) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, duration, [] { return false; });
  return !stop.stop_requested();
}

}  // namespace

Dispatcher::Dispatcher(Services& services)
    : services_(services),
      dispatching_(std::bind_front(&Dispatcher::dispatch, this)),
      scheduling_(std::bind_front(&Dispatcher::keep_schedule, this)) {}

void Dispatcher::dispatch(const std::stop_token& stop) {
  const auto check = [&](std::string_view doing, const Result<>& result) {
    if (!result && result.error().code != Code::kCorrupt) services_.run_store.note_outage();
    return services_.log.check(doing, result);
  };
  for (SteadyTime scan_at; !stop.stop_requested();) {
    std::set<std::string> keys = services_.signals.wait(kBetweenListens);
    const SteadyTime now = services_.clock.steady_now();
    if (now >= scan_at) {
      if (now > scan_at + (2 * kBetweenScans)) services_.run_store.note_outage();  // This process has been held up.
      scan_at = now + kBetweenScans;
      check("finding runs",
            services_.run_store.busy().transform([&](std::set<std::string> busy) { keys.merge(busy); }));
    }
    for (const auto& [key, due] : offer_again_) {
      if (due <= now) keys.insert(key);
    }
    for (const std::string& key : keys) check("moving runs on", reconcile(key));
    if (!check("talking to other servers", services_.signals.exchange(services_.idle_agents.count() > 0)))
      pause(stop, 1s);
  }
}

Result<> Dispatcher::reconcile(const std::string& workspace_key) {
  offer_again_.erase(workspace_key);
  const std::optional<Workspace> workspace = TRY(services_.catalog.find_by_key(workspace_key));
  if (!workspace) {
    services_.idle_agents.post(workspace_key, {});
    return services_.run_store.forget_queue(workspace_key);
  }
  const Queue queue = TRY(services_.run_store.change(*workspace, [](Queue&, const Facts&) { return Result<>{}; }));
  std::vector<IdleAgents::Waiting> jobs;
  for (const Run& run : queue.runs) {
    if (run.status == Status::kPlanQueued) jobs.push_back({run.pool, {run.id, std::string(api::kPlan)}});
    if (run.status == Status::kApplyQueued) jobs.push_back({run.pool, {run.id, std::string(api::kApply)}});
  }
  if (!jobs.empty()) offer_again_[workspace_key] = services_.clock.steady_now() + kTimeToClaim;
  services_.idle_agents.post(workspace_key, std::move(jobs));
  for (const Run& run : queue.runs) TRY(archive(*workspace, run));
  return {};
}

Result<> Dispatcher::archive(const Workspace& workspace, const Run& run) {
  if (run.is_from_later_release()) return {};
  if (run.reported != run.status && !Webhooks::event_of(run).empty()) {
    TRY(services_.webhooks.report(workspace, run));
    if (!run.is_over()) {
      TRY(services_.run_store.change(workspace, run.id, [&](Queue&, Run& one, const Facts&) -> Result<> {
        one.reported = run.status;
        return {};
      }));
    }
  }
  if (!run.is_over()) return {};
  if (run.may_be_applied()) TRY(services_.artifacts.remove(run.id, run.file_of_plan(RunInputs::kFile)));
  if (run.may_be_applied() && run.planned.has_changes) {
    for (const std::string_view name : {api::file::kPlan, api::file::kFolder}) {
      TRY(services_.artifacts.remove(run.id, run.file_of_plan(name)));
    }
  }
  return services_.run_store.archive(workspace, run);
}

void Dispatcher::keep_schedule(const std::stop_token& stop) {
  while (pause(stop, 2s)) {
    services_.log.check("starting drift checks", start_drift_checks());
    services_.log.check("delivering to webhooks", services_.webhooks.deliver([&] { return stop.stop_requested(); }));
  }
}

Result<> Dispatcher::start_drift_checks() {
  for (const Organization& organization : TRY(services_.organizations.list())) {
    if (TRY(services_.pools.list(organization.name)).empty()) continue;
    for (const Catalog::Listing all = TRY(services_.catalog.list(organization.name)); const auto& entry : *all) {
      const Workspace& workspace = *entry;
      const std::optional<Duration> interval = workspace.drift_interval();
      const SteadyTime now = services_.clock.steady_now();
      if (!interval || now < ask_about_drift_at_[workspace.key]) continue;
      ask_about_drift_at_[workspace.key] = now + std::min<Duration>(*interval / 10, 5min);
      services_.log.check("checking " + workspace.state_name() + " for drift",
                          services_.runs.check_for_drift(workspace, *interval));
    }
  }
  return {};
}

Result<> end_restored_runs(Services& services, bool is_known_restored) {
  const store::Store& store = services.root.context().store;
  store::Records& records = *store.records;
  if (!is_known_restored && !TRY(records.get(kRestoreNotice))) return {};
  if (is_known_restored) {  // Perhaps only the records were, which `server restore` never does.
    for (const state::Head& head : TRY(state::list_heads(store))) TRY(state::note_restore(store, head.name));
  }
  for (const std::string& key : TRY(services.run_store.all())) {
    const std::optional<Workspace> workspace = TRY(services.catalog.find_by_key(key));
    if (!workspace) continue;
    TRY(services.run_store.change(*workspace, [](Queue& queue, const Facts& facts) -> Result<> {
      for (Run& run : queue.runs) end_after_restore(run, facts.now);
      return {};
    }));
  }
  services.audit.record(the_server_itself(), {"server.restored"});
  return records.remove(kRestoreNotice);
}

Result<> sweep_runs(Services& services) {
  for (const Artifacts::Folder& folder : TRY(services.artifacts.folders())) {
    const Duration age = services.clock.now() - folder.created;
    if (folder.name.starts_with("run-") && age > kRunsKept) {
      TRY(services.run_store.forget(folder.name));
      TRY(services.artifacts.remove_folder(folder.name));
    } else if (folder.name.starts_with("cv-") && age > 24h) {
      const std::string key = workspace_key_in(folder.name);
      const Queue queue = TRY(services.catalog.find_by_key(key)) ? TRY(services.run_store.get(key)) : Queue();
      const bool is_needed = queue.applied.configuration == folder.name ||
                             std::ranges::contains(queue.runs, folder.name, &Run::configuration);
      if (!is_needed) TRY(services.artifacts.remove_folder(folder.name));
    }
  }
  return {};
}

}  // namespace tfkeep::server
