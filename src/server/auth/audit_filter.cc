#include "server/auth/audit_filter.h"

#include "base/text.h"
#include "server/auth/audit.h"

namespace tfkeep::server {

bool AuditFilter::operator()(const Message& entry) const {
  const auto has = [&](const char* member, const std::string& pattern) {
    return pattern.empty() || matches(pattern, entry.value(member, ""));
  };
  const auto is_in_detail = [&] {
    return to_lower(json::to_text(entry.value("detail", Message()))).contains(to_lower(text));
  };
  const bool is_by_them = has("actor", actor) || has("started_by", actor) || has("approved_by", actor);
  return Audit::is_damage(entry) || (is_by_them && has("action", action) && has("workspace", workspace) &&
                                     has("token", token) && (text.empty() || is_in_detail()));
}

}  // namespace tfkeep::server
