#include "server/questions/question_routes.h"

#include "server/runs/authors.h"
#include "server/workspaces/guarded_state.h"

namespace tfkeep::server {
namespace {

Result<Response> answer_question(Call& call) {
  const Message body = call.body();
  const Message known = index::Question();
  for (const auto& [name, value] : body.items()) {
    if (!known.contains(name))
      return fail(Code::kInvalid, "the question has a member that this server does not know",
                  "Check its names, or upgrade the server.");
  }
  const auto question = body.get<index::Question>();
  if (question.since == Time() && body.value("since", Message()).is_string() &&
      !parse_time(body.at("since").get<std::string>()))
    return fail(Code::kInvalid, "`since` is not a time", "Write it as in 2026-01-02T03:04:05Z.");
  return json_response(TRY(call.services.indexes.ask(call.asker(), question, /*may_pause=*/true)));
}

Result<Response> take_users_origin(Call& call) {
  const Message body = call.body();
  const Duration within(TRY(number_in(body, "within_milliseconds")).value_or(0));
  const std::optional<std::uint32_t> only = TRY(number_in(body, "version"));
  GuardedState state = TRY(call.state());
  const std::optional<state::Lock> held = TRY(state.head()).lock;
  AuthorsOfRuns authors(call.services.run_store, call.services.clock);
  const auto is_callers = [&](const state::Version& version) -> Result<bool> {
    const std::string& name = call.caller.identity.name;
    if (only && version.number != *only) return false;
    // The caller's engine has ended, so a lock that is still held is that of another job with the same name.
    if (version.who == name) return !held || held->id != version.lock_id;
    return TRY(authors.of(version)).started_by == name;
  };
  const Time since = only ? Time::min() : call.services.clock.now() - within;
  return state.complete_origins(body.at("origin"), since, is_callers).transform(done);
}

Result<Response> take_agents_origin(Call& call) {
  const Run run = TRY(call.services.jobs.check_at_work(std::get<JobToken>(call.principal)));
  const auto is_runs = [&](const state::Version& version) { return version.lock_id == run.id; };
  return TRY(call.state()).complete_origins(call.body(), run.created, is_runs).transform(done);
}

}  // namespace

void mount_questions(Mount& mount) {
  Indexes& indexes = mount.services.indexes;
  // It keeps no cursor: whatever a crash makes it miss, the next question makes up.
  mount.services.feed.subscribe("index", [&](const Event& event) -> Result<bool> {
    if (event.kind == Event::Kind::kState) indexes.note_changed(event.workspace);
    return false;
  });
  mount.chores.push_back({"indexing", 1s, std::bind_front(&Indexes::catch_up, &indexes)});
  mount.add_pages(question_pages());
  mount.add_routes({
      {"POST",
       "/api/tfkeep/v1/organizations/{org}/questions",
       kMember,
       answer_question,
       {.max_body = index::kMaxQuestionSize}},
      {"PUT",
       "/api/tfkeep/v1/organizations/{org}/workspaces/{name}/origin",
       with_role(Role::kPlan),
       take_users_origin,
       {.max_body = engine::kMaxOriginSize}},
      {"PUT",
       "/api/tfkeep/v1/job/origin",
       {AccessRule::Scope::kJob, Role::kWrite},
       take_agents_origin,
       {.max_body = engine::kMaxOriginSize}},
  });
}

}  // namespace tfkeep::server
