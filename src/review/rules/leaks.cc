#include "review/rules/leaks.h"

#include <algorithm>
#include <array>

#include "review/diff/walk.h"

namespace tfkeep::review {
namespace {

using Kind = Value::Kind;

// The engine prints these attributes whether or not they change.
constexpr auto kAlwaysPrinted = std::to_array<std::string_view>({"id", "name", "tags"});

// Follows the engine's way of printing, not ours: it compares blocks slot by slot, so a shifted block prints whole.
class Printer {
 public:
  std::vector<Leak> leaks() && { return std::move(leaks_); }

  void print(const Value& value) {
    walk(value, trail_, [this](const Value& node) {
      if (node.key_would_leak) leaks_.push_back({trail_, secrets::Reason::kCopy});
      if (node.is_withheld) return false;
      if (node.would_leak) leaks_.push_back({trail_, *node.secret});
      return node.holds_secret && !node.would_leak;
    });
  }

  void print_labels(const Value& object) {
    if (object.is_withheld) return;
    for (const std::string_view name : kAlwaysPrinted) {
      if (const Value* const label = object.find(name)) print_at({.node = label});
    }
  }

  void print_difference(const Value& before, const Value& after) {
    if (before.is_withheld || after.is_withheld || (!before.holds_secret && !after.holds_secret)) return;
    if (same(before, after)) return;
    if (before.is(Kind::kMap) && after.is(Kind::kMap)) {
      print_members(before, after);
    } else if (before.is(Kind::kList) && after.is(Kind::kList)) {
      print_elements(before, after);
    } else if (before.encoding == Value::Encoding::kJson && after.encoding == before.encoding && !before.would_leak &&
               !after.would_leak) {
      print_difference(*before.document, *after.document);
    } else {
      print(before);
      print(after);
    }
  }

 private:
  void print_at(Step step) {
    trail_.push_back(std::move(step));
    print(*trail_.back().node);
    trail_.pop_back();
  }

  void print_difference_at(Step step, const Value& before) {
    trail_.push_back(std::move(step));
    print_difference(before, *trail_.back().node);
    trail_.pop_back();
  }

  void print_members(const Value& before, const Value& after) {
    for (const Value& earlier : before.children) {
      if (after.find(earlier.key) == nullptr) print_at({.node = &earlier});
    }
    for (const Value& later : after.children) {
      if (const Value* const earlier = before.find(later.key)) {
        print_difference_at({.node = &later}, *earlier);
      } else {
        print_at({.node = &later});
      }
    }
  }

  void print_elements(const Value& before, const Value& after) {
    const std::vector<Step> earlier = steps_into(before);
    const std::vector<Step> later = steps_into(after);
    const auto same_identity = [](const Value* one, const Value* other) { return same(*one, *other); };
    for (std::size_t i = 0; i < std::max(earlier.size(), later.size()); ++i) {
      if (i < earlier.size() && i < later.size() &&
          std::ranges::equal(earlier[i].identity, later[i].identity, same_identity)) {
        print_difference_at(later[i], *earlier[i].node);
        continue;
      }
      if (i < earlier.size()) print_at(earlier[i]);
      if (i < later.size()) print_at(later[i]);
    }
  }

  Trail trail_;
  std::vector<Leak> leaks_;
};

}  // namespace

std::vector<Leak> find_leaks(const Subject& subject, bool is_printed) {
  Printer printer;
  if (is_printed || subject.import_id) {
    printer.print(subject.before);
    printer.print(subject.after);
  } else {
    if (!subject.type.empty() && !subject.after.is_withheld) printer.print_labels(subject.before);
    if (subject.action != Action::kForget) printer.print_difference(subject.before, subject.after);
  }
  return std::move(printer).leaks();
}

}  // namespace tfkeep::review
