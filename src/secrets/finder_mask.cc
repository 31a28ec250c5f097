// Where the secrets are in a text. Wherever that is in doubt, more is hidden: the word, the line, or the whole.
#include <algorithm>

#include "base/text.h"
#include "secrets/finder.h"
#include "secrets/harmless.h"
#include "secrets/scan/characters.h"
#include "secrets/shapes.h"

namespace tfkeep::secrets {
namespace {

constexpr Characters kBeforeName = kBlank.with("-");
constexpr Characters kAfterQuote = kSpace.with(",;})");

// Which bytes of a text are hidden. Every `part` is a view into that text.
class Cover {
 public:
  explicit Cover(std::string_view text) : text_(text), is_hidden_(text.size()) {}

  void hide(std::string_view part) { std::fill_n(is_hidden_.begin() + start_of(part), part.size(), true); }

  // With the letters and digits on either side, which may be the rest of an encoding.
  void hide_word(std::string_view part) {
    auto from = static_cast<std::size_t>(start_of(part));
    std::size_t to = from + part.size();
    while (from > 0 && !is_hidden_[from - 1] && kBase64(text_[from - 1])) --from;
    while (to < text_.size() && !is_hidden_[to] && kBase64(text_[to])) ++to;
    hide(text_.substr(from, to - from));
  }

  // A value without quotes may have spaces or punctuation in it. Values must come in the order of the text.
  void hide_assigned(std::string_view value) {
    const auto from = static_cast<std::size_t>(start_of(value));
    const std::size_t to = from + value.size();
    if (to <= hidden_until_) return;
    const bool is_quoted = from > 0 && (text_[from - 1] == '"' || text_[from - 1] == '\'') &&
                           (to + 1 >= text_.size() || kAfterQuote(text_[to + 1]));
    hidden_until_ = is_quoted ? to : std::min(text_.find('\n', to), text_.size());
    hide(text_.substr(from, hidden_until_ - from));
  }

  // The lines below `part` that are indented further than its own, as YAML and INI files continue a value.
  void hide_continuation(std::string_view part) {
    const auto at = static_cast<std::size_t>(start_of(part));
    if (at < continued_until_) return;
    const std::size_t indent = kBeforeName.span(text_.substr(text_.rfind('\n', at) + 1));
    const auto end_of_line = [&](std::size_t from) { return std::min(text_.find('\n', from), text_.size()); };
    const std::size_t from = continued_until_ = end_of_line(at + part.size());
    if (trim(text_.substr(at, from - at)).ends_with('\\')) return;  // The shell's next arguments.
    while (continued_until_ < text_.size() && kBlank.span(text_.substr(continued_until_ + 1)) > indent)
      continued_until_ = end_of_line(continued_until_ + 1);
    hide(text_.substr(from, continued_until_ - from));
  }

  std::string written(std::string_view part, std::string_view stand_in) const {
    std::string out;
    bool is_hiding = false;
    for (auto at = static_cast<std::size_t>(start_of(part)); const char c : part) {
      const bool hides = is_hidden_[at++] && c != '\n';
      if (hides && !is_hiding) out += stand_in;
      if (!hides) out += c;
      is_hiding = hides;
    }
    return out;
  }

 private:
  std::ptrdiff_t start_of(std::string_view part) const { return part.data() - text_.data(); }

  std::string_view text_;
  std::vector<bool> is_hidden_;
  std::size_t hidden_until_ = 0;
  std::size_t continued_until_ = 0;
};

// As after `password: |` or `--password \`. `rest` is the line from the value on.
bool goes_on_below(std::string_view value, std::string_view rest) {
  rest = trim(rest);
  const auto is_open = [&](char opening, char closing) {
    return std::ranges::count(rest, opening) > std::ranges::count(rest, closing);
  };
  const bool is_block = (value.starts_with('|') || value.starts_with('>')) && value.size() <= 3;
  return is_block || value.starts_with('&') || value.ends_with('\\') || kAlphanumeric.count_in(value) == 0 ||
         rest.contains("<<") || rest.ends_with(" `") || rest.ends_with(" |") || is_open('(', ')') || is_open('[', ']');
}

// As with `passwords:`, whose value no search of single lines finds.
bool only_names_secret(std::string_view line) {
  const std::size_t end = line.find_last_not_of(":=|>-+([{\"' \t") + 1;
  if (line.find_first_of(":=", end) == std::string_view::npos) return false;
  return is_secret_name(line.substr(0, end));
}

bool has_escape(std::string_view line) { return line.contains('%') || line.find('\\') < line.size() - 1; }

// Base64 that is wrapped has its secret across lines, where no one line shows it.
void hide_wrapped_base64(std::span<const std::string_view> all, Cover& cover) {
  constexpr std::size_t kShortestFullLine = 40;
  for (std::size_t i = 0; i + 1 < all.size(); ++i) {
    const std::string_view line = all[i];
    const auto run =
        static_cast<std::size_t>(std::ranges::find_if_not(line.rbegin(), line.rend(), kBase64) - line.rbegin());
    if (run < kShortestFullLine || !looks_random(line.substr(line.size() - run))) continue;
    cover.hide(line.substr(line.size() - run));
    cover.hide(all[i + 1].substr(0, kBase64.span(all[i + 1])));
  }
}

}  // namespace

std::optional<std::string> Finder::mask(std::string_view text, std::string_view stand_in) const {
  if (!find_values_in_document(text).empty()) return std::nullopt;
  Cover cover(text);
  for (const std::string_view value : find_assigned_values(text)) {
    constexpr std::size_t kLongestLine = 4096;
    const std::string_view rest = text.substr(static_cast<std::size_t>(value.data() - text.data()), kLongestLine);
    if (goes_on_below(value, rest.substr(0, rest.find('\n')))) return std::nullopt;
    cover.hide_assigned(value);
    cover.hide_continuation(value);
  }
  for (const std::string_view value : find_shaped_values(text)) cover.hide_word(value);

  const std::vector<std::string_view> all = lines(text);
  if (std::ranges::any_of(all, only_names_secret)) return std::nullopt;
  hide_wrapped_base64(all, cover);
  // Where there is one secret there may be another, with no name that gives it away.
  for (std::string_view rest = text; !rest.empty();) {
    if (const std::string_view word = kBase64.take_run(rest); looks_generated(word)) cover.hide(word);
  }
  for (const std::string_view line : all) {
    // Only the middle of a long secret is known, and escapes may interrupt one.
    bool hides_all = lines_.find_in(line).has_value();
    const bool is_escaped = has_escape(line);
    for (const Needles* const needles : {&needles_, &ordinary_}) {
      needles->for_each_in(line, [&](std::string_view found) {
        hides_all = hides_all || is_escaped || found.size() == Needles::kLongest;
        cover.hide_word(found);
      });
    }
    if (hides_all || why(cover.written(line, " "))) cover.hide(line);
  }
  const std::string rest = cover.written(text, " ");
  if (kAlphanumeric.count_in(rest) == 0 || why(rest)) return std::nullopt;
  return cover.written(text, stand_in);
}

}  // namespace tfkeep::secrets
