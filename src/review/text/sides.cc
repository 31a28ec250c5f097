#include "review/text/sides.h"

#include <format>
#include <map>
#include <optional>
#include <string_view>
#include <utility>

#include "review/plan/placeholders.h"
#include "review/text/encoding.h"

namespace tfkeep::review::text {
namespace {

using Role = Entry::Role;

enum class Side : std::uint8_t { kBefore, kAfter };

// Where a term is being looked at.
struct View {
  Side side;
  bool paired;  // The same term also stands for the other side.
};

std::optional<Value> project(const Entry& entry, View parent);

Value filler(const Entry& entry, View view) {
  const bool only_marking = entry.marking != Entry::Marking::kUntouched;
  const bool same = view.paired && (entry.sign == Sign::kNone || only_marking);
  const bool before = view.side == Side::kBefore;
  const Entry::Marking unmarked_here = before ? Entry::Marking::kGained : Entry::Marking::kLost;
  Value value{.kind = Value::Kind::kString, .sensitive = !same || entry.marking != unmarked_here};
  value.text = std::format("{}sensitive {}", '\0', entry.line);
  if (!same) value.text += before ? " before" : " after";
  return value;
}

Value project_list(const Term& term, View view) {
  Value list{Value::Kind::kList};
  for (const Entry& entry : term.entries) {
    if (entry.role == Role::kHiddenRun) {
      if (view.paired)
        list.children.push_back({.kind = Value::Kind::kString, .text = std::string(kHidden) + entry.name});
    } else if (auto element = project(entry, view)) {
      list.children.push_back(*std::move(element));
    }
  }
  return list;
}

// Gathers the blocks of each type in one member of `object`.
class BlockGroups {
 public:
  explicit BlockGroups(Value& object) : members_(&object.children) {}

  void add(const Entry& entry, std::optional<Value> block) {
    const auto [found, is_new] = index_of_.try_emplace(entry.name, members_->size());
    if (is_new)
      members_->push_back({.kind = entry.label ? Value::Kind::kObject : Value::Kind::kList, .key = entry.name});
    if (!block) return;
    Value& group = (*members_)[found->second];
    block->key = entry.label.value_or("");
    // "name (known after apply)" leaves open how many blocks there will be.
    group.unknown = group.children.empty() && !entry.label && block->unknown;
    group.children.push_back(*std::move(block));
  }

 private:
  std::vector<Value>* members_;
  std::map<std::string_view, std::size_t> index_of_;
};

Value project_object(const Term& term, View view) {
  Value object{Value::Kind::kObject};
  BlockGroups blocks(object);
  bool hides_members = false;
  for (const Entry& entry : term.entries) {
    if (entry.role == Role::kHiddenRun) {
      hides_members = true;
    } else if (entry.role == Role::kBlock) {
      blocks.add(entry, project(entry, view));
    } else {
      object.children.emplace_back(project(entry, view).value_or(Value{})).key = entry.name;
    }
  }
  if (hides_members && view.paired) object.children.push_back({.key = std::string(kHidden), .text = "true"});
  return object;
}

Value project_encoded(const Term& term, View view) {
  json::Writer out(json::Writer::Style::kCompact);
  write_value(out, project(term.entries.front(), view).value_or(Value{}));
  return {.kind = Value::Kind::kString, .text = std::move(out).finish()};
}

Value project_term(const Entry& entry, const Term& term, View view) {
  switch (term.kind) {
    case Term::Kind::kLiteral: return {.text = term.text};
    case Term::Kind::kString: return {.kind = Value::Kind::kString, .text = term.text};
    case Term::Kind::kUnknown: return {.unknown = true};
    case Term::Kind::kSensitive: return filler(entry, view);
    case Term::Kind::kList: return project_list(term, view);
    case Term::Kind::kObject: return project_object(term, view);
    case Term::Kind::kEncoded: return project_encoded(term, view);
  }
  return {};
}

std::optional<Value> project(const Entry& entry, View parent) {
  const bool after = parent.side == Side::kAfter;
  if (entry.sign == (after ? Sign::kRemove : Sign::kAdd)) return std::nullopt;
  const Term& term = after && entry.becomes ? *entry.becomes : entry.term;
  if (!after && term.kind == Term::Kind::kUnknown) return std::nullopt;

  const bool survives = parent.paired && entry.sign != Sign::kAdd && entry.sign != Sign::kRemove;
  Value value = project_term(entry, term, {parent.side, survives && !entry.becomes});
  value.forces_replacement = entry.forces_replacement && (after || !survives);
  // Equal sides would hide that the string changes.
  if (after && entry.changes_whitespace && value.kind == Value::Kind::kString) value.text += '\n';
  return value;
}

json::Kind container_of(const Value& value) {
  return value.kind == Value::Kind::kList ? json::Kind::kArray : json::Kind::kObject;
}

bool is_container(const Value& value) {
  return !value.unknown && (value.kind == Value::Kind::kList || value.kind == Value::Kind::kObject);
}

}  // namespace

Sides split_sides(const Entry& entry) {
  return {project(entry, {Side::kBefore, true}).value_or(Value{}),
          project(entry, {Side::kAfter, true}).value_or(Value{})};
}

void write_value(json::Writer& out, const Value& value) {
  if (value.kind == Value::Kind::kString) {
    out.string(valid_utf8(value.text));
  } else if (!is_container(value)) {
    out.raw(value.text);
  } else {
    out.open(container_of(value));
    for (const Value& child : value.children) {
      if (value.kind == Value::Kind::kObject) {
        if (child.unknown) continue;
        out.key(valid_utf8(child.key));
      }
      write_value(out, child);
    }
    out.close(container_of(value));
  }
}

void write_mirror(json::Writer& out, const Value& value, bool Value::* flag) {
  if (!is_container(value)) {
    out.raw(value.*flag ? "true" : "false");
    return;
  }
  out.open(container_of(value));
  for (const Value& child : value.children) {
    if (value.kind == Value::Kind::kObject) {
      if (!(child.*flag) && !is_container(child)) continue;
      out.key(valid_utf8(child.key));
    }
    write_mirror(out, child, flag);
  }
  out.close(container_of(value));
}

}  // namespace tfkeep::review::text
