#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "server/web/call.h"

namespace tfkeep::server {

// A Message would turn 1.5, true or -1 into some other number without a word.
Result<std::optional<std::uint32_t>> number_in(const Message& body, const char* name);

int status_of(Code code);
// The hint of `error` for a client, which has no access to the store. Its commands name the organization.
std::string hint_for(const Call& call, const Error& error);

Response json_response(const Message& body, int status = 200);
Response text_response(int status, std::string_view text);
inline Response done() { return {.status = 204}; }

// The engine that sent a request, if one did.
std::optional<std::string> engine_of(const net::Request& request);

// One function for each file of routes.
std::vector<Route> http_backend_routes();
std::vector<Route> organization_routes();
std::vector<Route> project_routes();
std::vector<Route> team_routes();
std::vector<Route> team_access_routes();
std::vector<Route> workspace_routes();
std::vector<Route> workspace_list_routes();
std::vector<Route> tag_routes();
std::vector<Route> variable_set_routes();
std::vector<Route> state_version_routes();
std::vector<Route> variable_routes();
std::vector<Route> run_routes();
std::vector<Route> pool_routes();
std::vector<Route> agent_routes();
std::vector<Route> login_routes();
std::vector<Route> access_routes();
std::vector<Route> admin_routes();

}  // namespace tfkeep::server
