#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/hash.h"
#include "base/result.h"

// Reads JSON and loses nothing: the text of numbers, duplicate keys and the order of members all survive.
namespace tfkeep::json {

inline constexpr std::size_t kMaxSize = std::size_t{3} << 29;
inline constexpr std::size_t kMaxValues = std::size_t{1} << 27;
// Arrays and objects around the innermost value. Code that walks a document may recurse this deep.
inline constexpr std::size_t kMaxDepth = 1024;

enum class Kind : std::uint8_t { kNull, kBoolean, kNumber, kString, kArray, kObject };

class Value;

// Whether `token` is a number by JSON's grammar, however large.
bool is_number(std::string_view token);

// Immutable, so safe to read from any thread.
class Document {
 public:
  // `text` must outlive the result. kInvalid if it is not one JSON value in UTF-8, or is beyond a limit above.
  static Result<Document> parse(std::string_view text);

  // Moving the document invalidates its values.
  Value root() const;
  std::size_t value_count() const { return nodes_.size(); }

 private:
  friend class Value;
  class Builder;

  // Offsets beyond `source_` continue into `unescaped_`.
  struct Span {
    std::uint32_t offset = 0;
    std::uint32_t size = 0;
  };
  // Nodes are in document order, so the values inside one follow it without a gap.
  struct Node {
    Span raw;
    std::uint32_t key = 0;  // In `texts_`.
    // For a container, the first node that is not inside it. For a string with escapes, its text in `texts_`.
    std::uint32_t link : 29 = 0;
    Kind kind : 3 = Kind::kNull;
  };
  static_assert(sizeof(Node) == 16, "the nodes of a state must take less room than its text");

  explicit Document(std::string_view source) : source_(source) {}

  [[gnu::always_inline]] std::string_view text_at(std::uint32_t position) const {
    const Span span = texts_[position];
    const bool in_source = span.offset < source_.size();
    return {in_source ? source_.data() + span.offset : unescaped_.data() + (span.offset - source_.size()), span.size};
  }

  std::string_view source_;
  std::string unescaped_;
  std::vector<Span> texts_ = {Span()};
  std::vector<Node> nodes_;
};

// A cheap handle on one value of a document. Iterating yields an array's elements or an object's members.
// Its accessors are forced inline, because in a unit as large as a folder the compiler runs out of room to inline.
class Value {
 public:
  class Iterator;

  Kind kind() const { return node().kind; }
  bool is(Kind wanted) const { return kind() == wanted; }
  bool is_container() const { return kind() >= Kind::kArray; }
  bool is_true() const { return raw() == "true"; }

  // The decoded name that this value has in its object; empty if it is not a member.
  // Equal keys of one document nearly always have the same address, so answers about them can be kept by that.
  [[gnu::always_inline]] std::string_view key() const { return document_->text_at(node().key); }
  // The key as written, with its quotes. Empty if it has escapes.
  std::string_view plain_quoted_key() const;
  // The value exactly as written.
  [[gnu::always_inline]] std::string_view raw() const {
    return {document_->source_.data() + node().raw.offset, node().raw.size};
  }
  // A string decoded, with U+FFFD for a lone surrogate; any other scalar as written; empty for a container.
  std::string_view text() const;
  // Absent unless this is a whole number that fits.
  std::optional<std::uint64_t> to_unsigned() const;

  // The last member called `name`, which is the one that the engines use. Takes time linear in the members.
  std::optional<Value> find(std::string_view name) const;
  // The member of that name, unless it is of another kind.
  std::optional<Value> find(std::string_view name, Kind wanted) const;
  // The text of a string member; empty if there is none.
  std::string_view string_at(std::string_view name) const;

  Iterator begin() const;
  Iterator end() const;
  bool has_children() const { return next() > index_ + 1; }

  // Identify this value: `index` is below its document's `value_count`.
  const Document& document() const { return *document_; }
  std::size_t index() const { return index_; }

 private:
  friend class Document;

  Value(const Document* document, std::uint32_t index) : document_(document), index_(index) {}
  [[gnu::always_inline]] const Document::Node& node() const { return *(document_->nodes_.data() + index_); }
  [[gnu::always_inline]] std::uint32_t next() const { return is_container() ? node().link : index_ + 1; }

  const Document* document_;
  std::uint32_t index_;
};

class Value::Iterator {
 public:
  using value_type = Value;
  using difference_type = std::ptrdiff_t;

  Iterator() = default;
  explicit Iterator(Value at) : at_(at) {}

  Value operator*() const { return at_; }
  [[gnu::always_inline]] Iterator& operator++() {
    at_.index_ = at_.next();
    return *this;
  }
  Iterator operator++(int) {
    const Iterator before = *this;
    ++*this;
    return before;
  }
  bool operator==(const Iterator& other) const { return at_.index_ == other.at_.index_; }

 private:
  Value at_{nullptr, 0};
};

inline Value Document::root() const { return {this, 0}; }
inline Value::Iterator Value::begin() const { return Iterator({document_, index_ + 1}); }
[[gnu::always_inline]] inline Value::Iterator Value::end() const { return Iterator({document_, next()}); }

[[gnu::always_inline]] inline std::string_view Value::plain_quoted_key() const {
  const Document::Span span = document_->texts_[node().key];
  if (span.offset == 0 || span.offset >= document_->source_.size()) return {};
  return {document_->source_.data() + span.offset - 1, std::size_t{span.size} + 2};
}

[[gnu::always_inline]] inline std::string_view Value::text() const {
  if (!is(Kind::kString)) return is_container() ? std::string_view() : raw();
  return node().link == 0 ? std::string_view(raw().data() + 1, raw().size() - 2) : document_->text_at(node().link);
}

inline std::optional<Value> Value::find(std::string_view name) const {
  std::optional<Value> found;
  if (!is(Kind::kObject)) return found;
  for (const Value member : *this) {
    if (is_same_text(member.key(), name)) found = member;
  }
  return found;
}

}  // namespace tfkeep::json
