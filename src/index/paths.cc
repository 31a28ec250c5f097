#include "index/paths.h"

#include "json/writer.h"
#include "review/value_text.h"
#include "secrets/instance_keys.h"
#include "tfstate/mask.h"
#include "tfstate/sensitivity.h"

namespace tfkeep::index {

Paths::Paths(const tfstate::Contents& contents) : sensitivity_(tfstate::kHidden) {
  tfstate::find_secrets(contents, sensitivity_.finder());
  for (const tfstate::Object& object : contents.objects)
    sensitivity_.search(object.values(), {}, review::Sensitivity::Reading::kEveryDocument);
}

std::string Paths::address(std::string_view address) {
  return secrets::mask_instance_keys(address, tfstate::kHidden,
                                     [&](std::string_view key) { return sensitivity_.why(key).has_value(); });
}

void Paths::append_key(std::string& path, json::Value member, review::Level level) {
  const auto is_secret = [&](std::string_view text) { return sensitivity_.why(text).has_value(); };
  std::string_view key = member.key();
  if (is_secret_key_.get(member, is_secret) && !review::is_schema_key(key, level)) key = tfstate::kHidden;
  if (review::is_identifier(key)) {
    path.append(path.empty() ? 0 : 1, '.').append(key);
  } else {
    path.append("[").append(json::quote(key)).append("]");
  }
}

void Paths::append_index(std::string& path, std::size_t index) {
  path.append("[").append(std::to_string(index)).append("]");
}

}  // namespace tfkeep::index
