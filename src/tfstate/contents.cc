#include "tfstate/contents.h"

#include <format>

#include "base/text.h"
#include "json/writer.h"

namespace tfkeep::tfstate {
namespace {

using json::Kind;

// What the values around an object say of it.
struct Scope {
  std::string address;
  std::string_view type;
  std::string_view name;
  bool is_data_source = false;
  std::string_view provider;
};

Scope resource_scope(json::Value resource) {
  Scope scope{.address = std::string(resource.string_at("module")),
              .type = resource.string_at("type"),
              .name = resource.string_at("name"),
              .is_data_source = resource.string_at("mode") == "data",
              .provider = resource.string_at("provider")};
  if (!scope.address.empty()) scope.address += '.';
  if (scope.is_data_source) scope.address += "data.";
  scope.address.append(scope.type).append(".").append(scope.name);
  return scope;
}

// Its key is [data.]TYPE.NAME[.INDEX].
Scope legacy_resource_scope(json::Value resource, const Scope& module) {
  std::string_view key = resource.key();
  const auto last_piece = [&] { return key.substr(key.rfind('.') + 1); };
  std::string index;
  if (key.contains('.') && parse_unsigned(last_piece())) {
    index = std::format("[{}]", last_piece());
    key = key.substr(0, key.rfind('.'));
  }
  return {.address = module.address + std::string(key) + index,
          .type = resource.string_at("type"),
          .name = last_piece(),
          .is_data_source = key.starts_with("data."),
          .provider = resource.string_at("provider")};
}

std::string instance_address(json::Value instance, const Scope& resource) {
  std::string address = resource.address;
  if (const std::optional<json::Value> key = instance.find("index_key"); key && !key->is(Kind::kNull)) {
    address.append("[").append(key->is(Kind::kNumber) ? key->text() : json::quote(key->text())).append("]");
  }
  if (const std::string_view key = instance.string_at("deposed"); !key.empty()) {
    address += std::format(" (deposed {})", key);
  }
  return address;
}

class Collector {
 public:
  Contents collect(json::Value root) && {
    visit_children(root, Part::kState, {});
    return std::move(contents_);
  }

 private:
  void visit_children(json::Value parent, Part parent_part, const Scope& scope) {
    for (const json::Value child : parent) {
      const Part part = part_of(child, parent, parent_part);
      if (parent_part == Part::kOutputs) {
        contents_.objects.push_back(
            {std::format("{}output.{}", scope.address, child.key()), {}, child.key(), child, part});
      } else if (parent_part == Part::kLegacyResource && part == Part::kInstance && child.is(Kind::kArray)) {
        add_legacy_leftovers(child, scope);
      } else {
        visit(child, part, scope);
      }
    }
  }

  void visit(json::Value value, Part part, const Scope& scope) {
    if (part == Part::kData) {
      contents_.other_data.push_back(value);
      return;
    }
    switch (value.is(Kind::kObject) ? part : Part::kData) {
      case Part::kInstance:
        contents_.objects.push_back({instance_address(value, scope), scope.type, scope.name, value, part,
                                     scope.is_data_source, scope.provider});
        break;
      case Part::kResource: visit_children(value, part, resource_scope(value)); break;
      case Part::kLegacyModule: visit_children(value, part, {.address = module_prefix(value)}); break;
      case Part::kLegacyResource: visit_children(value, part, legacy_resource_scope(value, scope)); break;
      default: visit_children(value, part, scope);
    }
  }

  // Versions 1 to 3 list deposed and tainted objects without keys.
  void add_legacy_leftovers(json::Value list, const Scope& resource) {
    Scope scope = resource;
    for (std::size_t position = 0; const json::Value instance : list) {
      scope.address = std::format("{} ({} {})", resource.address, list.key(), position++);
      visit(instance, part_of(instance, list, Part::kInstance), scope);
    }
  }

  Contents contents_;
};

}  // namespace

bool Object::is_tainted() const {
  const std::optional<json::Value> legacy = record.find("tainted");
  return record.string_at("status") == "tainted" || (legacy && legacy->is_true());
}

std::optional<json::Value> Object::values() const {
  if (part == Part::kData) return record;
  if (part == Part::kOutput) return record.find("value");
  return record.find("attributes", Kind::kObject).or_else([&] { return record.find("attributes_flat"); });
}

std::vector<std::string_view> Object::dependencies() const {
  std::vector<std::string_view> all;
  if (is_output()) return all;
  for (const json::Value member : record) {
    if (member.key() != "dependencies" && member.key() != "depends_on") continue;
    for (const json::Value needed : member) all.push_back(needed.text());
  }
  return all;
}

Contents contents_of(const json::Document& state) { return Collector().collect(state.root()); }

}  // namespace tfkeep::tfstate
