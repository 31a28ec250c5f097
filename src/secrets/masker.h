#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/result.h"
#include "json/writer.h"

namespace tfkeep::secrets {

// Takes known secrets out of text, in each of their forms (see secret_forms.h), whatever colour codes are in between.
// Anything shorter than four bytes occurs by chance, and is left.
class Masker {
 public:
  static constexpr std::string_view kMask = "(sensitive)";
  // The strings in a document are secrets only from this size on. A sensitive object has members such as "admin".
  static constexpr std::size_t kShortestInDocument = 8;

  void add(std::string_view secret);
  // The value of a sensitive variable. If it is an HCL expression or JSON, each string in it is a secret too.
  void add_variable(const std::string& value, bool is_hcl);
  // The longer strings of a JSON document.
  void add_strings_in(std::string_view document);
  // Whatever base64gzip makes, since nobody reads that and it may hold anything.
  void add_all_gzip() { hides_gzip_ = true; }

  bool is_empty() const { return forms_.empty() && !hides_gzip_; }
  // No secret takes more bytes than this, with room for colour codes.
  std::size_t longest_secret() const { return (2 * longest_) + 256; }

  std::string mask(std::string_view text) const;
  // Overwrites each secret with asterisks, and so keeps the length. It also finds one that is spread over lines.
  void blot(std::string& text) const;
  // Masks each string and key, and leaves the document valid. Strings that differed still differ.
  Result<std::string> mask_json(std::string_view document,
                                json::Writer::Style style = json::Writer::Style::kCompact) const;
  // For text that comes in pieces. Takes the whole lines from `pending`, and gives them masked.
  std::string take_settled(std::string& pending) const;

  // Which of the sensitive variables have a value in `text`. They are counted from zero, in the order of adding.
  std::set<std::size_t> variables_in(std::string_view text) const;
  // What `mask_json` would take out.
  std::set<std::string> secrets_in_json(std::string_view document) const;

 private:
  struct Form {
    std::string text;
    bool may_be_wrapped = false;
    std::set<std::size_t> variables;
  };
  // Four bytes of a form, by which it is found.
  struct Anchor {
    std::size_t form;
    std::size_t offset;
  };
  struct Span {
    std::size_t begin;
    std::size_t end;
  };

  void add_form(std::string text, bool may_be_wrapped);
  std::optional<Span> match(std::string_view text, std::size_t at, Anchor anchor) const;
  using Found = std::function<void(Span, const Form*)>;
  void for_each_match(std::string_view text, const Found& found) const;
  enum class Layout : std::uint8_t { kByLine, kReflowed };
  void search(std::string_view text, Layout layout, const Found& found) const;
  // In order, and apart.
  std::vector<Span> find(std::string_view text, Layout layout) const;

  std::vector<Form> forms_;
  std::map<std::pair<bool, std::string>, std::size_t> places_;  // In `forms_`, by digest.
  std::unordered_map<std::uint32_t, std::vector<Anchor>> anchors_;
  std::size_t variables_ = 0;
  std::size_t longest_ = 0;
  bool hides_gzip_ = false;
};

}  // namespace tfkeep::secrets
