#include "review/meaning/equivalences.h"

#include <format>
#include <map>

#include "review/embedded.h"
#include "review/pattern/pattern_reader.h"

namespace tfkeep::review {
namespace {

template <typename Part>
using Parts = std::map<std::string_view, Part Equivalence::*>;

Result<> set_meaning(Equivalence& entry, std::string_view name, const toml::node& node, PatternReader reader) {
  using Self = Equivalence;
  static const Parts<std::string> kTexts = {
      {"id", &Self::id}, {"default_from", &Self::default_from}, {"mirror_of", &Self::mirror_of}};
  static const Parts<Pattern> kPatterns = {
      {"type", &Self::type}, {"path", &Self::path}, {"value", &Self::value}, {"default", &Self::default_value}};
  static const Parts<Conditions> kTables = {{"where", &Self::where}, {"spellings", &Self::spellings}};
  static const Parts<bool> kSwitches = {{"set", &Self::is_set},
                                        {"one_or_many", &Self::is_one_or_many},
                                        {"ignore_case", &Self::ignores_case},
                                        {"ignore_type", &Self::ignores_type},
                                        {"ignore_indentation", &Self::ignores_indentation},
                                        {"ignore_formatting", &Self::ignores_formatting},
                                        {"duration", &Self::is_duration},
                                        {"effective", &Self::is_effective},
                                        {"recomputed", &Self::is_recomputed}};
  if (kTexts.contains(name)) {
    entry.*kTexts.at(name) = TRY(text_of(node));
  } else if (kPatterns.contains(name)) {
    entry.*kPatterns.at(name) = TRY(reader.pattern_of(node));
  } else if (kSwitches.contains(name) && node.is_boolean()) {
    entry.*kSwitches.at(name) = node.as_boolean()->get();
  } else if (kTables.contains(name) && node.is_table()) {
    entry.*kTables.at(name) = TRY(reader.conditions_of(*node.as_table()));
  } else {
    return fail_at(node, std::format("`{}` is not a part of an equivalence, or has the wrong type", name), "");
  }
  return {};
}

Result<std::vector<Equivalence>> read_entries(std::string_view text, PatternReader reader) {
  const toml::table root = toml::parse(text);
  std::vector<Equivalence> all;
  for (const toml::node* const node : entries_of(root.at("same"))) {
    Equivalence& entry = all.emplace_back();
    for (const auto& [name, part] : *node->as_table()) TRY(set_meaning(entry, name.str(), part, reader));
    if (entry.id.empty() || !entry.path) return fail_at(*node, "an equivalence needs an id and a path", "");
  }
  return all;
}

}  // namespace

Result<std::vector<Equivalence>> read_equivalences(std::string_view toml) { return read_entries(toml, {}); }

std::span<const Equivalence> built_in_equivalences() {
  static const std::vector<Equivalence> kAll = read_entries(built_in_equivalences_file(), {.checks = false}).value();
  return kAll;
}

}  // namespace tfkeep::review
