// Who has this text?
#include <re2/re2.h>

#include <map>

#include "base/text.h"
#include "index/answers.h"

namespace tfkeep::index {
namespace {

// Finds text in any letter case. KEY=VALUE also finds a tag, or any other attribute, by its name and its whole value.
class Seeker {
 public:
  explicit Seeker(std::string_view text)
      : has_key_(text.contains('=') && !text.starts_with('=') && !text.ends_with('=')),
        key_(to_lower(trim(text.substr(0, text.find('='))))),
        value_(to_lower(has_key_ ? trim(text.substr(text.find('=') + 1)) : "")),
        text_(RE2::QuoteMeta(text), any_case()),
        least_(has_key_ ? RE2::QuoteMeta(trim(text.substr(text.find('=') + 1))) : text_.pattern(), any_case()) {}

  bool is_valid() const { return text_.ok() && least_.ok(); }
  bool may_be_in(std::string_view texts) const { return RE2::PartialMatch(texts, least_); }

  struct Match {
    std::string path;
    std::string value;
  };
  // By address.
  std::multimap<std::string, Match> matches_in(const Facts& facts) const {
    std::multimap<std::string, Match> found;
    if (!may_be_in(facts.all_texts())) return found;
    std::vector<bool> is_close(facts.text_count());
    for (Facts::Text id = 0; id < is_close.size(); ++id) is_close[id] = may_be_in(facts.text(id));
    const auto has = [&](Facts::Text id) { return is_close[id] && RE2::PartialMatch(facts.text(id), text_); };
    for (const Facts::Object& object : facts.objects()) {
      const std::string address(facts.address_of(object));
      if (has(object.address)) found.emplace(address, Match{"", address});
      for (const auto [path, value] : facts.attributes_of(object)) {
        if (!is_close[path] && !is_close[value]) continue;
        if (has(value) || is_named(facts.text(path), facts.text(value)))
          found.emplace(address, Match{std::string(facts.text(path)), std::string(facts.text(value))});
      }
    }
    return found;
  }

 private:
  static RE2::Options any_case() {
    RE2::Options options(RE2::Quiet);
    options.set_case_sensitive(false);
    return options;
  }

  // A key alone finds only tags and labels, because nearly every resource has a `name` and an `id`.
  bool is_named(std::string_view written, std::string_view value) const {
    const std::string path = to_lower(written);
    const bool ends_with_key = path == key_ || path.ends_with('.' + key_) || path.ends_with("[\"" + key_ + "\"]");
    if (has_key_) return ends_with_key && to_lower(value) == value_;
    return ends_with_key && path != key_ && (path.contains("tags") || path.contains("labels"));
  }

  bool has_key_;
  std::string key_;
  std::string value_;
  RE2 text_;
  RE2 least_;  // Whatever is found has this.
};

// A long value is shown only around what was found.
std::string around(std::string_view value, std::string_view text) {
  constexpr std::size_t kLongestWhole = 2000;
  constexpr std::size_t kContext = 200;
  if (value.size() <= kLongestWhole) return std::string(value);
  const std::size_t at = std::min(to_lower(value).find(to_lower(text)), value.size());
  const std::size_t begin = at == value.size() ? 0 : at - std::min(at, kContext);
  const std::string_view part = value.substr(begin, text.size() + (2 * kContext));
  return (begin > 0 ? "…" : "") + json::as_stored(part) + (begin + part.size() < value.size() ? "…" : "");
}

}  // namespace

Result<Answer> search_text(const Question& question, Estate& estate) {
  const std::string_view text = trim(question.text);
  const Seeker seeker(text);
  if (!seeker.is_valid()) return fail(Code::kInvalid, "the text to search for is too long, or is not UTF-8");
  Answer answer{.columns = {"state", "version", "address", "path", "value"}};
  const auto search = [&](Member& member, Estate::Rows& rows) -> Result<> {
    StateIndex& index = *TRY(member.index());
    auto found =
        seeker.matches_in(TRY(member.facts_if([&](std::string_view texts) { return seeker.may_be_in(texts); })));
    const auto add_rows = [&](std::uint64_t version) {
      for (const auto& [address, match] : found)
        rows.push_back({member.name(), version, address, match.path, around(match.value, text)});
    };
    add_rows(index.version());
    if (!question.all_versions) return {};
    const ShownOutputs& read = member.outputs_read();
    LaterSecrets& later = index.later_secrets();
    for (const auto& [digest, output] : read) later.exempt(digest);
    return index.go_back([&](const state::Version& version, const Step& step) -> Result<bool> {
      for (const Facts::Object& object : step.came.objects()) found.erase(std::string(step.came.address_of(object)));
      for (auto& [address, match] : seeker.matches_in(read.empty() ? step.gone : with_copies_shown(step.gone, read))) {
        if (!later.are_in(match.value) && !later.are_in(match.path) && !later.are_in(address))
          found.emplace(address, std::move(match));
      }
      add_rows(version.number - 1);
      return rows.size() <= kMaxRows;
    });
  };
  estate.gather(answer, search, /*may_pause=*/true);
  return answer;
}

}  // namespace tfkeep::index
