#include "agent/unsaved.h"

#include <sys/file.h>

#include <format>

#include "base/text.h"
#include "crypto/armor.h"
#include "protocol/api/unsaved_state.h"

namespace tfkeep::agent {
namespace {

constexpr std::string_view kPrinted = ".printed.age";

std::string run_of(const Path& file) { return std::string(split(file.filename().native(), '.').front()); }

// Several agents may share a folder, and a job outlives an agent that is killed.
Result<std::vector<Path>> left_behind(const Settings& settings) {
  std::vector<Path> files = TRY(backend::Journal(settings.unsaved()).entries());
  std::erase_if(files, [&](const Path& file) {
    return run_of(file).empty() ||
           failed_with(hold_job_folder(job_folder(settings, {run_of(file), std::string(api::kApply)})), Code::kLocked);
  });
  return files;
}

}  // namespace

Result<std::string> encrypt_unsaved(const api::Job& job, std::string_view state) {
  return api::UnsavedState{job.token, std::string(state)}.encrypt(TRY(crypto::Recipient::parse(job.recipient)));
}

backend::Journal journal_of(const Settings& settings, const api::Job& job) {
  return backend::Journal(settings.unsaved(), percent_encode(job.offer.run));
}

Path job_folder(const Settings& settings, const api::Offer& offer) {
  return settings.jobs() / percent_encode(std::format("{}-{}", offer.phase, offer.run));
}

Result<Fd> hold_job_folder(const Path& folder) { return lock_path(folder, LOCK_EX | LOCK_NB); }

void print_unsaved(Console& console, const json::Log& log, std::string_view encrypted, std::string_view run) {
  console.write(crypto::armor(encrypted));
  log.write(json::Log::Level::kError, "the state above is NOT saved",
            {{"run", run}, {"hint", "Put this log in a file, and run: tfkeep admin run recover FILE"}});
}

void mark_printed(const Path& file) {
  best_effort(rename_file(file, file.parent_path() / run_of(file).append(kPrinted)));  // Or it is printed twice.
}

void print_all_unsaved(const Settings& settings, Console& console, const json::Log& log) {
  for (const Path& file : left_behind(settings).value_or(std::vector<Path>())) {
    const Result<std::string> encrypted = read_file(file);
    if (!encrypted || file.string().ends_with(kPrinted)) continue;
    print_unsaved(console, log, *encrypted, run_of(file));
    mark_printed(file);
  }
}

Result<bool> hand_over_unsaved(const Settings& settings, Link& link, const json::Log& log,
                               const Link::GivesUp& gives_up) {
  bool is_all_done = true;
  for (const Path& file : TRY(left_behind(settings))) {
    const Result<std::string> encrypted = read_file(file);
    if (!encrypted && !path_exists(file)) continue;  // Another agent was first.
    const Result<std::string> answer = link.attempt("POST", "agent/unsaved-states", TRY(encrypted), gives_up);
    if (log.check("handing over " + file.string(),
                  answer.and_then([&](const std::string&) { return remove_file(file); }))) {
      log.info("handed over an unsaved state", {{"run", run_of(file)}});
    } else if (answer || !Link::is_refusal(answer.error())) {
      is_all_done = false;
    }
  }
  return is_all_done;
}

}  // namespace tfkeep::agent
