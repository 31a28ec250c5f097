// Where is this secret, and where was it ever? The index has no secrets, so this reads the versions themselves.
#include <format>

#include "base/text.h"
#include "index/answers.h"
#include "index/paths.h"
#include "review/address.h"
#include "secrets/hunt.h"
#include "tfstate/layout.h"
#include "tfstate/mask.h"

namespace tfkeep::index {
namespace {

using review::Level;

struct Sighting {
  std::string address;
  std::string path;
  std::string_view form;
};

// Says where in one version the secret is.
class Locator {
 public:
  Locator(const json::Document& document, secrets::Hunt& hunt)
      : document_(document), contents_(tfstate::contents_of(document)), paths_(contents_), hunt_(hunt) {}

  std::vector<Sighting> run() && {
    for (const tfstate::Object& object : contents_.objects) {
      address_ = paths_.address(object.address);
      if (hunt_.find_in(address_)) address_ = review::family_of(address_);
      if (const auto form = hunt_.find_in(object.address)) found_.push_back({address_, "(instance key)", *form});
      const std::optional<json::Value> values = object.values();
      if (values) look_below(*values, object.is_output() ? Level::kValue : Level::kResource, "");
      if (object.part == tfstate::Part::kData) continue;
      for (const json::Value member : object.record) {
        const bool is_elsewhere = (values && member.index() == values->index()) || member.key() == "index_key";
        if (!is_elsewhere) look_anywhere(member, std::format("({})", name_of(member)));
      }
    }
    for (const json::Value member : document_.root()) {
      address_ = name_of(member);
      if (address_ != "resources" && address_ != "outputs" && address_ != "modules") look_anywhere(member, "");
    }
    return std::move(found_);
  }

 private:
  std::string name_of(json::Value member) {
    std::string name;
    append_key(name, member, Level::kValue);
    return name;
  }

  // The secret may be one that nothing marks.
  void append_key(std::string& path, json::Value member, Level level) {
    if (hunt_.find_in(member.key())) {
      path += std::format("[\"{}\"]", tfstate::kHidden);
    } else {
      paths_.append_key(path, member, level);
    }
  }

  void look_anywhere(json::Value value, const std::string& path) {
    if (const auto form = hunt_.find_in(value)) found_.push_back({address_, path, *form});
  }

  void look_below(json::Value value, Level level, const std::string& path) {
    if (!value.is_container() || paths_.sensitivity().finder().is_marked(value)) {
      look_anywhere(value, path);  // The keys of a secret map are hidden too.
      return;
    }
    if (const auto inner = level == Level::kResource ? std::nullopt : tfstate::dynamic_value(value)) {
      look_below(*inner, level, path);
      return;
    }
    const bool is_list = value.is(json::Kind::kArray);
    for (std::size_t index = 0; const json::Value child : value) {
      std::string below = path;
      if (is_list) Paths::append_index(below, index++);
      if (!is_list) append_key(below, child, level);
      if (const auto form = hunt_.find_in(child.key())) found_.push_back({address_, below, *form});
      look_below(child, is_list ? Level::kElement : Level::kValue, below);
    }
  }

  const json::Document& document_;
  tfstate::Contents contents_;
  Paths paths_;
  secrets::Hunt& hunt_;
  std::string address_;
  std::vector<Sighting> found_;
};

Result<std::vector<Sighting>> sightings_in(std::string_view state, secrets::Hunt& hunt) {
  const json::Document document = TRY(tfstate::parse_state(state));
  const std::optional<std::string_view> form = hunt.find_in(document.root());
  if (!form) return {};
  std::vector<Sighting> found = Locator(document, hunt).run();
  if (found.empty()) found.push_back({"(elsewhere)", "", *form});
  return found;
}

}  // namespace

Result<Answer> search_secret(const Question& question, Estate& estate) {
  Answer answer{.columns = {"state", "version", "address", "path", "form", "current"}};
  const auto search = [&](Member& member, Estate::Rows& rows) -> Result<> {
    StateIndex& index = *TRY(member.index());
    secrets::Hunt hunt(question.text);
    Result<> outcome;
    // One version that cannot be read must not hide the others.
    for (const state::Version& version : TRY(index.history())) {
      const Result<std::vector<Sighting>> found =
          index.read(version).and_then([&](const StateIndex::Body& body) { return sightings_in(body.bytes, hunt); });
      if (!found && outcome) outcome = fail(std::format("version {}", version.number), found.error());
      const bool is_current = version.number == index.version() && !member.source().has_only_history;
      for (const Sighting& one : found.value_or(std::vector<Sighting>()))
        rows.push_back(
            {member.name(), version.number, index.masked(one.address), index.masked(one.path), one.form, is_current});
      if (rows.size() > kMaxRows) break;
    }
    if (outcome && hunt.has_given_up()) return fail(Code::kFailed, "a value in it expands too far to be examined");
    return outcome;
  };
  estate.gather(answer, search, /*may_pause=*/true);
  return answer;
}

}  // namespace tfkeep::index
