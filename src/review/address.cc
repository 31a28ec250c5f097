#include "review/address.h"

#include <algorithm>

#include "review/report.h"
#include "secrets/instance_keys.h"

namespace tfkeep::review {

MaskedAddress mask_address(std::string_view address, Sensitivity& sensitivity) {
  std::string masked = secrets::mask_instance_keys(
      address, kSensitiveText, [&](std::string_view key) { return sensitivity.why(key).has_value(); });
  const bool had_secret = masked != address;
  return {std::move(masked), family_of(address), had_secret};
}

std::string family_of(std::string_view address) {
  std::string family;
  for (std::size_t open = 0; (open = address.find('[')) != std::string_view::npos;) {
    const bool is_quoted = address.substr(open).starts_with("[\"");
    std::size_t end = open + (is_quoted ? 2 : 1);
    while (end < address.size() && address[end] != (is_quoted ? '"' : ']')) end += address[end] == '\\' ? 2 : 1;
    family.append(address.substr(0, open)).append("[*]");
    address.remove_prefix(std::min(end + (is_quoted ? 2 : 1), address.size()));
  }
  return family.append(address);
}

std::string resource_of(std::string_view address) {
  std::string name = family_of(address);
  for (std::size_t key = 0; (key = name.find("[*]", key)) != std::string::npos;) name.erase(key, 3);
  return name.substr(0, name.find(" ("));
}

}  // namespace tfkeep::review
