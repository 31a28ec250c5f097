#include "secrets/declared.h"

#include <algorithm>

#include "base/text.h"
#include "secrets/names.h"

namespace tfkeep::secrets {
namespace {

struct Row {
  std::string_view type;
  std::string_view paths;  // Separated by spaces.
};

// NOLINTNEXTLINE(modernize-avoid-c-arrays): the generated rows set the size.
constexpr Row kRows[] = {
#include "secrets/declared_table.inc"
};
static_assert(std::ranges::is_sorted(kRows, {}, &Row::type));

}  // namespace

std::vector<std::string_view> declared_sensitive(std::string_view type) {
  const Row* const row = std::ranges::lower_bound(kRows, type, {}, &Row::type);
  if (row == std::end(kRows) || row->type != type) return {};
  return split(row->paths, ' ');
}

json::Field needlessly_declared(std::string_view type, json::Field attributes) {
  const bool is_plain = type == "aws_ssm_parameter" && attributes["type"].text().starts_with("String");
  return is_plain ? attributes["value"] : json::Field();
}

std::vector<std::string_view> generated_secrets(std::string_view type, std::string_view name) {
  if (type != "random_string" && type != "random_id" && type != "random_uuid") return {};
  if (name != "key" && !name.ends_with("_key") && !is_secret_name(name)) return {};
  return {"b64", "b64_std", "b64_url", "dec", "hex", "id", "result"};
}

}  // namespace tfkeep::secrets
