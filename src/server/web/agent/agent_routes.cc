// What agents call: first with their pool's token, and then with a job's. The messages are in protocol/api/jobs.h.
#include "base/text.h"
#include "server/jobs/jobs.h"
#include "server/web/route.h"

namespace tfkeep::server {
namespace {

// Shorter than the idle time-out of any proxy, and of our own client.
constexpr Duration kPoll = std::chrono::seconds(15);

JobAccess job_of(const Call& call) { return {std::get<JobToken>(call.principal), call.access}; }
const Pool& pool_of(const Call& call) { return std::get<Pool>(call.principal); }

Result<Response> note_agent(Call& call) {
  TRY(call.services.pools.note_agent(call.caller, call.part("agent"), call.body()));
  return json_response({{"organization", pool_of(call).organization}, {"pool", pool_of(call).name}});
}

Result<Response> remove_agent(Call& call) {
  return call.services.pools.remove_agent(call.caller, call.part("agent")).transform(done);
}

Result<Response> await_offer(Call& call) {
  Response response{.status = 204, .later = std::make_shared<net::Later>(kPoll)};
  if (call.services.idle_agents.enter(pool_of(call).id, call.body().at("accepts"), response.later)) return response;
  return fail(Code::kUnavailable, "the server is stopping");
}

Result<Response> claim_job(Call& call) {
  return json_response(TRY(call.services.jobs.claim(call.caller, call.body())));
}

Result<Response> take_unsaved(Call& call) {
  const UnsavedState unsaved = TRY(call.services.jobs.open_unsaved(call.request.body, call.caller.address));
  const bool is_saved = TRY(call.services.jobs.hand_over(unsaved));
  return json_response({{"run", unsaved.job.token.run}, {"saved", is_saved}});
}

Result<Response> read_file(Call& call) {
  return Response{.body = TRY(call.services.jobs.read_file(job_of(call), call.part("file")))};
}

Result<Response> write_file(Call& call) {
  return call.services.jobs.write_file(job_of(call), call.part("file"), call.request.body).transform(done);
}

Result<Response> read_state(Call& call) {
  GuardedState::Contents contents = TRY(call.services.jobs.read_state(job_of(call)));
  return Response{.body = std::move(contents.bytes), .kept_until_sent = std::move(contents.share)};
}

Result<Response> write_state(Call& call) {
  const bool is_saved = TRY(call.services.jobs.write_state(job_of(call), call.request.body));
  return json_response({{"saved", is_saved}});
}

Result<Response> progress(Call& call) {
  const std::uint64_t offset = call.request.query("offset").and_then(parse_unsigned).value_or(0);
  return json_response(TRY(call.services.jobs.note_progress(job_of(call), offset, call.request.body)));
}

Result<Response> finish_job(Call& call) { return call.services.jobs.finish(job_of(call), call.body()).transform(done); }

}  // namespace

std::vector<Route> agent_routes() {
  constexpr AccessRule kAgent{AccessRule::Scope::kAgent};
  const auto job = [](Role role) { return AccessRule{AccessRule::Scope::kJob, role}; };
  return {
      {"PUT", "/api/tfkeep/v1/agents/{agent}", kAgent, note_agent, {.is_routine = true}},
      {"DELETE", "/api/tfkeep/v1/agents/{agent}", kAgent, remove_agent, {.is_routine = true}},
      {"POST", "/api/tfkeep/v1/agent/offers", kAgent, await_offer, {.is_routine = true, .is_poll = true}},
      {"POST", "/api/tfkeep/v1/agent/claims", kAgent, claim_job},
      {"POST", "/api/tfkeep/v1/agent/unsaved-states", kAgent, take_unsaved, {.max_body = api::kMaxFile}},
      {"GET", "/api/tfkeep/v1/job/files/{file}", job(Role::kRead), read_file},
      {"PUT", "/api/tfkeep/v1/job/files/{file}", job(Role::kRead), write_file, {.max_body = api::kMaxFile}},
      {"GET", "/api/tfkeep/v1/job/state", job(Role::kRead), read_state},
      {"PUT", "/api/tfkeep/v1/job/state", job(Role::kWrite), write_state, {.max_body = api::kMaxFile}},
      {"POST", "/api/tfkeep/v1/job/progress", job(Role::kRead), progress, {.is_routine = true}},
      {"POST", "/api/tfkeep/v1/job/outcome", job(Role::kRead), finish_job},
  };
}

}  // namespace tfkeep::server
