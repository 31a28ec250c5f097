#include "server/embedded_agent.h"

#include <csignal>

#include "os/platform.h"

namespace tfkeep::server {
namespace {

Result<Pool> embedded_pool(Pools& pools) {
  Pool wanted{.organization = "default", .name = "embedded", .is_default = true};
  for (Pool& pool : TRY(pools.list(wanted.organization))) {
    if (pool.name == wanted.name) return std::move(pool);
    if (pool.is_default) wanted.is_default = false;
  }
  return pools.save(the_server_itself(), std::move(wanted));
}

}  // namespace

Result<std::unique_ptr<EmbeddedAgent>> EmbeddedAgent::start(Pools& pools, Tokens& tokens, const json::Log& log,
                                                            Environment environment, const std::string& url,
                                                            const Path& ca_file, const Path& data) {
  Tokens::Issued issued = TRY(
      tokens.issue(the_server_itself(), token_for(TRY(embedded_pool(pools)), "server --agent"), Tokens::kLongestLife));
  environment.set("TFKEEP_AGENT_TOKEN", std::string(issued.text.expose()));
  os::Command command{.program = os::this_program(),
                      .arguments = {"agent", "--address", url, "--name", "embedded", "--data", data, "--with-parent"},
                      .environment = std::move(environment),
                      .has_own_session = true};
  if (!ca_file.empty()) command.arguments.append_range(std::vector<std::string>{"--ca-file", ca_file});
  return std::make_unique<EmbeddedAgent>(tokens, log, std::move(issued.token), TRY(os::Child::start(command)));
}

EmbeddedAgent::~EmbeddedAgent() {
  process_.signal(SIGTERM);
  best_effort(process_.wait());
  log_.check("revoking the embedded agent's token", tokens_.revoke(the_server_itself(), token_));
}

}  // namespace tfkeep::server
