#pragma once

#include <string>
#include <string_view>

#include "agent/link.h"
#include "base/console.h"
#include "protocol/backend/journal.h"

// The encrypted states that jobs have left in the agent's journal, because no server would take them.
namespace tfkeep::agent {

Result<std::string> encrypt_unsaved(const api::Job& job, std::string_view state);
backend::Journal journal_of(const Settings& settings, const api::Job& job);

// The disk may vanish with the agent, and its log may not.
void print_unsaved(Console& console, const json::Log& log, std::string_view encrypted, std::string_view run);
// So that nobody prints it again.
void mark_printed(const Path& file);
void print_all_unsaved(const Settings& settings, Console& console, const json::Log& log);

// Tries once to hand over each state whose job has ended, and answers whether none is left.
Result<bool> hand_over_unsaved(const Settings& settings, Link& link, const json::Log& log,
                               const Link::GivesUp& gives_up);

// A job's process holds this lock on its folder for as long as it lives.
Result<Fd> hold_job_folder(const Path& folder);
Path job_folder(const Settings& settings, const api::Offer& offer);

}  // namespace tfkeep::agent
