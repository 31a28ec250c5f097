#include "server/web/call.h"

namespace tfkeep::server {

std::string Call::rest_of_id() const {
  const std::string& id = part("id");
  return id.contains('-') ? id.substr(id.find('-') + 1) : "";
}

std::string Call::signed_url(std::string_view pattern, const std::string& id, Message claims, Duration at_most) const {
  claims.update({{"id", id}, {"token", caller.token_id}});
  std::string path(pattern);
  path.replace(path.find("{id}"), std::string_view("{id}").size(), id);
  path.replace(path.find("{ticket}"), std::string_view("{ticket}").size(),
               services.signed_tokens.issue(pattern, std::move(claims), at_most));
  return origin + path;
}

}  // namespace tfkeep::server
