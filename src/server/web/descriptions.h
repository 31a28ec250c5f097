#pragma once

#include <span>

#include "server/users/users.h"
#include "server/web/services.h"

// How our own API and the console both show a thing. Programs rely on these members.
namespace tfkeep::server {

Message describe(const state::Version& version, const RunAuthors& authors = {});
// With the people behind each that a run wrote.
Result<Message> describe_versions(Services& services, std::span<const state::Version> versions);
Message describe(const Grant& grant);
Message describe(const UserAccess& access, Time now);
Message describe(const Token& token, Time now);

}  // namespace tfkeep::server
