#include "index/links.h"

#include <algorithm>
#include <format>
#include <map>
#include <mutex>

#include "base/text.h"
#include "index/answers.h"
#include "index/facts_builder.h"
#include "index/remote_state.h"
#include "review/address.h"
#include "secrets/harmless.h"
#include "secrets/scan/characters.h"
#include "tfstate/mask.h"

namespace tfkeep::index {
namespace {

constexpr std::size_t kShortestId = 5;
constexpr std::size_t kLongestId = 2048;  // That of an ARN.

// A plain word, a small number or a setting is everywhere.
bool is_distinctive(std::string_view id) {
  constexpr std::size_t kShortestWord = 12;
  if (id.size() < kShortestId || id.contains(tfstate::kHidden) || id.contains(secrets::Masker::kMask)) return false;
  const bool is_plain = secrets::kLetter.covers(id) || secrets::kDigit.covers(id);
  return !secrets::is_common_setting(id) && (!is_plain || id.size() >= kShortestWord);
}

// A bucket's policy has the bucket's id, and so do many resources that only configure another.
bool has_borrowed(const Facts& facts, const Facts::Object& resource, std::string_view id) {
  const auto points_to_it = [&](Facts::Attribute one) {
    const std::string_view name = facts.text(one.path);
    return facts.text(one.value) == id && !name.contains('.') &&
           (name.ends_with("_id") || name.ends_with("_arn") || name.ends_with("_url") || name == "bucket");
  };
  const auto has_same_id = [&](Facts::Text needed) {
    const std::span<const Facts::Object> others = facts.objects_at(facts.text(needed));
    return !others.empty() && others[0].kind == Facts::Kind::kManaged && facts.value_at(others[0], "id") == id;
  };
  if (!facts.value_at(resource, "arn").empty() || !facts.value_at(resource, "self_link").empty()) return false;
  // Other providers repeat a resource's own id under such names.
  const bool is_of_aws = facts.text(resource.type).starts_with("aws_");
  return (is_of_aws && std::ranges::any_of(facts.attributes_of(resource), points_to_it)) ||
         std::ranges::any_of(facts.dependencies_of(resource), has_same_id);
}

// What one state offers to others and takes from them.
struct Ends {
  struct Reader {
    Link link;
    std::vector<std::string> names;
    std::vector<std::string> values;  // Of its copy of the outputs, as NAME=VALUE.
  };
  std::vector<std::string> values;  // Of its outputs, in the same way.
  std::vector<Reader> readers;
};

std::string_view output_at(std::string_view path) {
  if (!take(path, "outputs") && !take(path, "values") && !take(path, "nonsensitive_values")) return {};
  if (take(path, "[\"")) return path.substr(0, path.find('"'));
  return take(path, ".") ? path.substr(0, path.find_first_of(".[")) : "";
}

Ends::Reader reader_at(const Facts& facts, const Facts::Object& data, const Member& member,
                       const engine::Origin& origin) {
  Ends::Reader reader{.link = {.address = std::string(facts.address_of(data))},
                      .names = names_read_by(facts, data, member.name())};
  for (const auto [path, value] : facts.attributes_of(data)) {
    const std::string_view at = facts.text(path);
    if (at == "outputs" || at == "values") reader.link.outputs.emplace("*");  // It is sealed as a whole.
    if (output_at(at).empty()) continue;
    reader.link.outputs.emplace(output_at(at));
    if (is_distinctive(facts.text(value)))
      reader.values.push_back(std::string(at.substr(at.find('.') + 1)).append("=").append(facts.text(value)));
  }
  const auto known =
      std::ranges::find(origin.readers, review::resource_of(reader.link.address), &engine::Origin::Reader::address);
  if (known != origin.readers.end() && !std::ranges::contains(known->outputs, "*")) {
    reader.link.outputs = {std::from_range, known->outputs};
    reader.link.is_certain = true;
  }
  return reader;
}

Result<Ends> ends_of(Member& member) {
  const std::shared_ptr<const Facts> facts = TRY(member.facts());
  const engine::Origin origin = TRY(TRY(member.index())->configuration());
  Ends ends;
  for (const Facts::Object& object : facts->objects()) {
    const std::string_view type = facts->text(object.type);
    if (object.kind == Facts::Kind::kData && reads_outputs(type))
      ends.readers.push_back(reader_at(*facts, object, member, origin));
    if (object.kind != Facts::Kind::kOutput) continue;
    for (const auto [path, value] : facts->attributes_of(object)) {
      const std::string_view below = facts->text(path);
      ends.values.push_back(std::format("{}{}{}={}", facts->text(object.name),
                                        below.empty() || below[0] == '[' ? "" : ".", below, facts->text(value)));
    }
  }
  for (const engine::Origin::Reader& block : origin.readers) {
    if (block.folder.empty()) continue;
    Link link{.address = block.address, .outputs = {std::from_range, block.outputs}};
    link.is_certain = !link.outputs.contains("*");
    ends.readers.push_back({std::move(link), {name_from(member.name(), "./" + block.folder)}});
  }
  return ends;
}

// For a reader that does not name a state here, as when it reads an old backend: the one whose outputs it has most of.
// Only values that are shown count, or a link would confirm a guess.
std::optional<std::size_t> source_by_values(const Ends::Reader& reader, std::size_t own_place,
                                            const std::multimap<std::string_view, std::size_t>& offered) {
  std::map<std::size_t, std::size_t> votes;
  for (const std::string& value : reader.values) {
    for (auto [one, end] = offered.equal_range(value); one != end; ++one) {
      if (one->second != own_place) ++votes[one->second];
    }
  }
  const auto count_of = [](const auto& vote) { return vote.second; };
  const auto best = std::ranges::max_element(votes, {}, count_of);
  if (best == votes.end() || std::ranges::count(votes, best->second, count_of) > 1) return std::nullopt;
  return best->first;
}

}  // namespace

std::vector<Link> links_in(Estate& estate) {
  std::vector<Ends> ends(estate.members().size());
  estate.for_each([&](Member& member) -> Result<> {
    ends[estate.place_of(member)] = TRY(ends_of(member));
    return {};
  });
  std::multimap<std::string_view, std::size_t> offered;
  for (std::size_t place = 0; place < ends.size(); ++place) {
    for (const std::string& value : ends[place].values) offered.emplace(value, place);
  }
  std::vector<Link> links;
  for (std::size_t place = 0; place < ends.size(); ++place) {
    for (Ends::Reader& reader : ends[place].readers) {
      std::optional<std::size_t> source;
      for (const std::string& name : reader.names) {
        if (const Member* const named = estate.find(name)) source = estate.place_of(*named);
      }
      if (!source) source = source_by_values(reader, place, offered);
      if (!source || source == place) continue;
      reader.link.reader = place;
      reader.link.source = *source;
      links.push_back(std::move(reader.link));
    }
  }
  return links;
}

std::vector<std::string_view> ids_of(const Facts& facts, const Facts::Object& resource) {
  std::vector<std::string_view> ids;
  if (resource.kind != Facts::Kind::kManaged) return ids;
  for (const std::string_view name : {"id", "arn", "self_link"}) {
    const std::string_view id = facts.value_at(resource, name);
    if (is_distinctive(id) && (name != "id" || !has_borrowed(facts, resource, id))) ids.push_back(id);
  }
  return ids;
}

void for_each_word(std::string_view text, const std::function<void(std::string_view)>& visit) {
  static constexpr secrets::Characters kInWord = secrets::kAlphanumeric.with("-_./:@+*");
  static constexpr secrets::Characters kInStep = secrets::kAlphanumeric.with("-_.+");
  if (text.size() < kShortestId) return;
  visit(text);
  for (std::string_view rest = text, word; !(word = kInWord.take_run(rest, kShortestId)).empty();) {
    if (word.size() < text.size()) visit(word);
    for (std::string_view steps = word, step; !(step = kInStep.take_run(steps)).empty() && step.size() < word.size();) {
      if (step.size() >= kShortestId) visit(step);
      // As a policy names what is in a bucket.
      const std::size_t end = word.size() - steps.size();
      if (!steps.empty() && end > step.size() && end <= kLongestId) visit(word.substr(0, end));
    }
  }
}

Result<Answer> map_of_states(const Question& /*question*/, Estate& estate) {
  const std::span<Member> members = estate.members();
  std::vector<std::map<std::size_t, std::string_view>> needs(members.size());
  for (const Link& link : links_in(estate)) needs[link.reader][link.source] = "reads its outputs";

  // By their hashes, because there may be millions. One that two states have says nothing.
  constexpr std::uint32_t kSeveral = UINT32_MAX;
  boost::unordered_flat_map<std::uint64_t, std::uint32_t> owners;
  std::mutex mutex;
  estate.for_each([&](Member& member) -> Result<> {
    const std::shared_ptr<const Facts> facts = TRY(member.facts());
    std::vector<std::string_view> ids;
    for (const Facts::Object& object : facts->objects()) ids.append_range(ids_of(*facts, object));
    const auto place = static_cast<std::uint32_t>(estate.place_of(member));
    const std::scoped_lock lock(mutex);
    for (const std::string_view id : ids) {
      if (std::uint32_t& owner = owners.try_emplace(quick_hash(id), place).first->second; owner != place)
        owner = kSeveral;
    }
    return {};
  });
  Answer answer{.columns = {"state", "needs", "via"}};
  estate.gather(answer, [&](Member& member, Estate::Rows& rows) -> Result<> {
    const std::shared_ptr<const Facts> facts = TRY(member.facts());
    const std::size_t place = estate.place_of(member);
    for (Facts::Text id = 0; id < facts->text_count(); ++id) {
      for_each_word(facts->text(id), [&](std::string_view word) {
        const auto owner = owners.find(quick_hash(word));
        if (owner != owners.end() && owner->second != kSeveral && owner->second != place)
          needs[place].emplace(owner->second, "holds an id of one of its resources");
      });
    }
    for (const auto& [other, via] : needs[place]) rows.push_back({member.name(), members[other].name(), via});
    return {};
  });
  return answer;
}

}  // namespace tfkeep::index
