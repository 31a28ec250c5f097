#include "review/meaning/sets.h"

#include <format>

#include "base/text.h"
#include "json/field.h"
#include "review/embedded.h"

namespace tfkeep::review {
namespace {

using json::Field;

// The lists and sets of one schema. packaging/schema_tables.py does the same for the built-in table.
class Collections {
 public:
  explicit Collections(Field block) { add_block(block, ""); }

  std::vector<std::string> set_names() const {
    const auto name_of = [](std::string_view path) { return path.substr(path.rfind('.') + 1); };
    std::set<std::string_view> list_names;
    for (const std::string& path : lists_) list_names.insert(name_of(path));
    std::set<std::string> names;
    for (const std::string_view path : sets_) {
      if (!lists_.contains(path)) names.emplace(list_names.contains(name_of(path)) ? path : name_of(path));
    }
    return {std::from_range, names};
  }

 private:
  void add(std::string_view kind, const std::string& path) {
    if (kind == "list") lists_.insert(path);
    if (kind == "set") sets_.insert(path);
  }

  void add_type(Field type, const std::string& path) {
    if (!type.first()) return;
    const std::string_view kind = type.first().text();
    const auto second = std::ranges::next(type.begin());
    if (second == type.end()) return;
    add(kind, path);
    if (kind == "list" || kind == "set") add_type(*second, path);
    if (kind != "object") return;
    for (const json::Value member : *second) add_type(member, std::format("{}.{}", path, member.key()));
  }

  void add_nested(std::string_view mode, Field block, const std::string& path) {
    add(mode, path);
    if (mode != "map") add_block(block, path);
  }

  void add_block(Field block, const std::string& path) {
    for (const json::Value inner : block["block_types"])
      add_nested(inner.string_at("nesting_mode"), inner.find("block"), std::format("{}.{}", path, inner.key()));
    for (const json::Value attribute : block["attributes"]) {
      const std::string below = std::format("{}.{}", path, attribute.key());
      const Field nested = attribute.find("nested_type");
      if (nested) add_nested(nested["nesting_mode"].text(), nested, below);
      add_type(attribute.find("type"), below);
    }
  }

  std::set<std::string, std::less<>> lists_;  // Each path starts with a dot.
  std::set<std::string, std::less<>> sets_;
};

}  // namespace

Result<std::string> table_of_sets(std::string_view schemas) {
  const json::Document document = TRY(json::Document::parse(schemas));
  std::string table = "// The sets of each type of resource.\n";
  for (const Field provider : Field(document.root())["provider_schemas"]) {
    for (const json::Value type : provider["resource_schemas"]) {
      const std::vector<std::string> names = Collections(type.find("block")).set_names();
      if (!names.empty()) table += std::format("{} {}\n", type.key(), join(names, " "));
    }
  }
  return table;
}

bool Sets::may_ask_about(std::string_view provider) const {
  return ask_ && !provider.empty() && !provider.starts_with("terraform.io/builtin/") && !tables_.contains(provider);
}

void Sets::ask_about(std::string_view provider) {
  if (!may_ask_about(provider)) return;
  tables_.emplace(provider, ask_(provider));
  rows_.clear();
}

bool Sets::contains(std::string_view provider, std::string_view type, std::string_view path) {
  auto row = rows_.find(type);
  if (row == rows_.end()) {
    row = rows_.try_emplace(std::string(type)).first;
    const auto answer = tables_.find(provider);
    const std::string_view table =
        answer != tables_.end() && answer->second ? std::string_view(*answer->second) : built_in_sets();
    if (const std::size_t start = table.find(std::format("\n{} ", type)); start != std::string_view::npos) {
      const std::string_view names = table.substr(start + type.size() + 2);
      row->second.insert_range(split(names.substr(0, names.find('\n')), ' '));
    }
  }
  return !row->second.empty() &&
         (row->second.contains(path.substr(path.rfind('.') + 1)) || row->second.contains(std::format(".{}", path)));
}

}  // namespace tfkeep::review
