#include "tfstate/masked_state.h"

#include "base/text.h"
#include "tfstate/masked_writer.h"
#include "tfstate/sensitivity.h"

namespace tfkeep::tfstate {
namespace {

// A member of an indented object, as it would be written alone.
std::string outdented(std::string_view member) {
  std::string text;
  for (const std::string_view line : split(member, '\n')) {
    text.append(text.empty() ? "" : "\n").append(text.empty() ? line : line.substr(2));
  }
  return text;
}

}  // namespace

Result<std::unique_ptr<MaskedState>> MaskedState::of(std::string_view state) {
  return std::make_unique<MaskedState>(TRY(parse_state(state)));
}

MaskedState::MaskedState(json::Document document) : document_(std::move(document)) { find_secrets(contents_, finder_); }

std::vector<MaskedState::Instance> MaskedState::instances() const {
  std::vector<Instance> all;
  for (const Object& object : contents_.objects) {
    if (!object.is_output()) all.push_back({mask_.address(object.address), &object});
  }
  return all;
}

std::vector<MaskedState::Value> MaskedState::attributes_of(const Instance& instance) {
  const Object& object = *instance.object;
  const std::optional<json::Value> values = object.values();
  if (!values) return {};
  const std::string text = masked(*values, part_of(*values, object.record, object.part));
  const Result<json::Document> shown = json::Document::parse(text);
  if (!shown || !shown->root().is(json::Kind::kObject)) return {{"attributes", text}};
  std::vector<Value> all;
  for (const json::Value member : shown->root()) {
    if (!member.is(json::Kind::kNull)) all.push_back({std::string(member.key()), outdented(member.raw())});
  }
  return all;
}

std::vector<MaskedState::Value> MaskedState::outputs() {
  std::vector<Value> all;
  for (const Object& object : contents_.objects) {
    const std::optional<json::Value> value = object.is_output() ? object.values() : std::nullopt;
    if (!value) continue;
    const bool is_root = object.address.starts_with("output.");
    all.push_back({is_root ? std::string(object.name) : mask_.address(object.address), masked(*value, Part::kData)});
  }
  return all;
}

std::string MaskedState::masked(json::Value value, Part part) {
  json::Writer out(json::Writer::Style::kIndented);
  MaskedWriter(out, mask_).write(value, part);
  return std::string(trim(std::move(out).finish()));
}

}  // namespace tfkeep::tfstate
