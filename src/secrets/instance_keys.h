#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace tfkeep::secrets {

// An instance key, as in `aws_iam_user.all["ada"]`, is a value and may be a secret. This gives `address` with
// `stand_in` for each key that `is_secret`. A provider's source is no key, and stays.
std::string mask_instance_keys(std::string_view address, std::string_view stand_in,
                               const std::function<bool(std::string_view key)>& is_secret);

}  // namespace tfkeep::secrets
