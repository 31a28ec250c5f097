#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "json/reader.h"
#include "secrets/memo.h"
#include "secrets/names.h"
#include "secrets/needles.h"
#include "secrets/reason.h"

namespace tfkeep::secrets {

// Finds the secrets in JSON documents of any layout, in time and memory linear in their size.
//
// First tell it what is known (`mark`) and where else to look (`search`), in every document concerned. Then ask `why`.
// A secret learnt from one document is recognised in all. Documents must stay in place while it lives.
class Finder {
 public:
  // `value` is a secret, with all that is in it. A null never is. A value keeps the first reason it is given.
  void mark(json::Value value, Reason reason);

  // Marks whatever at or below `value` is a secret by its name or shape. `name` is what `value` itself is called.
  void search(json::Value value, std::string_view name);

  // Why `value` as a whole is a secret, if it is. A container that is not may still hold some.
  std::optional<Reason> why(json::Value value) const;
  // Why text that is not a value, such as a key, is a secret, if it is.
  std::optional<Reason> why(std::string_view text) const;
  // Whether `value` was marked. If not, `why` depends on its text alone.
  bool is_marked(json::Value value) const { return mark_of(value).has_value(); }

 private:
  using Marks = std::vector<std::optional<Reason>>;  // By the index of a value.

  std::optional<Reason> mark_of(json::Value value) const {
    const auto marks = marks_.find(&value.document());
    return marks == marks_.end() ? std::nullopt : marks->second[value.index()];
  }
  std::optional<Reason> search_text(json::Value value);
  std::optional<Reason> find_copy(std::string_view text) const;

  void learn(std::string_view secret);
  void learn_parts(json::Value value);

  std::map<const json::Document*, Marks> marks_;
  Needles needles_;
  Names names_;
  // Going over a text again would teach nothing new.
  Memo<std::optional<Reason>, std::string_view> searched_;
  Recent learnt_;
  Recent taken_apart_;
};

}  // namespace tfkeep::secrets
