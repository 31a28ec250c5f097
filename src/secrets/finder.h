#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "json/reader.h"
#include "secrets/names.h"
#include "secrets/reason.h"
#include "secrets/scan/memo.h"
#include "secrets/scan/needles.h"

namespace tfkeep::secrets {

// Finds the secrets in JSON documents of any layout, in time and memory linear in their size.
//
// First tell it what is known (`mark`) and where else to look (`search`), in every document concerned. Then ask `why`.
// A secret learnt from one document is recognised in all. Documents must stay in place while it lives.
class Finder {
 public:
  // With kValue, a script or a document that holds a secret is itself one. With kPart only the secret in it is, and
  // `mask` can show the rest. kPart also tells a copy of a secret from ordinary text that a secret shares.
  enum class Grain : std::uint8_t { kValue, kPart };
  explicit Finder(Grain grain = Grain::kValue) : grain_(grain) {}

  // `value` is a secret, with all that is in it. A null never is. A value keeps the first reason it is given.
  void mark(json::Value value, Reason reason) { mark(value, reason, /*is_in_secret=*/false); }
  // `value` is hidden as a declared one is, but its text is not known to be a secret anywhere else.
  void mark_as_formality(json::Value value);
  // `secret` is one, though no document that this will see says so.
  void know(std::string_view secret);

  // Marks whatever at or below `value` is a secret by its name or shape. `name` is what `value` itself is called.
  void search(json::Value value, std::string_view name);

  // Why `value` as a whole is a secret, if it is. A container that is not may still hold some.
  std::optional<Reason> why(json::Value value) const;
  // Why text that is not a value, such as a key, is a secret, if it is.
  std::optional<Reason> why(std::string_view text) const;
  // Whether `value` was marked. If not, `why` depends on its text alone.
  bool is_marked(json::Value value) const { return mark_of(value).has_value(); }

  // The rest needs kPart.

  // Whether all of `value` was marked, and not only for something that it holds.
  bool is_wholly_marked(json::Value value) const;
  // How a value with this very text was marked, if all of one was.
  std::optional<Reason> original_of(std::string_view text) const;
  // Why `text` holds a secret that is known from elsewhere, if it does.
  std::optional<Reason> find_copy(std::string_view text) const;
  // Whether `text` holds a secret that YAML's parser might take apart.
  bool holds_secret_with_syntax(std::string_view text) const { return with_syntax_.find_in(text).has_value(); }
  // `text` with `stand_in` for its secrets, and as many lines as before. Absent if nothing would be left, or if it is
  // not certain where a secret ends.
  std::optional<std::string> mask(std::string_view text, std::string_view stand_in) const;

 private:
  using Marks = std::vector<std::optional<Reason>>;  // By the index of a value.

  std::optional<Reason> mark_of(json::Value value) const {
    const auto marks = marks_.find(&value.document());
    return marks == marks_.end() ? std::nullopt : marks->second[value.index()];
  }
  void set_mark(json::Value value, Reason reason);
  void mark(json::Value value, Reason reason, bool is_in_secret);
  std::optional<Reason> search_text(json::Value value);
  std::optional<Reason> find_needle(std::string_view text) const;

  void learn(std::string_view secret, bool is_ordinary);
  void learn_bytes(std::string_view bytes, bool is_ordinary);
  void learn_hashes(std::string_view bytes);
  void learn_parts(json::Value value);

  Grain grain_;
  std::map<const json::Document*, Marks> marks_;
  Needles needles_;
  Names names_;
  // Going over a text again would teach nothing new.
  Memo<std::optional<Reason>, std::string_view> searched_;
  Recent learnt_;
  Recent taken_apart_;

  // With kValue these stay empty.
  Needles ordinary_;
  Needles with_syntax_;
  Needles lines_;  // Of the secrets that have several.
  std::unordered_map<std::string_view, Reason> originals_;
};

// The parts of `text`, under any encoding, that are secrets by their names or shapes: the password in a URL, say.
std::set<std::string> secrets_within(std::string_view text);

}  // namespace tfkeep::secrets
