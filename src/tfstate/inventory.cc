#include "tfstate/inventory.h"

#include <format>

#include "tfstate/mask.h"
#include "tfstate/sensitivity.h"

namespace tfkeep::tfstate {
namespace {

using json::Kind;

class Inventory {
 public:
  explicit Inventory(const secrets::Finder& finder) : finder_(finder), mask_(finder, ViewMode::kRedacted) {}

  void add_object(const Object& object) {
    address_ = mask_.address(object.address);
    const std::optional<json::Value> values = object.values();
    if (values) add_below(*values, "");
    if (object.part == Part::kData) return;
    for (const json::Value member : object.record) {
      const Part part = part_of(member, object.record, object.part);
      const bool may_hold_secrets = part == Part::kData || part == Part::kAttributes ||
                                    (part == Part::kPrivate && member.text() != kEmptyPrivateData);
      if (!may_hold_secrets || (values && member.index() == values->index())) continue;
      add_below(member, std::format("({})", mask_.member_path("", member.key())));
    }
  }

  void add_top_level(json::Value member) {
    address_ = mask_.member_path("", member.key());
    add_below(member, "");
  }

  std::vector<SecretLocation> finish() && { return std::move(locations_); }

 private:
  static constexpr std::string_view kEmptyPrivateData = "bnVsbA==";  // "null" in base64.

  void add_below(json::Value value, const std::string& path) {
    if (const std::optional<secrets::Reason> reason = finder_.why(value)) {
      locations_.push_back({address_, path, std::string(to_string(*reason))});
    } else if (const std::optional<json::Value> inner = dynamic_value(value)) {
      add_below(*inner, path);
    } else if (value.is(Kind::kArray)) {
      for (std::size_t i = 0; const json::Value element : value) add_below(element, std::format("{}[{}]", path, i++));
    } else {
      for (const json::Value member : value) add_member(member, mask_.member_path(path, member.key()));
    }
  }

  void add_member(json::Value member, const std::string& path) {
    if (mask_.is_secret_key(member.key())) {
      locations_.push_back({address_, path, std::format("its key: {}", to_string(*finder_.why(member.key())))});
    }
    add_below(member, path);
  }

  const secrets::Finder& finder_;
  Mask mask_;
  std::string address_;
  std::vector<SecretLocation> locations_;
};

}  // namespace

Result<std::vector<SecretLocation>> list_secrets(std::string_view state) {
  const json::Document document = TRY(parse_state(state));
  const Contents contents = contents_of(document);
  secrets::Finder finder;
  find_secrets(contents, finder);

  Inventory inventory(finder);
  for (const Object& object : contents.objects) inventory.add_object(object);
  for (const json::Value member : document.root()) {
    const Part part = part_of(member, document.root(), Part::kState);
    if (part == Part::kData || part == Part::kCheck) inventory.add_top_level(member);
  }
  return std::move(inventory).finish();
}

}  // namespace tfkeep::tfstate
