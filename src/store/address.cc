#include "store/address.h"

#include <format>

#include "base/text.h"

namespace tfkeep::store {

Result<std::vector<std::string>> endpoints_of(const net::Address& address, int default_port) {
  std::vector<std::string> endpoints;
  for (const std::string_view entry : split(address.authority, ',')) {
    const std::string_view host = trim(entry);
    if (!net::is_made_of(host, "-_.:[]")) return fail(Code::kInvalid, "a host is missing or malformed");
    const bool has_port = host.contains(':') && !host.ends_with(']');
    endpoints.push_back(std::format("{}://{}{}", address.scheme.ends_with("+http") ? "http" : "https", host,
                                    has_port ? "" : std::format(":{}", default_port)));
  }
  TRY(address.allow_only({}));
  return endpoints;
}

}  // namespace tfkeep::store
