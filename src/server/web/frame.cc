#include "server/web/frame.h"

#include <algorithm>
#include <ranges>

namespace tfkeep::server {

Result<Message> frame_of(const Call& call) {
  const Identity& identity = call.caller.identity;
  const std::vector<Organization> all = TRY(call.services.organizations.open_to(identity));
  auto here = std::ranges::find(all, call.organization.name, &Organization::name);
  if (here == all.end()) here = std::ranges::find(all, "default", &Organization::name);
  if (here == all.end()) here = all.begin();
  const Rights rights = all.empty() ? Rights() : Rights(identity, *here);
  return Message{{"viewer",
                  {{"name", identity.name},
                   {"organizations", all | std::views::transform(&Organization::name) | std::ranges::to<std::vector>()},
                   {"is_operator", identity.is_operator()},
                   {"is_admin", rights.everywhere() == Role::kAdmin},
                   {"may_create", rights.may_create_any()},
                   {"reads_modules", rights.reads_modules()},
                   {"csrf", call.form_token}}},
                 {"org", all.empty() ? "" : here->name},
                 {"query", call.request.query()},
                 {"now", call.services.clock.now()}};
}

}  // namespace tfkeep::server
