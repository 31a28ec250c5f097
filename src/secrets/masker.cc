#include "secrets/masker.h"

#include <algorithm>
#include <cstring>

#include "base/text.h"
#include "crypto/digest.h"
#include "hcl/tokens.h"
#include "json/message.h"
#include "secrets/scan/characters.h"
#include "secrets/secret_forms.h"

namespace tfkeep::secrets {
namespace {

constexpr std::size_t kShortest = 4;
constexpr std::size_t kBetweenAnchors = 8;
constexpr std::size_t kSurePiece = 12;  // So many letters of base64 do not agree by chance.
constexpr std::string_view kGzipInBase64 = "H4sI";

std::uint32_t start_of(std::string_view text) {
  std::uint32_t start = 0;
  std::memcpy(&start, text.substr(0, kShortest).data(), kShortest);
  return start;
}

// The size of the colour code that `text` starts with, or zero.
std::size_t colour_code_size(std::string_view text) {
  const std::size_t end = text.starts_with("\x1b[") ? text.find_first_not_of("0123456789;", 2) : std::string_view::npos;
  return end != std::string_view::npos && text[end] == 'm' ? end + 1 : 0;
}

// A text without its colour codes, and perhaps without its white space, and the way back.
class Stripped {
 public:
  Stripped(std::string_view whole, bool keeps_space) {
    for (std::size_t at = 0; at < whole.size();) {
      const std::size_t size = !keeps_space && kSpace(whole[at]) ? 1 : colour_code_size(whole.substr(at));
      if (size == 0) text += whole[at];
      at += std::max<std::size_t>(size, 1);
      if (size > 0) removed_.emplace_back(text.size(), at - text.size());
    }
  }

  std::size_t place_of(std::size_t at) const {
    return at + std::prev(std::ranges::upper_bound(removed_, at, {}, &Removed::first))->second;
  }

  std::string text;

 private:
  using Removed = std::pair<std::size_t, std::size_t>;  // A place in `text`, and how much is missing before it.
  std::vector<Removed> removed_ = {{0, 0}};
};

// Whether a line of base64 may begin or end at `at`. In a JSON string, the line break before it is \n.
bool is_edge_of_base64(std::string_view text, std::size_t at) {
  return at == 0 || at == text.size() || !kBase64(text[at - 1]) || !kBase64(text[at]) ||
         text.substr(0, at).ends_with("\\n");
}

void add_members(json::Value value, Masker& masker) {
  if (value.is(json::Kind::kString) && value.text().size() >= Masker::kShortestInDocument) masker.add(value.text());
  for (const json::Value inner : value) add_members(inner, masker);
}

// The texts that each masked text stands for, each with its number in order of appearance.
using Originals = std::map<std::string, std::map<std::string_view, std::size_t>>;

// Two values that differ must still differ, or a plan would lose the change from one secret to another.
std::string mask_apart(std::string_view text, const Masker& masker, Originals& originals) {
  std::string masked = masker.mask(text);
  if (masked == text) return masked;
  auto& alike = originals[masked];
  const std::size_t number = alike.try_emplace(text, alike.size() + 1).first->second;
  return number == 1 ? masked : std::format("{} (value {})", masked, number);
}

void copy_masked(json::Value value, const Masker& masker, Originals& originals, json::Writer& writer) {
  if (value.is(json::Kind::kString)) {
    writer.string(mask_apart(value.text(), masker, originals));
  } else if (!value.is_container()) {
    writer.raw(value.is(json::Kind::kNumber) && masker.mask(value.raw()) != value.raw() ? "null" : value.raw());
  } else {
    writer.open(value.kind());
    for (const json::Value inner : value) {
      if (value.is(json::Kind::kObject)) writer.key(mask_apart(inner.key(), masker, originals));
      copy_masked(inner, masker, originals, writer);
    }
    writer.close(value.kind());
  }
}

}  // namespace

void Masker::add_form(std::string text, bool may_be_wrapped) {
  if (text.size() < kShortest) return;
  const auto [place, is_new] = places_.try_emplace({may_be_wrapped, crypto::sha256(text)}, forms_.size());
  if (is_new) {
    const auto anchor = [&](std::size_t offset) {
      anchors_[start_of(std::string_view(text).substr(offset))].push_back({forms_.size(), offset});
    };
    for (std::size_t offset = 0; may_be_wrapped && offset + kShortest < text.size(); offset += kBetweenAnchors)
      anchor(offset);
    anchor(may_be_wrapped ? text.size() - kShortest : 0);
    longest_ = std::max(longest_, text.size());
    forms_.push_back({.text = std::move(text), .may_be_wrapped = may_be_wrapped});
  }
  forms_[place->second].variables.insert(variables_);
}

void Masker::add(std::string_view secret) {
  if (trim(secret).size() < kShortest) return;
  SecretForms forms = forms_of(secret);
  for (std::string& form : forms.whole) {
    if (form.contains('\x1b')) add_form(Stripped(form, /*keeps_space=*/true).text, /*may_be_wrapped=*/false);
    if (form.size() > Masker::kShortestInDocument && form.contains(' '))
      add_form(Stripped(form, /*keeps_space=*/false).text, /*may_be_wrapped=*/false);
    add_form(std::move(form), /*may_be_wrapped=*/false);
  }
  for (std::string& form : forms.encoded) add_form(std::move(form), /*may_be_wrapped=*/true);
}

void Masker::add_variable(const std::string& value, bool is_hcl) {
  add(value);
  // The engine and the review take JSON apart in order to show it.
  add_strings_in(value);
  std::vector<std::string_view> tokens;
  for (hcl::Tokens all(is_hcl ? value : std::string_view()); const auto token = all.next();) tokens.push_back(*token);
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    const bool is_key = at + 1 < tokens.size() && (tokens[at + 1] == "=" || tokens[at + 1] == ":");
    const Message text = json::parse_message(tokens[at]);
    // A key is most often a word such as "version", which would be masked everywhere.
    if (text.is_string() && !(is_key && std::ranges::all_of(text.get<std::string>(), kLower.with("_-"))))
      add(text.get<std::string>());
  }
  ++variables_;
}

void Masker::add_strings_in(std::string_view document) {
  if (const Result<json::Document> parsed = json::Document::parse(document)) add_members(parsed->root(), *this);
}

// A line of wrapped base64 holds the start of a form, its end, or a piece of its middle.
std::optional<Masker::Span> Masker::match(std::string_view text, std::size_t at, Anchor anchor) const {
  const std::string_view form = forms_[anchor.form].text;
  if (!forms_[anchor.form].may_be_wrapped) {
    return text.substr(at).starts_with(form) ? std::optional(Span{at, at + form.size()}) : std::nullopt;
  }
  std::size_t before = 0;
  while (before < std::min({at, anchor.offset, kBetweenAnchors}) &&
         text[at - before - 1] == form[anchor.offset - before - 1])
    ++before;
  std::size_t after = 0;
  while (after < std::min({text.size() - at, form.size() - anchor.offset, 2 * kBetweenAnchors}) &&
         text[at + after] == form[anchor.offset + after])
    ++after;
  const Span span{at - before, at + after};
  const bool fills_its_place = (before == anchor.offset || is_edge_of_base64(text, span.begin)) &&
                               (anchor.offset + after == form.size() || is_edge_of_base64(text, span.end));
  const bool is_an_end = before == anchor.offset || anchor.offset + after == form.size();
  return before + after >= kSurePiece || (is_an_end && fills_its_place) ? std::optional(span) : std::nullopt;
}

void Masker::for_each_match(std::string_view text, const Found& found) const {
  for (std::size_t at = 0; at + kShortest <= text.size(); ++at) {
    const std::string_view rest = text.substr(at);
    if (hides_gzip_ && rest.starts_with(kGzipInBase64) && (at == 0 || !kBase64(text[at - 1]))) {
      found({at, at + kBase64.span(rest)}, nullptr);
    }
    const auto alike = anchors_.find(start_of(rest));
    if (alike == anchors_.end()) continue;
    for (const Anchor anchor : alike->second) {
      if (const std::optional<Span> span = match(text, at, anchor)) found(*span, &forms_[anchor.form]);
    }
  }
}

void Masker::search(std::string_view text, Layout layout, const Found& found) const {
  if (is_empty()) return;
  for_each_match(text, found);
  for (const bool keeps_space : {true, false}) {
    if (keeps_space ? !text.contains('\x1b') : layout == Layout::kByLine) continue;
    const Stripped plain(text, keeps_space);
    for_each_match(plain.text, [&](Span span, const Form* form) {
      found({plain.place_of(span.begin), plain.place_of(span.end - 1) + 1}, form);
    });
  }
}

std::vector<Masker::Span> Masker::find(std::string_view text, Layout layout) const {
  std::vector<Span> spans;
  search(text, layout, [&](Span span, const Form*) { spans.push_back(span); });
  std::ranges::sort(spans, {}, &Span::begin);
  std::vector<Span> joined;
  for (const Span span : spans) {
    if (joined.empty() || span.begin >= joined.back().end) joined.push_back(span);
    joined.back().end = std::max(joined.back().end, span.end);
  }
  return joined;
}

std::string Masker::mask(std::string_view text) const {
  std::string masked;
  std::size_t done = 0;
  for (const Span span : find(text, Layout::kByLine)) {
    masked.append(text.substr(done, span.begin - done)).append(kMask);
    done = span.end;
  }
  return masked.append(text.substr(done));
}

void Masker::blot(std::string& text) const {
  for (const Span span : find(text, Layout::kReflowed)) {
    std::ranges::replace_if(
        std::span(text).subspan(span.begin, span.end - span.begin), [](char c) { return c != '\n'; }, '*');
  }
}

std::set<std::size_t> Masker::variables_in(std::string_view text) const {
  std::set<std::size_t> variables;
  search(text, Layout::kReflowed, [&](Span, const Form* form) {
    if (form != nullptr) variables.insert_range(form->variables);
  });
  return variables;
}

std::set<std::string> Masker::secrets_in_json(std::string_view document) const {
  std::set<std::string> found;
  const auto look_in = [&](std::string_view text) {
    for (const Span span : find(text, Layout::kByLine)) found.emplace(text.substr(span.begin, span.end - span.begin));
  };
  const auto walk = [&](this const auto& self, json::Value value) -> void {
    if (!value.is_container()) look_in(value.is(json::Kind::kString) ? value.text() : value.raw());
    for (const json::Value inner : value) {
      if (value.is(json::Kind::kObject)) look_in(inner.key());
      self(inner);
    }
  };
  if (const Result<json::Document> parsed = json::Document::parse(document)) walk(parsed->root());
  return found;
}

Result<std::string> Masker::mask_json(std::string_view document, json::Writer::Style style) const {
  if (forms_.empty()) return std::string(document);
  const json::Document parsed = TRY(json::Document::parse(document));
  json::Writer writer(style);
  Originals originals;
  copy_masked(parsed.root(), *this, originals, writer);
  return std::move(writer).finish();
}

std::string Masker::take_settled(std::string& pending) const {
  const std::size_t whole_lines = pending.rfind('\n') + 1;
  std::string settled = mask(std::string_view(pending).substr(0, whole_lines));
  pending.erase(0, whole_lines);
  return settled;
}

}  // namespace tfkeep::secrets
