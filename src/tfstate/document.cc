#include "tfstate/document.h"

#include <algorithm>
#include <array>
#include <set>

#include "json/reader.h"
#include "json/writer.h"
#include "tfstate/contents.h"
#include "tfstate/layout.h"

namespace tfkeep::tfstate {
namespace {

using json::Kind;

Stamp stamp_of(std::string_view text) {
  const Result<json::Document> document = json::Document::parse(text);
  if (!document) return {};
  Stamp stamp;
  if (const auto serial = document->root().find("serial")) stamp.serial = serial->to_unsigned();
  if (const auto lineage = document->root().find("lineage", Kind::kString)) stamp.lineage = lineage->text();
  return stamp;
}

// The members before the first nested value, as an object of their own. The engines write the stamp among them.
std::string leading_members(std::string_view state) {
  constexpr std::size_t kLongestLead = 1024;
  const std::string_view start = state.substr(0, kLongestLead);
  return std::string(start.substr(0, start.find_first_of("{[", start.find('{') + 1))) + "null}";
}

// Versions 1 to 3 record no exact types. The engines infer them like this when they upgrade a state.
void write_implied_type(json::Writer& out, json::Value value) {
  switch (value.kind()) {
    case Kind::kNull: out.string("dynamic"); return;
    case Kind::kBoolean: out.string("bool"); return;
    case Kind::kNumber: out.string("number"); return;
    case Kind::kString: out.string("string"); return;
    case Kind::kArray:
    case Kind::kObject: break;
  }
  out.open(Kind::kArray);
  out.string(value.is(Kind::kObject) ? "object" : "tuple");
  out.open(value.kind());
  for (const json::Value child : value) write_implied_type(value.is(Kind::kObject) ? out.key(child.key()) : out, child);
  out.close(value.kind());
  out.close(Kind::kArray);
}

void write_upgraded_output(json::Writer& out, json::Value output) {
  const json::Value value = output.find("value").value_or(output);  // Version 1 has the bare value.
  out.key(output.key()).open(Kind::kObject);
  out.key("value").raw(value.raw());
  write_implied_type(out.key("type"), value);
  if (is_sensitive_output(output)) out.key("sensitive").raw("true");
  out.close(Kind::kObject);
}

// The object that holds the root module's outputs.
std::optional<json::Value> root_module(json::Value state, std::uint64_t version) {
  if (version == kCurrentFormat) return state;
  const std::optional<json::Value> modules = state.find("modules", Kind::kArray);
  if (!modules) return std::nullopt;
  const auto root = std::ranges::find_if(*modules, [](json::Value module) { return module_prefix(module).empty(); });
  return root == modules->end() ? std::nullopt : std::optional(*root);
}

using Objects = std::set<std::pair<std::string, std::string_view>>;

Result<Objects> objects_in(std::string_view state) {
  const json::Document document = TRY(parse_state(state));
  Objects objects;
  for (Object& object : contents_of(document).objects) objects.emplace(std::move(object.address), object.record.raw());
  return objects;
}

bool has_address(const Objects& objects, const std::string& address) {
  const auto first = objects.lower_bound({address, {}});
  return first != objects.end() && first->first == address;
}

}  // namespace

Stamp read_stamp(std::string_view state) {
  Stamp stamp = stamp_of(leading_members(state));
  return stamp.serial && stamp.lineage ? stamp : stamp_of(state);
}

std::optional<std::string> with_serial(std::string_view state, std::uint64_t serial) {
  const Result<json::Document> document = json::Document::parse(state);
  if (!document || is_encrypted_envelope(document->root())) return std::nullopt;
  return document->root().find("serial", Kind::kNumber).transform([&](json::Value old) {
    const auto offset = static_cast<std::size_t>(old.raw().data() - state.data());
    return std::string(state).replace(offset, old.raw().size(), std::to_string(serial));
  });
}

bool looks_like_state(std::string_view bytes) {
  const Result<json::Document> document = json::Document::parse(bytes);
  if (!document) return false;
  const json::Value root = document->root();
  constexpr std::array kCompanions = {"serial", "lineage", "outputs", "resources", "modules"};
  return is_encrypted_envelope(root) ||
         (root.find("version", Kind::kNumber) &&
          std::ranges::any_of(kCompanions, [&](const char* name) { return root.find(name).has_value(); }));
}

Result<std::size_t> count_managed(std::string_view state) {
  const json::Document document = TRY(parse_state(state));
  const auto is_managed = [](const Object& object) { return !object.is_output() && !object.is_data_source; };
  return static_cast<std::size_t>(std::ranges::count_if(contents_of(document).objects, is_managed));
}

bool is_empty(std::string_view state) {
  const Result<json::Document> document = parse_state(state);
  return document && std::ranges::all_of(contents_of(*document).objects, &Object::is_data_source);
}

bool is_encrypted(std::string_view state) {
  if (!state.contains("encrypted_data")) return false;
  const Result<json::Document> document = json::Document::parse(state);
  return document && is_encrypted_envelope(document->root());
}

bool takes_side(std::string_view state, std::string_view side, std::string_view other, std::string_view base) {
  const Result<Objects> own = objects_in(state);
  const Result<Objects> ours = objects_in(side);
  const Result<Objects> theirs = objects_in(other);
  if (!own || !ours || !theirs) return false;
  const Objects before = objects_in(base).value_or(Objects());

  enum Sign : std::uint8_t { kHasOurs, kHasWhatTheyRemoved, kLacksTheirs, kLacksWhatWeRemoved };
  std::set<Sign> signs;
  for (const auto& one : *ours) {
    if (own->contains(one) && !theirs->contains(one))
      signs.insert(before.contains(one) ? kHasWhatTheyRemoved : kHasOurs);
  }
  for (const auto& one : *theirs) {
    if (own->contains(one) || ours->contains(one)) continue;
    if (!before.contains(one)) {
      signs.insert(kLacksTheirs);
    } else if (!has_address(*own, one.first) && !has_address(*ours, one.first)) {
      signs.insert(kLacksWhatWeRemoved);
    }
  }
  return signs.size() > 1;  // One alone may be a coincidence.
}

bool lacks_any_of(std::string_view state, std::string_view other) {
  const Result<Objects> own = objects_in(state);
  const Result<Objects> theirs = objects_in(other);
  return own && theirs && std::ranges::any_of(*theirs, [&](const auto& one) { return !has_address(*own, one.first); });
}

Result<std::string> outputs_only(std::string_view state) {
  const json::Document document = TRY(parse_state(state));
  const json::Value root = document.root();
  const std::uint64_t version = *root.find("version")->to_unsigned();
  const std::optional<json::Value> module = root_module(root, version);
  const std::optional<json::Value> outputs = module ? module->find("outputs") : std::nullopt;
  if (outputs && !outputs->is(Kind::kObject) && !outputs->is(Kind::kNull)) {
    return fail(Code::kInvalid, "the state's outputs are not a JSON object");
  }

  json::Writer out(json::Writer::Style::kIndented);
  out.open(Kind::kObject);
  out.key("version").raw(std::to_string(kCurrentFormat));
  for (const char* name : {"terraform_version", "serial", "lineage"}) {
    if (const std::optional<json::Value> member = root.find(name)) out.key(name).raw(member->raw());
  }
  out.key("outputs");
  if (!outputs || !outputs->has_children()) {
    out.raw("{}");
  } else if (version == kCurrentFormat) {
    out.raw(outputs->raw());
  } else {
    out.open(Kind::kObject);
    for (const json::Value output : *outputs) write_upgraded_output(out, output);
    out.close(Kind::kObject);
  }
  out.key("resources").raw("[]");
  out.close(Kind::kObject);
  return std::move(out).finish();
}

}  // namespace tfkeep::tfstate
