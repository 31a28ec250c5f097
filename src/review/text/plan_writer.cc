#include "review/text/plan_writer.h"

#include <format>
#include <string_view>
#include <utility>

#include "review/text/encoding.h"
#include "review/text/lines.h"

namespace tfkeep::review::text {
namespace {

constexpr std::size_t kPathBytesPerTextByte = 64;

std::string_view actions_json(Action action) {
  switch (action) {
    case Action::kNoOp: return R"(["no-op"])";
    case Action::kCreate: return R"(["create"])";
    case Action::kRead: return R"(["read"])";
    case Action::kUpdate: return R"(["update"])";
    case Action::kDelete: return R"(["delete"])";
    case Action::kForget: return R"(["forget"])";
    case Action::kDeleteThenCreate: return R"(["delete","create"])";
    case Action::kCreateThenDelete: return R"(["create","delete"])";
    case Action::kCreateThenForget: return R"(["create","forget"])";
    case Action::kForgetThenCreate: return R"(["forget","create"])";
  }
  return "[]";
}

// The sign that says on which sides the resource exists.
Sign sign_of(Action action) {
  if (action == Action::kCreate || action == Action::kRead) return Sign::kAdd;
  return action == Action::kDelete || action == Action::kForget ? Sign::kRemove : Sign::kChange;
}

void write_unless_empty(json::Writer& out, std::string_view key, std::string_view text) {
  if (!text.empty()) out.key(key).string(valid_utf8(text));
}

void write_change_members(json::Writer& out, Action action, const Sides& sides) {
  out.key("actions").raw(actions_json(action));
  write_value(out.key("before"), sides.before);
  write_value(out.key("after"), sides.after);
  write_mirror(out.key("after_unknown"), sides.after, &Value::unknown);
  write_mirror(out.key("before_sensitive"), sides.before, &Value::sensitive);
  write_mirror(out.key("after_sensitive"), sides.after, &Value::sensitive);
}

// `opening` opens two objects, the inner of which has the address.
void write_addresses(json::Writer& out, std::string_view key, const std::vector<std::string>& addresses,
                     std::string_view opening) {
  if (addresses.empty()) return;
  out.key(key).open(json::Kind::kArray);
  for (const std::string& address : addresses)
    out.raw(std::format("{}{}}}}}", opening, json::quote(valid_utf8(address))));
  out.close(json::Kind::kArray);
}

std::string closed(json::Writer& out, json::Kind container) {
  out.close(container);
  return std::move(out).finish();
}

}  // namespace

PlanWriter::PlanWriter(std::size_t text_size) : path_bytes_left_(text_size * kPathBytesPerTextByte) {
  changes_.open(json::Kind::kArray);
  drift_.open(json::Kind::kArray);
  outputs_.open(json::Kind::kObject);
}

Result<> PlanWriter::add_resource(Resource resource) {
  resource.body.sign = sign_of(resource.action);
  const Sides sides = split_sides(resource.body);

  json::Writer& out = resource.section == Resource::Section::kDrift ? drift_ : changes_;
  out.open(json::Kind::kObject);
  out.key("address").string(valid_utf8(resource.address));
  write_unless_empty(out, "previous_address", resource.previous_address);
  out.key("mode").string(resource.mode);
  out.key("type").string(valid_utf8(resource.type));
  out.key("name").string(valid_utf8(resource.name));
  write_unless_empty(out, "deposed", resource.deposed);
  write_unless_empty(out, "action_reason", resource.reason);

  out.key("change").open(json::Kind::kObject);
  write_change_members(out, resource.action, sides);
  if (is_replacement(resource.action)) {
    out.key("replace_paths").open(json::Kind::kArray);
    std::string path;
    if (!write_replace_paths(out, sides.after, path) || !write_replace_paths(out, sides.before, path)) {
      return fail_at(resource.body.line, "the paths that force this replacement are too many and too long");
    }
    out.close(json::Kind::kArray);
  }
  if (resource.import_id) {
    out.key("importing").open(json::Kind::kObject);
    write_unless_empty(out, "id", *resource.import_id);
    out.close(json::Kind::kObject);
  }
  out.close(json::Kind::kObject);
  out.close(json::Kind::kObject);
  return {};
}

// `path` holds the steps to `value` as JSON, each after a comma. False if the allowance runs out.
bool PlanWriter::write_replace_paths(json::Writer& out, const Value& value, std::string& path) {
  if (value.forces_replacement && !path.empty()) {
    if (path.size() > path_bytes_left_) return false;
    path_bytes_left_ -= path.size();
    out.raw(std::format("[{}]", std::string_view(path).substr(1)));
  }
  const std::size_t length = path.size();
  for (std::size_t index = 0; index < value.children.size(); ++index) {
    const Value& child = value.children[index];
    path += ',';
    path += value.kind == Value::Kind::kList ? std::to_string(index) : json::quote(valid_utf8(child.key));
    if (!write_replace_paths(out, child, path)) return false;
    path.resize(length);
  }
  return true;
}

void PlanWriter::add_output(const Entry& output) {
  const std::string name = valid_utf8(output.name);
  const std::size_t use = ++output_uses_[name];
  outputs_.key(use == 1 ? name : std::format("{} ({})", name, use)).open(json::Kind::kObject);
  write_change_members(outputs_, action_of(output.sign), split_sides(output));
  outputs_.close(json::Kind::kObject);
}

std::string PlanWriter::finish(const Remarks& remarks) && {
  json::Writer out(json::Writer::Style::kCompact);
  out.open(json::Kind::kObject);
  out.key("format_version").string("1.2");
  out.key("resource_changes").raw(closed(changes_, json::Kind::kArray));
  out.key("resource_drift").raw(closed(drift_, json::Kind::kArray));
  out.key("output_changes").raw(closed(outputs_, json::Kind::kObject));
  if (remarks.errored) out.key("errored").raw("true");
  if (remarks.is_targeted) out.key("complete").raw("false");
  write_addresses(out, "checks", remarks.failed_checks, R"({"status":"fail","address":{"to_display":)");
  write_addresses(out, "deferred_changes", remarks.deferred, R"({"resource_change":{"address":)");
  return closed(out, json::Kind::kObject);
}

}  // namespace tfkeep::review::text
