#include "json/reader.h"

#include <array>
#include <format>

#include "base/text.h"
#include "json/tokens.h"
#include "os/platform.h"

namespace tfkeep::json {

bool is_number(std::string_view token) {
  const auto take = [&](std::string_view choices) {
    const bool found = !token.empty() && choices.contains(token.front());
    if (found) token.remove_prefix(1);
    return found;
  };
  const auto take_digits = [&] {
    const std::size_t before = token.size();
    while (!token.empty() && token.front() >= '0' && token.front() <= '9') token.remove_prefix(1);
    return token.size() < before;
  };
  take("-");
  if (!take("0") && !take_digits()) return false;
  if (take(".") && !take_digits()) return false;
  if (take("eE")) {
    take("+-");
    if (!take_digits()) return false;
  }
  return token.empty();
}

class Document::Builder {
 public:
  explicit Builder(Document& document) : document_(document), source_(document.source_), tokens_(source_) {}

  Result<> build() {
    if (tokens_.is_utf8() && add_value(0, 0) && tokens_.is_at_end()) return {};
    return fail(Code::kInvalid, problem_.empty() ? "the text is not valid JSON" : problem_);
  }

 private:
  bool refuse(std::string problem) {
    problem_ = std::move(problem);
    return false;
  }

  Span span_of(std::string_view part) const {
    return {static_cast<std::uint32_t>(part.data() - source_.data()), static_cast<std::uint32_t>(part.size())};
  }

  // These two give a position in `texts_`, or zero for a bad string.
  std::uint32_t add_unescaped(std::string_view token) {
    std::string& unescaped = document_.unescaped_;
    const std::size_t start = unescaped.size();
    if (!tokens_.unescape(token, unescaped)) return 0;
    document_.texts_.emplace_back(source_.size() + start, unescaped.size() - start);
    return static_cast<std::uint32_t>(document_.texts_.size() - 1);
  }

  std::uint32_t add_key() {
    bool has_escapes = false;
    const std::string_view token = tokens_.take_string(has_escapes);
    if (token.empty()) return 0;
    if (has_escapes) return add_unescaped(token);
    const std::string_view key = token.substr(1, token.size() - 2);
    std::uint32_t& recent = recent_keys_[quick_hash(key) % recent_keys_.size()];
    if (recent == 0 || !is_same_text(document_.text_at(recent), key)) {
      recent = static_cast<std::uint32_t>(document_.texts_.size());
      document_.texts_.push_back(span_of(key));
    }
    return recent;
  }

  bool add_value(std::uint32_t key, std::size_t depth) {
    std::vector<Node>& nodes = document_.nodes_;
    if (nodes.size() == kMaxValues) return refuse(std::format("the JSON has more than {} values", kMaxValues));
    const char first = tokens_.peek();
    if (first == '{' || first == '[') return add_container(first == '{' ? Kind::kObject : Kind::kArray, key, depth);

    bool has_escapes = false;
    const std::string_view token = first == '"' ? tokens_.take_string(has_escapes) : tokens_.take_word();
    if (token.empty()) return false;
    Node node{.raw = span_of(token), .key = key, .kind = Kind::kString};
    if (first == '"') {
      if (has_escapes) node.link = add_unescaped(token);
      if (has_escapes && node.link == 0) return false;
    } else if (token == "null") {
      node.kind = Kind::kNull;
    } else if (token == "true" || token == "false") {
      node.kind = Kind::kBoolean;
    } else if (is_number(token)) {
      node.kind = Kind::kNumber;
    } else {
      return false;
    }
    nodes.push_back(node);
    return true;
  }

  bool add_container(Kind kind, std::uint32_t key, std::size_t depth) {
    if (depth == kMaxDepth) return refuse(std::format("the JSON is nested more than {} deep", kMaxDepth));
    std::vector<Node>& nodes = document_.nodes_;
    const std::size_t index = nodes.size();
    nodes.emplace_back(Span{.offset = tokens_.offset()}, key).kind = kind;
    tokens_.take(tokens_.peek());
    const char closing = kind == Kind::kObject ? '}' : ']';
    for (bool has_more = tokens_.peek() != closing; has_more; has_more = tokens_.take(',')) {
      if (!(kind == Kind::kObject ? add_member(depth + 1) : add_value(0, depth + 1))) return false;
    }
    if (!tokens_.take(closing)) return false;
    nodes[index].raw.size = tokens_.offset() - nodes[index].raw.offset;
    nodes[index].link = static_cast<std::uint32_t>(nodes.size());
    return true;
  }

  bool add_member(std::size_t depth) {
    const std::uint32_t key = tokens_.peek() == '"' ? add_key() : 0;
    return key != 0 && tokens_.take(':') && add_value(key, depth);
  }

  Document& document_;
  std::string_view source_;
  Tokens tokens_;
  std::array<std::uint32_t, 2048> recent_keys_{};
  std::string problem_;
};

Result<Document> Document::parse(std::string_view text) {
  if (text.empty()) return fail(Code::kInvalid, "the text is empty, so it is not valid JSON");
  if (text.size() > kMaxSize) return fail(Code::kInvalid, std::format("the JSON is larger than {} bytes", kMaxSize));

  Document document(text);
  constexpr std::size_t kBytesPerValueInACompactState = 16;
  document.nodes_.reserve(text.size() / kBytesPerValueInACompactState);
  os::prefer_huge_pages(document.nodes_);
  TRY(Builder(document).build());
  return document;
}

std::optional<std::uint64_t> Value::to_unsigned() const {
  return is(Kind::kNumber) ? parse_unsigned(raw()) : std::nullopt;
}

std::optional<Value> Value::find(std::string_view name, Kind wanted) const {
  const std::optional<Value> found = find(name);
  return found && found->is(wanted) ? found : std::nullopt;
}

std::string_view Value::string_at(std::string_view name) const {
  const std::optional<Value> found = find(name, Kind::kString);
  return found ? found->text() : std::string_view();
}

}  // namespace tfkeep::json
