#include "agent/job.h"

#include <sys/file.h>
#include <unistd.h>

#include <csignal>
#include <format>

#include "agent/countdown.h"
#include "agent/credentials.h"
#include "agent/engines.h"
#include "agent/job_directory.h"
#include "agent/plan_to_render.h"
#include "agent/reporter.h"
#include "agent/run_path.h"
#include "agent/state_keeper.h"
#include "base/text.h"
#include "engine/folder.h"
#include "engine/origin.h"
#include "os/process.h"
#include "review/format/format.h"
#include "review/masked_review.h"
#include "review/review.h"
#include "tfstate/document.h"
#include "tfstate/known_secrets.h"

namespace tfkeep::agent {
namespace {

using api::Ending;
using os::MemoryFile;
using Words = std::vector<std::string>;

constexpr int kHasChanges = 2;
constexpr int kKilled = 128;

Words plan_command(const api::Request& request, const Path& out) {
  Words words = {"plan", "-detailed-exitcode", "-out=" + out.string()};
  if (request.is_destroy) words.emplace_back("-destroy");
  if (request.refresh_only) words.emplace_back("-refresh-only");
  if (!request.refresh) words.emplace_back("-refresh=false");
  for (const std::string& address : request.targets) words.push_back("-target=" + address);
  for (const std::string& address : request.replacements) words.push_back("-replace=" + address);
  return words;
}

class Worker {
 public:
  Worker(const Assignment& assignment, const Environment& environment, const net::Transport& transport,
         const json::Log& log)
      : assignment_(assignment),
        job_(assignment.job),
        environment_(environment),
        transport_(transport),
        log_(log),
        countdown_(*transport.clock, Duration(assignment.settings.stop_milliseconds)),
        link_(assignment.settings, job_.token, transport, log),
        reporter_(link_, Duration(job_.heartbeat_milliseconds), log_masker_) {
    for (const auto* group : {&job_.variables, &job_.environment, &job_.former_secrets}) {
      for (const api::Variable& variable : *group) variable.add_to(write_only_);
    }
    write_only_.add(job_.engine_token);
    log_masker_ = write_only_;
  }

  Result<> work(Console& console) {
    const bool is_plan = job_.offer.phase == api::kPlan;
    Result<api::Outcome> done = prepare().and_then([&] { return is_plan ? plan() : apply(); });
    if (!done) reporter_.write(std::format("\ntfkeep: {}\n{}\n", printable(done.error().message), done.error().hint));
    api::Outcome outcome = done.value_or(api::Outcome());
    if (is_plan && outcome.ending == Ending::kFailed && countdown_.is_time_to_interrupt())
      outcome.ending = Ending::kAbandoned;

    credentials_.reset();
    path_.reset();  // Before the server hears that the run's next job may start.
    const Link::GivesUp must_leave = [&] { return countdown_.is_time_to_leave(); };
    if (keeper_ && !keeper_->settle(console, must_leave))
      return fail(Code::kUnavailable, "the state has reached no server");
    reporter_.flush(must_leave);
    TRY(link_.call_with_retry("POST", "job/outcome", json::to_text(outcome), must_leave));
    log_.info("finished a job", {{"run", job_.offer.run}, {"phase", job_.offer.phase}, {"ending", outcome.ending}});
    return {};
  }

 private:
  bool should_stop() const { return reporter_.is_interrupt_wanted() || countdown_.is_time_to_interrupt(); }

  // An apply gets as long as it needs, because killing it could lose state.
  bool has_had_its_time(SteadyTime interrupted) const {
    return job_.offer.phase == api::kPlan &&
           transport_.clock->steady_now() > interrupted + Duration(assignment_.settings.stop_milliseconds);
  }

  Result<std::string> call(std::string_view method, std::string_view path, std::string_view body = {}) {
    return link_.call_with_retry(method, path, body, [&] { return should_stop(); });
  }
  Result<std::string> get(std::string_view file) { return call("GET", std::format("job/files/{}", file)); }
  Result<std::string> put(std::string_view file, std::string_view bytes) {
    return call("PUT", std::format("job/files/{}", file), bytes);
  }

  Result<> prepare() {
    std::string state = TRY(call("GET", "job/state"));
    tfstate::add_secrets_of(state, log_masker_);
    log_masker_.add_all_gzip();
    keeper_ = TRY(StateKeeper::start(assignment_, link_, log_, std::move(state)));
    engine_ = TRY(provide_engine(assignment_.settings, job_.engine, job_.version, environment_, *transport_.client,
                                 Path(assignment_.folder) / "engine"));
    reporter_.write(std::format("{} {}\n", job_.engine, engine_.version));
    const std::string archive =
        TRY(get(job_.offer.phase == api::kPlan ? api::file::kConfiguration : api::file::kFolder));
    Result<RunPath> path = RunPath::link(job_.offer.run, assignment_.folder);
    if (!path)
      reporter_.write(
          std::format("tfkeep: {}, so abspath() may differ between plan and apply\n", path.error().message));
    const Path folder = path ? path->get() : Path(assignment_.folder);
    if (path) path_.emplace(*std::move(path));
    directory_ = TRY(JobDirectory::set_up(assignment_, folder, archive, keeper_->api_url(), environment_));
    if (::chdir(directory_->working_directory().c_str()) != 0)
      return fail_errno("enter", directory_->working_directory());

    for (const std::string& note : job_.notes) reporter_.write(std::format("tfkeep: {}\n", printable(note)));
    credentials_.emplace(job_, link_, transport_, folder / "home/.identity", [this](std::string_view token) {
      write_only_.add(token);
      log_masker_.add(token);
    });
    TRY(credentials_->provide(directory_->environment(), [&] { return should_stop(); }));

    std::string output;
    if (TRY(run({"init"}, [&](std::string_view text) { output += text.substr(0, api::kMaxLog - output.size()); })) == 0)
      return {};
    reporter_.write(output);
    return fail(Code::kFailed, "init failed");
  }

  os::Command command(Words words) const {
    return {.program = engine_.program, .arguments = std::move(words), .environment = directory_->environment()};
  }

  // An engine stops cleanly on one interrupt, and abandons its state on two.
  Result<int> run(Words words, const std::function<void(std::string_view)>& output) {
    if (should_stop()) return fail(Code::kFailed, std::format("stopped before `{}` began", words[0]));
    const Pipe pipe = TRY(make_pipe());
    os::Command to_run = command(std::move(words));
    to_run.output = to_run.errors = pipe.write.get();
    const os::Child child = TRY(os::Child::start(to_run));
    std::optional<SteadyTime> interrupted;
    const auto tick = [&] {
      if (should_stop() && !interrupted) {
        interrupted = transport_.clock->steady_now();
        child.signal(SIGINT);
      }
      if (countdown_.is_time_to_kill() || (interrupted && has_had_its_time(*interrupted))) child.signal(SIGKILL);
      log_.check("renewing a job's credentials", credentials_->keep_fresh());
      read_available(pipe.read.get(), output);
    };
    child.supervise(tick, pipe.read.get());
    // Not until the pipe closes: something that the engine started may hold it open, and may go on writing.
    for (int reads = 0; reads < 64 && read_available(pipe.read.get(), output);) ++reads;
    return child.wait();
  }
  Result<int> run(Words words) {
    return run(std::move(words), [&](std::string_view text) { reporter_.write(text); });
  }

  Result<std::string> ask(Words words) {
    const MemoryFile errors = TRY(MemoryFile::create());
    os::Command to_run = command(std::move(words));
    to_run.environment.unset_prefix("TF_CLI_ARGS");
    to_run.errors = errors.fd();
    os::Captured answer = TRY(os::capture(to_run));
    if (answer.exit_code == 0) return std::move(answer.output);
    reporter_.write(TRY(errors.read()));
    return fail(Code::kFailed, std::format("`{}` failed", to_run.arguments[0]));
  }

  Result<std::string> schemas() {
    if (schemas_.empty()) schemas_ = TRY(ask({"providers", "schema", "-json"}));
    return schemas_;
  }

  // Only the built-in rules count, because the author of a change must not choose its verdict.
  Result<> review(const std::string& plan, api::Planned& planned) {
    std::optional<Result<std::string>> sets;  // One answer has every provider's.
    const auto ask_for_sets = [&](std::string_view /*provider*/) {
      if (!sets) sets = schemas().and_then(review::table_of_sets);
      return *sets ? std::optional(**sets) : std::nullopt;
    };
    const Result<review::Report> report =
        review::review(review::Input{.json = plan, .ask_for_sets = ask_for_sets}, TRY(review::load_rules()));
    if (!report) {
      reporter_.write(
          std::format("\ntfkeep cannot review this plan, which counts as major: {}\n", report.error().message));
      planned.verdict = to_string(review::Verdict::kMajor);
      return {};
    }
    // Masked before it is laid out, which may cut a value short or spread it over lines.
    reporter_.write("\n" + review::to_text(review::masked(*report, log_masker_), {.in_colour = true}));
    planned.verdict = to_string(report->verdict);
    planned.add = report->summary.add;
    planned.change = report->summary.change;
    planned.destroy = report->summary.destroy;
    TRY(put(api::file::kReview, review::to_json(review::masked(*report, write_only_))));
    return {};
  }

  Result<api::Outcome> plan() {
    const MemoryFile saved = TRY(MemoryFile::create());
    const int code = TRY(run(plan_command(job_.request, saved.path())));
    if (code != 0 && code != kHasChanges) return api::Outcome();

    api::Planned planned{.has_changes = code == kHasChanges, .engine = job_.engine, .version = engine_.version};
    const std::string shown = TRY(ask({"show", "-json", saved.path()}));
    TRY(review(shown, planned));
    TRY(put(api::file::kPlanJson, TRY(write_only_.mask_json(shown))));
    if (job_.is_saved) {
      const std::string to_render = TRY(plan_to_render(shown, TRY(schemas())));
      TRY(put(api::file::kPlanToRender, TRY(write_only_.mask_json(to_render))));
    }
    if (job_.may_be_applied && planned.has_changes) {
      TRY(put(api::file::kPlan, TRY(saved.read())));
      TRY(put(api::file::kFolder, TRY(directory_->pack())));
    }
    return api::Outcome{.ending = Ending::kSucceeded, .planned = std::move(planned)};
  }

  Result<api::Outcome> apply() {
    const MemoryFile saved = TRY(MemoryFile::create(TRY(get(api::file::kPlan))));
    if (!job_.changed_since_plan.empty()) {
      reporter_.write(std::format("tfkeep: {}\n", printable(api::about_changes(job_.changed_since_plan))));
    }
    const int code = TRY(run({"apply", saved.path()}));
    if (std::string stray = read_file(directory_->working_directory() / engine::kErroredStateFile).value_or("");
        code != 0 && tfstate::looks_like_state(stray)) {
      TRY(keeper_->write(std::move(stray), ""));
    }
    // Once is enough for a note, and a server of an earlier release has no such route.
    const engine::Origin origin = engine::origin_in(directory_->working_directory(), directory_->environment());
    if (!origin.is_empty())
      best_effort(
          link_.attempt("PUT", "job/origin", json::to_text(origin), [&] { return countdown_.is_time_to_leave(); }));
    if (code > kKilled) return api::Outcome{.ending = Ending::kAbandoned};
    return api::Outcome{.ending = code == 0 ? Ending::kSucceeded : Ending::kFailed};
  }

  const Assignment& assignment_;
  const api::Job& job_;
  const Environment& environment_;
  const net::Transport& transport_;
  const json::Log& log_;
  Countdown countdown_;
  Link link_;
  secrets::Masker write_only_;  // What even those who may read the state may not see.
  secrets::Masker log_masker_;
  Reporter reporter_;
  std::unique_ptr<StateKeeper> keeper_;
  Engine engine_;
  std::optional<RunPath> path_;
  std::optional<JobDirectory> directory_;
  std::optional<Credentials> credentials_;
  std::string schemas_;
};

}  // namespace

Result<> run_job(const Assignment& assignment, const Environment& environment, const net::Transport& transport,
                 Console& console) {
  const json::Log log(console, *transport.clock, TRY(json::Log::parse_level(assignment.settings.log_level)));
  const Fd hold = TRY(lock_path(assignment.folder, LOCK_SH));
  Result<> done = Worker(assignment, environment, transport, log).work(console);
  log.check("removing a job's folder", remove_tree(assignment.folder));
  return done;
}

}  // namespace tfkeep::agent
