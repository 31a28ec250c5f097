#include "server/indexes/indexes.h"

#include <re2/re2.h>

#include "base/text.h"
#include "index/used_elsewhere.h"
#include "secrets/finder.h"
#include "secrets/harmless.h"
#include "server/runs/authors.h"
#include "tfstate/mask.h"

namespace tfkeep::server {
namespace {

// Someone may paste a secret where a search or a query is wanted.
std::string fit_for_audit(std::string_view text) {
  constexpr std::size_t kLongest = 2000;
  if (secrets::Finder().why(text)) return std::string(tfstate::kHidden);
  return secrets::mask_random_words(text, tfstate::kHidden).substr(0, kLongest);
}

std::string without_strings(std::string sql) {
  static const RE2 kString("'([^']|'')*('|$)");
  RE2::GlobalReplace(&sql, kString, "?");
  return sql;
}

// Text that a search has found is no secret, because a search sees none.
Message audit_detail(const index::Question& question, std::ptrdiff_t workspaces, const Result<index::Answer>& answer) {
  Message detail = {{"kind", question.kind}, {"workspaces", workspaces}};
  const auto add = [&](const char* name, std::string_view text) {
    if (!text.empty()) detail[name] = fit_for_audit(text);
  };
  if (question.kind == "search" && answer && !answer->rows.empty()) add("text", question.text);
  if (question.kind == "query" && answer) add("text", without_strings(question.text));
  add("addresses", join_first(10, question.addresses, " "));
  add("path", question.path);
  add("state", question.state);
  add("after", question.after);
  if (question.all_versions) detail["all_versions"] = true;
  if (question.since != Time()) detail["since"] = question.since;
  return detail;
}

}  // namespace

Result<index::StateIndex> Indexes::open(const Workspace& workspace, std::uint64_t first_version) {
  SharedMasker masker = TRY(variables_.masker(workspace));
  const auto actor_of = [authors = std::make_shared<AuthorsOfRuns>(run_store_, clock_)](const state::Version& version) {
    return authors->of(version).transform([](const RunAuthors& found) { return found.started_by; });
  };
  return index::StateIndex::of(TRY(workspaces_.open(workspace)),
                               {first_version, std::move(masker), &reading_, actor_of});
}

// Their histories stay, and so may a secret.
Result<std::vector<index::Source>> Indexes::deleted_workspaces_of(const std::string& organization) {
  std::vector<index::Source> sources;
  for (const state::Head& head : TRY(state::list_heads(root_.context().store))) {
    if (!head.is_deleted || !head.name.starts_with(organization + '/')) continue;
    // It has no variables now, but the values that its sensitive ones had are still masked.
    const Workspace gone{
        .key = "deleted-" + head.mac, .organization = organization, .name = head.name.substr(organization.size() + 1)};
    const auto open_deleted = [this, gone]() -> Result<index::StateIndex> {
      SharedMasker masker = TRY(variables_.masker(gone));
      auto state = std::make_shared<state::State>(TRY(state::State::open(root_.context(), gone.state_name())));
      return index::StateIndex::of(std::move(state), {.masker = std::move(masker), .reading = &reading_});
    };
    sources.push_back({.name = gone.name, .open = open_deleted, .has_only_history = true});
  }
  return sources;
}

Result<std::vector<index::Source>> Indexes::sources_for(const Asker& asker, const index::Question& question) {
  const bool is_admin = asker.rights.everywhere() == Role::kAdmin;
  std::vector<index::Source> sources;
  if (is_admin && (question.kind == "secret" || question.kind == "changes" || question.all_versions))
    sources = TRY(deleted_workspaces_of(asker.organization));
  const std::size_t deleted = sources.size();
  for (const Catalog::Listing listing = TRY(catalog_.list(asker.organization)); const auto& workspace : *listing) {
    const std::span gone = std::span(sources).first(deleted);
    if (std::ranges::contains(gone, workspace->stored_name(), &index::Source::name)) continue;
    if (const auto namesake = std::ranges::find(gone, workspace->name, &index::Source::name); namesake != gone.end())
      namesake->name += " (deleted)";
    sources.push_back({.name = workspace->name,
                       .open = [=, this] { return open(*workspace, is_admin ? 0 : workspace->first_version); },
                       .is_hidden = asker.rights.in(workspace->place()) < Role::kRead});
  }
  return sources;
}

Result<index::Answer> Indexes::ask(const Asker& asker, const index::Question& question, bool may_pause) {
  TRY(index::check(question));
  const Budget::Share turn = questions_.take(1, std::chrono::seconds(10));
  if (!turn) return fail(Code::kUnavailable, "the server is busy with other questions", "Try again in a moment.");
  std::vector<index::Source> sources = TRY(sources_for(asker, question));
  const std::ptrdiff_t readable = std::ranges::count(sources, false, &index::Source::is_hidden);
  const SteadyTime pause_at = clock_.steady_now() + std::chrono::seconds(5);
  index::Estate estate(std::move(sources),
                       {.threads = index::threads_for(root_.context().store),
                        .is_time_to_pause = [&] { return may_pause && clock_.steady_now() > pause_at; }});
  Result<index::Answer> answer = index::ask(question, estate);
  TRY(audit_.require(asker.caller,
                     {"state.question", asker.organization, "", audit_detail(question, readable, answer)}));
  return answer;
}

void Indexes::add_uses_elsewhere(const Asker& asker, const Workspace& workspace, const Run& run,
                                 review::Report& report) {
  const std::optional<state::Head> head = workspaces_.peek(workspace).value_or(std::nullopt);
  if (head && !run.base_id().is(head->version_id())) return;
  index::add_uses_elsewhere(report, "", [&](index::Question question) {
    question.state = workspace.name;
    return ask(asker, question);
  });
}

void Indexes::note_changed(const Workspace& workspace) {
  const std::scoped_lock lock(mutex_);
  changed_[workspace.key] = {workspace, clock_.steady_now()};
}

Result<> Indexes::catch_up(const std::stop_token& stop) {
  constexpr Duration kQuiet = std::chrono::seconds(5);
  constexpr int kMostSteps = 10;
  std::vector<Workspace> due;
  {
    const std::scoped_lock lock(mutex_);
    std::erase_if(changed_, [&](const auto& one) {
      const auto& [workspace, noted] = one.second;
      if (clock_.steady_now() - noted < kQuiet) return false;
      due.push_back(workspace);
      return true;
    });
  }
  for (const Workspace& workspace : due) {
    if (stop.stop_requested()) break;
    // A question reports whatever is wrong, to someone who needs to know.
    best_effort(open(workspace).and_then([&](index::StateIndex index) -> Result<> {
      TRY(index.facts([](std::string_view) { return false; }));
      int steps = 0;
      return index.go_back([&](const auto&, const auto&) { return ++steps < kMostSteps && !stop.stop_requested(); },
                           clock_.now() - std::chrono::hours(1));
    }));
  }
  return {};
}

}  // namespace tfkeep::server
