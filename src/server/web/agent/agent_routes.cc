// What agents call: first with their pool's token, and then with a job's. The messages are in protocol/api/jobs.h.
#include "base/text.h"
#include "server/jobs/job_state.h"
#include "server/web/pollers.h"
#include "server/web/route.h"

namespace tfkeep::server {
namespace {

using json::Message;
using net::Response;

// Shorter than the idle time-out of any proxy, and of our own client.
constexpr Duration kPoll = std::chrono::seconds(15);

JobAccess job_of(const Call& call) { return {call.job, call.access}; }

Result<Response> note_agent(Call& call) {
  TRY(call.services.pools.note_agent(call.caller, call.part("agent"), call.body()));
  return json_response({{"organization", call.pool.organization}, {"pool", call.pool.name}});
}

Result<Response> remove_agent(Call& call) {
  return call.services.pools.remove_agent(call.caller, call.part("agent")).transform(done);
}

Result<Response> await_offer(Call& call) {
  Response response{.status = 204, .later = std::make_shared<net::Later>(kPoll)};
  if (call.services.idle_agents.enter(call.pool.id, call.body().at("accepts"), response.later)) return response;
  return fail(Code::kUnavailable, "the server is stopping");
}

Result<Response> claim(Call& call) { return json_response(TRY(claim_job(call.services, call.caller, call.body()))); }

Result<Response> take_unsaved(Call& call) {
  const Unsaved unsaved = TRY(open_unsaved(call.services, call.request.body, call.caller.address));
  const bool is_saved = TRY(hand_over(call.services, unsaved));
  return json_response({{"run", unsaved.job.token.run}, {"saved", is_saved}});
}

Result<Response> read_file(Call& call) {
  return Response{.body = TRY(read_job_file(call.services, job_of(call), call.part("file")))};
}

Result<Response> write_file(Call& call) {
  return write_job_file(call.services, job_of(call), call.part("file"), call.request.body).transform(done);
}

Result<Response> read_state(Call& call) {
  GuardedState::Contents contents = TRY(read_job_state(call.services, job_of(call)));
  return Response{.body = std::move(contents.bytes), .kept_until_sent = std::move(contents.share)};
}

Result<Response> write_state(Call& call) {
  const bool is_saved = TRY(write_job_state(call.services, job_of(call), call.request.body));
  return json_response({{"saved", is_saved}});
}

Result<Response> progress(Call& call) {
  const std::uint64_t offset = call.request.query("offset").and_then(parse_unsigned).value_or(0);
  return json_response(TRY(note_progress(call.services, job_of(call), offset, call.request.body)));
}

Result<Response> finish(Call& call) { return finish_job(call.services, job_of(call), call.body()).transform(done); }

}  // namespace

std::vector<Route> agent_routes() {
  constexpr AccessRule kAgent{AccessRule::Scope::kAgent};
  const auto job = [](Role role) { return AccessRule{AccessRule::Scope::kJob, role}; };
  return {
      {"PUT", "/api/tfkeep/v1/agents/{agent}", kAgent, note_agent},
      {"DELETE", "/api/tfkeep/v1/agents/{agent}", kAgent, remove_agent},
      {"POST", Pollers::kPattern, kAgent, await_offer},
      {"POST", "/api/tfkeep/v1/agent/claims", kAgent, claim},
      {"POST", "/api/tfkeep/v1/agent/unsaved-states", kAgent, take_unsaved, api::kMaxFile},
      {"GET", "/api/tfkeep/v1/job/files/{file}", job(Role::kRead), read_file},
      {"PUT", "/api/tfkeep/v1/job/files/{file}", job(Role::kRead), write_file, api::kMaxFile},
      {"GET", "/api/tfkeep/v1/job/state", job(Role::kRead), read_state},
      {"PUT", "/api/tfkeep/v1/job/state", job(Role::kWrite), write_state, api::kMaxFile},
      {"POST", "/api/tfkeep/v1/job/progress", job(Role::kRead), progress},
      {"POST", "/api/tfkeep/v1/job/outcome", job(Role::kRead), finish},
  };
}

}  // namespace tfkeep::server
