// What depends on this? The answer spreads outward in rounds, each of which looks at every state once.
#include <algorithm>
#include <deque>
#include <format>
#include <map>
#include <ranges>

#include "base/text.h"
#include "index/answers.h"
#include "index/facts_builder.h"
#include "index/links.h"
#include "index/remote_state.h"
#include "review/address.h"
#include "secrets/harmless.h"
#include "tfstate/mask.h"

namespace tfkeep::index {
namespace {

using Kind = Facts::Kind;

// An object that has been reached.
struct Hit {
  std::size_t state = 0;
  std::string address;
  std::string via;
  std::string path;
  const Hit* parent = nullptr;  // What it depends on. Null for one that was asked about.
  bool spreads = true;          // It certainly depends on its parent, and others may depend on it.
  bool is_reader = false;       // It reads the output that `path` names.

  const Hit& root() const { return parent == nullptr ? *this : parent->root(); }
  std::size_t distance() const { return parent == nullptr ? 0 : parent->distance() + 1; }
};
using Hits = std::vector<Hit>;

// The paths of an object, by the digests of what they hold. Compare these only within one state.
std::map<Digest, std::string_view> values_of(const Facts& facts, const Facts::Object& object) {
  constexpr std::size_t kShortest = 3;
  std::map<Digest, std::string_view> values;
  for (const auto [path, value] : facts.attributes_of(object)) {
    const std::string_view text = facts.text(value);
    if (text.size() >= kShortest && text != tfstate::kHidden && text != secrets::Masker::kMask &&
        !secrets::is_common_setting(text))
      values.emplace(digest_of(text), facts.text(path));
  }
  for (const Facts::Secret& secret : facts.secrets_of(object)) values.emplace(secret.digest, facts.text(secret.path));
  return values;
}

std::map<Digest, std::vector<std::string_view>> outputs_by_value(const Facts& facts) {
  std::map<Digest, std::vector<std::string_view>> outputs;
  for (const Facts::Object& object : facts.objects()) {
    if (object.kind != Kind::kOutput) continue;
    for (const auto& [value, path] : values_of(facts, object)) outputs[value].push_back(facts.address_of(object));
  }
  return outputs;
}

class Spread {
 public:
  // With `is_direct`, it stops at the first object in another state, and says so for each address that leads there.
  Spread(Estate& estate, bool is_direct) : estate_(estate), is_direct_(is_direct), links_(links_in(estate)) {}

  // Answers whether any state has one of the addresses.
  bool start(const Question& question) {
    std::vector<Hits> found(estate_.members().size());
    const auto look = [&](Member& member) -> Result<> {
      const std::shared_ptr<const Facts> facts = TRY(member.facts());
      for (const Facts::Object& object : facts->objects()) {
        const std::string_view address = facts->address_of(object);
        const auto is_asked = [&](const std::string& one) {
          return is_direct_ ? one == address : is_within(address, one);
        };
        if (std::ranges::any_of(question.addresses, is_asked))
          found[estate_.place_of(member)].push_back({estate_.place_of(member), std::string(address)});
      }
      return {};
    };
    if (Member* const named = estate_.find(question.state)) Estate::for_one(*named, look);
    if (std::ranges::all_of(found, &Hits::empty) && (question.state.empty() || question.or_any_state))
      estate_.for_each(look);
    admit(std::move(found));
    return !front_.empty();
  }

  void run() {
    while (!front_.empty() && all_.size() <= kMaxRows) {
      std::vector<Hits> found(estate_.members().size());
      ids_.clear();
      for (const std::vector<const Hit*>& hits : front_ | std::views::values) {
        Estate::for_one(estate_.members()[hits.front()->state], [&](Member& member) -> Result<> {
          const std::shared_ptr<const Facts> facts = TRY(member.facts());
          look_around(*facts, hits, found);
          return {};
        });
      }
      if (!ids_.empty()) {
        estate_.for_each([&](Member& member) -> Result<> {
          find_holders(*TRY(member.facts()), estate_.place_of(member), found[estate_.place_of(member)]);
          return {};
        });
      }
      admit(std::move(found));
    }
  }

  // Nearest first.
  const std::deque<Hit>& hits() const { return all_; }

 private:
  struct Owner {
    const Hit* hit = nullptr;
    std::string type;
  };

  void admit(std::vector<Hits> found) {
    front_.clear();
    for (Hit& hit : found | std::views::join) {
      const Hit* const root = is_direct_ && hit.parent != nullptr ? &hit.root() : nullptr;
      const auto [known, is_new] =
          known_.try_emplace({hit.state, hit.address + (hit.is_reader ? " " + hit.path : ""), root});
      // One that only might depend on it can still turn out to.
      if (!is_new && (known->second->spreads || !hit.spreads)) continue;
      if (is_new) known->second = &all_.emplace_back();
      const Hit& kept = *known->second = std::move(hit);
      if (kept.spreads && (!is_direct_ || kept.state == kept.root().state)) front_[kept.state].push_back(&kept);
    }
  }

  // Finds what these lead to in their own state, and in those that read its outputs. Notes their ids.
  void look_around(const Facts& facts, const std::vector<const Hit*>& hits, std::vector<Hits>& found) {
    const std::size_t place = hits.front()->state;
    std::map<std::string, const Hit*, std::less<>> by_resource;
    for (const Hit* const hit : hits) {
      const std::span<const Facts::Object> objects = facts.objects_at(hit->address);
      if (objects.empty()) continue;
      if (objects[0].kind == Kind::kOutput) {
        find_readers(*hit, facts.text(objects[0].name), found);
      } else if (hit->is_reader) {
        find_users(facts, objects[0], *hit, found[place]);
      } else {
        by_resource.emplace(review::resource_of(hit->address), hit);
        for (const std::string_view id : ids_of(facts, objects[0]))
          ids_.try_emplace(id, Owner{hit, std::string(facts.text(objects[0].type))});
      }
    }
    find_outputs(facts, hits, found[place]);
    for (const Facts::Object& object : is_direct_ ? std::span<const Facts::Object>() : facts.objects()) {
      for (const Facts::Text needed : facts.dependencies_of(object)) {
        if (const auto hit = by_resource.find(facts.text(needed)); hit != by_resource.end())
          found[place].push_back({place, std::string(facts.address_of(object)), "depends on it", "", hit->second});
      }
    }
  }

  // A state does not say what an output was made from. So it is taken to come from a resource if it has a value that no
  // resource outside the answer has.
  void find_outputs(const Facts& facts, const std::vector<const Hit*>& hits, Hits& found) const {
    const std::size_t place = hits.front()->state;
    std::map<Digest, std::vector<std::string_view>> outputs = outputs_by_value(facts);
    if (outputs.empty()) return;
    std::map<Digest, const Hit*> sources;
    for (const Hit* const hit : hits) {
      for (const Facts::Object& object : facts.objects_at(hit->address)) {
        if (object.kind == Kind::kOutput) continue;
        for (const auto& [value, path] : values_of(facts, object)) {
          if (outputs.contains(value)) sources.emplace(value, hit);
        }
      }
    }
    for (const Facts::Object& object : sources.empty() ? std::span<const Facts::Object>() : facts.objects()) {
      if (object.kind != Kind::kManaged || known_.contains({place, std::string(facts.address_of(object)), nullptr}))
        continue;
      for (const auto& [value, path] : values_of(facts, object)) {
        const auto source = sources.find(value);
        if (source != sources.end() && !depends_on(facts, object, *source->second)) sources.erase(source);
      }
    }
    for (const auto& [value, hit] : sources) {
      for (const std::string_view output : outputs[value])
        found.push_back({place, std::string(output), "has one of its values", "", hit});
    }
  }

  static bool depends_on(const Facts& facts, const Facts::Object& object, const Hit& hit) {
    const auto text_of = [&](Facts::Text id) { return facts.text(id); };
    return std::ranges::contains(facts.dependencies_of(object), review::resource_of(hit.address), text_of);
  }

  void find_readers(const Hit& output, std::string_view name, std::vector<Hits>& found) const {
    for (const Link& link : links_) {
      if (link.source != output.state || !link.reads(name)) continue;
      found[link.reader].push_back({link.reader, link.address,
                                    std::format("{} the output {}", link.is_certain ? "reads" : "may read", name),
                                    std::format("outputs.{}", name), &output, /*spreads=*/true, /*is_reader=*/true});
    }
  }

  // Whatever uses any output depends on the whole data source. Only one that holds this output's value certainly uses
  // it.
  static void find_users(const Facts& facts, const Facts::Object& data, const Hit& reader, Hits& found) {
    std::map<Digest, std::string_view> read = values_of(facts, data);
    const std::string_view name = std::string_view(reader.path).substr(reader.path.find('.'));
    std::erase_if(read, [&](const auto& one) {
      return !is_within(one.second.substr(std::min(one.second.find('.'), one.second.size())), name);
    });
    for (const Facts::Object& object : facts.objects()) {
      if (object.kind != Kind::kOutput && !depends_on(facts, object, reader)) continue;
      Hit hit{reader.state, std::string(facts.address_of(object)), "may use what it reads", "", &reader, false};
      for (const auto& [value, path] : values_of(facts, object)) {
        if (!hit.spreads && read.contains(value))
          hit = {hit.state, hit.address, "uses what it reads", std::string(path), &reader};
      }
      if (hit.spreads || object.kind != Kind::kOutput) found.push_back(std::move(hit));
    }
  }

  void find_holders(const Facts& facts, std::size_t place, Hits& found) const {
    std::map<Facts::Text, std::vector<const Owner*>> held;
    for (Facts::Text id = 0; id < facts.text_count(); ++id) {
      for_each_word(facts.text(id), [&](std::string_view word) {
        if (const auto owner = ids_.find(word); owner != ids_.end()) held[id].push_back(&owner->second);
      });
    }
    for (const Facts::Object& object : held.empty() ? std::span<const Facts::Object>() : facts.objects()) {
      const std::string_view type = facts.text(object.type);
      // Such a data source has a copy of every output, whether or not anything uses it.
      if (reads_outputs(type)) continue;
      for (const auto [path, value] : facts.attributes_of(object)) {
        const auto owners = held.find(value);
        if (owners == held.end()) continue;
        for (const Owner* const owner : owners->second) {
          const bool is_here = owner->hit->state == place;
          if (is_here &&
              (facts.address_of(object) == owner->hit->address || (is_direct_ && object.kind != Kind::kOutput)))
            continue;
          const bool is_twin = object.kind == Kind::kManaged && type == owner->type && facts.text(path) == "id";
          found.push_back({place, std::string(facts.address_of(object)), is_twin ? "manages it too" : "holds its id",
                           std::string(facts.text(path)), owner->hit});
        }
      }
    }
  }

  Estate& estate_;
  bool is_direct_;
  std::vector<Link> links_;
  std::deque<Hit> all_;
  std::map<std::tuple<std::size_t, std::string, const Hit*>, Hit*> known_;
  std::map<std::size_t, std::vector<const Hit*>> front_;  // The hits of the last round, by state.
  ByText<std::string, Owner> ids_;                        // Of those.
};

}  // namespace

Result<Answer> impact(const Question& question, Estate& estate) {
  Answer answer{.columns = {"state", "address", "via", "path", "on_state", "on_address", "distance"}};
  Spread spread(estate, /*is_direct=*/false);
  if (!spread.start(question)) note_unknown_address(question, answer);
  spread.run();
  const auto name_of = [&](const Hit& hit) { return estate.members()[hit.state].name(); };
  for (const Hit& hit : spread.hits()) {
    if (hit.parent == nullptr) continue;
    answer.rows.push_back(
        {name_of(hit), hit.address, hit.via, hit.path, name_of(*hit.parent), hit.parent->address, hit.distance()});
  }
  return answer;
}

Result<Answer> uses(const Question& question, Estate& estate) {
  Answer answer{.columns = {"used", "state", "address", "via"}};
  Spread spread(estate, /*is_direct=*/true);
  spread.start(question);
  spread.run();
  std::set<std::string_view> told;
  for (const Hit& hit : spread.hits()) {
    const Hit& root = hit.root();
    if (hit.state == root.state) continue;
    const Source& user = estate.members()[hit.state].source();
    if (!user.is_hidden) {
      answer.rows.push_back({root.address, user.name, hit.address, hit.via});
    } else if (told.insert(root.address).second) {
      answer.rows.push_back({root.address, "", "", ""});
    }
  }
  // Or the place of a hidden one would say something of its name.
  std::ranges::stable_partition(answer.rows, [](const Row& row) { return !is_blank(row[1]); });
  return answer;
}

}  // namespace tfkeep::index
