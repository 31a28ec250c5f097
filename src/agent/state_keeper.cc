#include "agent/state_keeper.h"

#include "agent/unsaved.h"

namespace tfkeep::agent {

StateKeeper::StateKeeper(const Assignment& assignment, Link& link, const json::Log& log, std::string state)
    : job_(assignment.job),
      journal_(journal_of(assignment.settings, job_)),
      link_(link),
      log_(log),
      latest_(std::make_shared<const std::string>(std::move(state))),
      sender_(std::bind_front(&StateKeeper::send, this)) {}

Result<std::unique_ptr<StateKeeper>> StateKeeper::start(const Assignment& assignment, Link& link, const json::Log& log,
                                                        std::string state) {
  auto keeper = std::make_unique<StateKeeper>(assignment, link, log, std::move(state));
  const api::Job& job = assignment.job;
  keeper->server_ = TRY(backend::Loopback::start(
      *keeper, {.workspace = job.workspace, .lock = [&job] { return state::Lock{.id = job.offer.run}; }}));
  return keeper;
}

Result<std::optional<std::string>> StateKeeper::read() {
  const std::scoped_lock lock(mutex_);
  return latest_->empty() ? std::nullopt : std::optional(*latest_);
}

Result<> StateKeeper::write(std::string bytes, const std::string& /*lock_id*/) {
  if (job_.offer.phase != api::kApply) return fail(Code::kDenied, "a plan cannot write the state");
  const std::scoped_lock lock(mutex_);
  log_.check("keeping the state on disk", encrypt_unsaved(job_, bytes).and_then([&](const std::string& encrypted) {
    return journal_.write(encrypted);
  }));
  latest_ = std::make_shared<const std::string>(std::move(bytes));
  is_saved_ = is_refused_ = false;
  changed_.notify_all();
  return {};
}

void StateKeeper::send(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return !is_saved_; }) && !stop.stop_requested()) {
    const std::shared_ptr<const std::string> sending = latest_;
    lock.unlock();
    const Result<std::string> answer =
        link_.attempt("PUT", "job/state", *sending, [&] { return stop.stop_requested(); });
    log_.check("saving the state", answer.transform([](const std::string&) {}));
    lock.lock();
    is_refused_ = !answer && Link::is_refusal(answer.error()) && latest_ == sending;
    if (!answer) changed_.wait_for(lock, stop, is_refused_ ? 30s : 1s, [&] { return latest_ != sending; });
    if (!answer || latest_ != sending) continue;
    best_effort(journal_.clear());  // A server knows a state that it has already.
    is_saved_ = true;
    changed_.notify_all();
  }
}

bool StateKeeper::settle(Console& console, const Link::GivesUp& gives_up) {
  std::unique_lock lock(mutex_);
  while (!is_saved_ && !is_refused_ && !gives_up()) changed_.wait_for(lock, 100ms);
  if (is_saved_) return true;
  const auto print = [&](const std::string& encrypted) { print_unsaved(console, log_, encrypted, job_.offer.run); };
  if (log_.check("encrypting the state", encrypt_unsaved(job_, *latest_).transform(print)))
    mark_printed(*journal_.own_entry());
  return false;
}

}  // namespace tfkeep::agent
