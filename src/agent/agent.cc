#include "agent/agent.h"

#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <format>

#include "agent/countdown.h"
#include "agent/run_path.h"
#include "agent/unsaved.h"
#include "base/text.h"
#include "crypto/digest.h"
#include "engine/folder.h"
#include "os/memory_file.h"
#include "os/process.h"
#include "tfstate/document.h"

namespace tfkeep::agent {
namespace {

constexpr Duration kBetweenHeartbeats = 10s;  // An idle agent sends one only between two polls of 15 seconds.

// What a job needs in order to reach the network and, on ECS, to be the task's role.
constexpr auto kPassed = std::to_array<std::string_view>(
    {"PATH", "LANG", "LC_*", "TZ", "SSL_CERT_*", "http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY",
     "NO_PROXY", "TF_CLI_CONFIG_FILE", "TF_PLUGIN_CACHE_DIR", "AWS_REGION", "AWS_DEFAULT_REGION", "AWS_CONTAINER_*",
     "AWS_EC2_METADATA_*"});

Environment environment_for_jobs(const Options& options, const Environment& ours) {
  Environment theirs{{"CHECKPOINT_DISABLE", "1"}};
  for (const std::string& entry : ours.entries()) {
    const std::string name = entry.substr(0, entry.find('='));
    const auto names_it = [&](std::string_view pattern) { return matches(pattern, name); };
    if ((std::ranges::any_of(kPassed, names_it) || std::ranges::any_of(options.passed, names_it)) &&
        !entry.contains(options.token.expose())) {
      theirs.set(name, entry.substr(name.size() + 1));
    }
  }
  return theirs;
}

// A job that was killed along with its agent has left its configuration behind. Its engine may have left a state too.
Result<> remove_dead_jobs(const Settings& settings, const json::Log& log) {
  for (const Path& folder : TRY(list_directory(settings.jobs()))) {
    const Result<Fd> hold = hold_job_folder(folder);
    if (!hold) continue;
    const std::vector<Path> states = files_named(engine::kErroredStateFile, folder);
    if (states.empty()) TRY(remove_tree(folder));
    for (const Path& file : states) {
      log.write(json::Log::Level::kError, "a killed job has left a state in the clear",
                {{"file", file.string()}, {"hint", "Unlock the workspace, save it with `state push`, and remove it."}});
    }
  }
  RunPath::remove_dead(settings.jobs());
  return {};
}

void warn_if_parent_shows_token(const Options& options, const json::Log& log) {
  if (!os::environment_of_parent().contains(options.token.expose())) return;
  log.write(json::Log::Level::kWarn, "any job can read the pool's token from the process that started this agent",
            {{"hint", "Start the agent with exec. In a container, make it the first process, with no init."}});
}

class Agent {
 public:
  Agent(const Options& options, const Environment& environment, const net::Transport& transport, const json::Log& log)
      : options_(options),
        settings_(options.settings),
        environment_(environment),
        transport_(transport),
        clock_(*transport.clock),
        log_(log),
        countdown_(clock_, Duration(settings_.stop_milliseconds)),
        link_(settings_, options.token.expose(), transport, log) {}

  Result<> serve() {
    const Result<std::string> welcome = link_.call_with_retry("PUT", path_, status_with(""), is_stopping_);
    if (is_stopping_()) return {};
    log_.info("registered", json::parse_message(TRY(welcome)));
    while (!is_stopping_()) {
      TRY(hand_over_unsaved(settings_, link_, log_, is_stopping_));
      if (clock_.steady_now() >= heartbeat_at_) tell_status("");
      os::Child::reap_orphans();
      if (TRY(take_a_job()) && options_.is_single) break;
    }
    while (!TRY(hand_over_unsaved(settings_, link_, log_, must_leave_)) && !must_leave_()) clock_.sleep(1s);
    best_effort(link_.attempt("DELETE", path_, "", within(2s)));  // A silent agent is forgotten in time.
    return {};
  }

 private:
  Link::GivesUp within(Duration time) {
    return [this, deadline = clock_.steady_now() + time] { return clock_.steady_now() > deadline; };
  }

  std::string status_with(const std::string& run) const {
    api::AgentStatus status = options_.status;
    status.run = run;
    status.within_seconds = 25;
    return json::to_text(status);
  }

  void tell_status(const std::string& run) {
    best_effort(link_.attempt("PUT", path_, status_with(run), within(2s)));  // It is only for people to read.
    heartbeat_at_ = clock_.steady_now() + kBetweenHeartbeats;
  }

  // Keeps ECS from stopping this task in order to scale in or to deploy.
  void protect(bool is_on) {
    const std::optional<std::string> ecs = environment_.get("ECS_AGENT_URI");
    if (!ecs) return;
    Message wanted = {{"ProtectionEnabled", is_on}};
    if (is_on) wanted["ExpiresInMinutes"] = 2880;
    const std::string body = json::to_text(wanted);
    const Result<net::Response> answer = transport_.client->send({.method = "PUT",
                                                                  .url = *ecs + "/task-protection/v1/state",
                                                                  .headers = {{"content-type", "application/json"}},
                                                                  .body = body,
                                                                  .is_direct = true,
                                                                  .gives_up = within(5s)});
    if (answer && json::parse_message(answer->body).contains("protection")) return;
    log_.write(json::Log::Level::kWarn, "cannot change the task's protection",
               {{"error", answer ? net::excerpt(answer->body) : answer.error().message}});
  }

  // Answers whether it did one.
  Result<bool> take_a_job() {
    const Result<std::string> offered =
        link_.call_with_retry("POST", "agent/offers", json::to_text(options_.status), is_stopping_);
    if (is_stopping_() || TRY(offered).empty()) return false;
    const api::Claim claim{.offer = TRY(json::decode_as<api::Offer>(*offered, "the server's offer")),
                           .attempt = crypto::random_hex(16),
                           .agent = options_.status.name,
                           .abilities = {std::string(api::kWorkloadIdentity)}};
    const bool is_apply = claim.offer.phase == api::kApply;
    if (is_apply) protect(true);
    // Even when stopping: the claim may have been granted, and then the job is ours.
    const Result<std::string> claimed =
        link_.call_with_retry("POST", "agent/claims", json::to_text(claim), must_leave_);
    if (claimed) log_.check("running a job", do_job(TRY(json::decode_as<api::Job>(*claimed, "the server's job"))));
    if (is_apply) protect(false);
    if (!claimed)
      log_.write(json::Log::Level::kDebug, "did not get a job",
                 {{"run", claim.offer.run}, {"reason", claimed.error().message}});
    return claimed.has_value();
  }

  Result<> do_job(const api::Job& job) {
    log_.info("took a job", {{"run", job.offer.run}, {"phase", job.offer.phase}, {"workspace", job.workspace}});
    Path folder = job_folder(settings_, job.offer);
    if (job.offer.phase == api::kPlan)
      folder += '-' + crypto::random_hex(4);  // An earlier attempt may be stopping still.
    const Result<int> code = supervise({.settings = settings_, .job = job, .folder = folder});
    heartbeat_at_ = {};
    if (code == 0) return {};

    // The modules that a plan fetches may bring such a file along.
    const std::vector<Path> stray =
        job.offer.phase == api::kApply ? files_named(engine::kErroredStateFile, folder) : std::vector<Path>();
    if (const std::string state = stray.empty() ? "" : read_file(stray[0]).value_or("");
        tfstate::looks_like_state(state)) {
      TRY(journal_of(settings_, job).write(TRY(encrypt_unsaved(job, state))));
    }
    TRY(remove_tree(folder));
    RunPath::remove_dead(settings_.jobs());
    // The server need not wait for the job's heartbeats to be missed.
    const std::string outcome = json::to_text(api::Outcome{.ending = api::Ending::kAbandoned});
    TRY(Link(settings_, job.token, transport_, log_).call_with_retry("POST", "job/outcome", outcome, must_leave_));
    return fail(Code::kFailed, std::format("the job's process ended with {}", TRY(code)));
  }

  Result<int> supervise(const Assignment& assignment) {
    TRY(make_directories(assignment.folder));
    const Fd hold = TRY(lock_path(assignment.folder, LOCK_SH));
    const os::MemoryFile input = TRY(os::MemoryFile::create(json::to_text(assignment)));
    ::lseek(input.fd(), 0, SEEK_SET);
    const os::Child child = TRY(os::Child::start({.program = os::this_program(),
                                                  .arguments = {"agent", "job"},
                                                  .environment = environment_for_jobs(options_, environment_),
                                                  .input = input.fd(),
                                                  .has_own_session = true}));
    tell_status(assignment.job.offer.run);
    bool is_told = false;
    child.supervise([&] {
      if (is_stopping_() && !std::exchange(is_told, true)) child.signal(SIGTERM);
      if (!is_told && clock_.steady_now() >= heartbeat_at_) tell_status(assignment.job.offer.run);
      os::Child::reap_orphans(&child);
    });
    child.signal_group(SIGKILL);  // Whatever the job left running.
    return child.wait();
  }

  const Options& options_;
  const Settings& settings_;
  const Environment& environment_;
  const net::Transport& transport_;
  Clock& clock_;
  const json::Log& log_;
  Countdown countdown_;
  Link link_;
  Link::GivesUp is_stopping_ = [this] { return countdown_.has_begun(); };
  Link::GivesUp must_leave_ = [this] { return countdown_.is_time_to_leave(); };
  std::string path_ = "agents/" + crypto::random_hex(8);
  SteadyTime heartbeat_at_ = clock_.steady_now() + kBetweenHeartbeats;
};

}  // namespace

Result<> run(const Options& options, const Environment& environment, const net::Transport& transport,
             Console& console) {
  os::hide_from_other_processes();  // Jobs run as the same user, and could read the pool's token from /proc.
  const json::Log log(console, *transport.clock, TRY(json::Log::parse_level(options.settings.log_level)));
  warn_if_parent_shows_token(options, log);
  TRY(make_directories(options.settings.unsaved()));
  TRY(remove_dead_jobs(options.settings, log));
  Result<> served = Agent(options, environment, transport, log).serve();
  print_all_unsaved(options.settings, console, log);
  return served;
}

}  // namespace tfkeep::agent
