// Which secrets are oldest, and which are shared between states?
#include <algorithm>
#include <deque>
#include <format>
#include <ranges>
#include <unordered_map>

#include "base/text.h"
#include "index/answers.h"

namespace tfkeep::index {
namespace {

using secrets::Reason;

struct Held {
  std::string address;
  std::string path;
  Reason reason = {};
  std::vector<Facts::Secret> parts;
  std::uint64_t first_version = 0;  // Some part has been in every version since.
  Time since;
  bool may_be_older = false;
};

// These are masked out of caution. One is listed only if it is a secret in its own right elsewhere.
bool is_doubtful(Reason reason) { return reason == Reason::kShared || reason == Reason::kForeignOutput; }

std::vector<Held> held_in(const Facts& facts) {
  std::vector<Held> all;
  for (const Facts::Object& object : facts.objects()) {
    for (std::optional<Facts::Text> last; const Facts::Secret& secret : facts.secrets_of(object)) {
      if (std::exchange(last, secret.path) != secret.path)
        all.push_back({std::string(facts.address_of(object)), std::string(facts.text(secret.path)), secret.reason});
      all.back().parts.push_back(secret);
    }
  }
  return all;
}

// A secret is followed by its digest, so that a move does not make it young.
Result<> find_ages(StateIndex& index, const Facts& current, std::vector<Held>& held) {
  struct Age {
    std::ptrdiff_t copies = 0;
    const state::Version* first = nullptr;
    bool may_be_older = false;
  };
  std::unordered_map<Digest, Age> ages;
  for (const Facts::Secret& secret : current.secrets()) ++ages[secret.digest].copies;
  std::size_t left = ages.size();
  std::deque<state::Version> met;
  const auto count = [&](Digest digest, std::ptrdiff_t more) {
    if (const auto age = ages.find(digest); age != ages.end() && age->second.first == nullptr)
      age->second.copies += more;
  };
  TRY(index.go_back([&](const state::Version& version, const Step& step) -> Result<bool> {
    for (const Facts::Secret& secret : step.came.secrets()) count(secret.digest, -1);
    for (const Facts::Secret& secret : step.gone.secrets()) count(secret.digest, 1);
    // It may not have been marked as a secret then.
    for (Facts::Text id = 0; id < step.gone.text_count(); ++id) count(digest_of(step.gone.text(id)), 1);
    met.push_back(version);
    for (auto& [digest, age] : ages) {
      if (age.first != nullptr || age.copies > 0) continue;
      age = {.first = &met.back(), .may_be_older = step.follows_gap};
      --left;
    }
    return left > 0;
  }));
  if (met.empty()) return {};
  for (Held& one : held) {
    for (const Facts::Secret& part : one.parts) {
      const Age& age = ages[part.digest];
      const state::Version& first = age.first == nullptr ? met.back() : *age.first;
      if (one.first_version != 0 && one.first_version <= first.number) continue;
      one.first_version = first.number;
      one.since = first.created;
      one.may_be_older = age.first == nullptr ? first.number > 1 : age.may_be_older;
    }
  }
  return {};
}

struct Holders {
  std::vector<std::size_t> states;
  bool is_certain = false;
};

std::vector<std::size_t> states_that_share(const Held& held, const std::unordered_map<Digest, Holders>& holders) {
  std::vector<std::size_t> states;
  for (const Facts::Secret& part : held.parts) {
    const auto its = holders.find(part.digest);
    if (its == holders.end() || !its->second.is_certain) continue;
    const std::vector<std::size_t> earlier = std::exchange(states, {});
    std::ranges::set_union(earlier, its->second.states, std::back_inserter(states));
  }
  return states;
}

std::string names_of(std::span<const std::size_t> places, Estate& estate) {
  constexpr std::size_t kMost = 20;
  std::string names;
  for (const std::size_t place : places | std::views::take(kMost))
    names += (names.empty() ? "" : ", ") + estate.members()[place].name();
  return places.size() > kMost ? std::format("{}, and {} more", names, places.size() - kMost) : names;
}

}  // namespace

Result<Answer> all_secrets(const Question& question, Estate& estate) {
  std::vector<std::vector<Held>> held(estate.members().size());
  estate.for_each([&](Member& member) -> Result<> {
    StateIndex& index = *TRY(member.index());
    const Facts facts = TRY(member.facts_if([](std::string_view) { return true; }));
    std::vector<Held>& its = held[estate.place_of(member)] = held_in(facts);
    return its.empty() ? Result<>() : find_ages(index, facts, its);
  });

  std::unordered_map<Digest, Holders> holders;
  std::vector<std::pair<std::size_t, const Held*>> all;
  for (std::size_t place = 0; place < held.size(); ++place) {
    for (const Held& one : held[place]) {
      if (question.state.empty() || question.state == estate.members()[place].name()) all.emplace_back(place, &one);
      for (const Facts::Secret& part : one.parts) {
        if (part.is_telling == 0) continue;
        Holders& its = holders[part.digest];
        if (its.states.empty() || its.states.back() != place) its.states.push_back(place);
        its.is_certain = its.is_certain || !is_doubtful(part.reason);
      }
    }
  }
  std::ranges::stable_sort(all, {}, [](const auto& one) { return one.second->since; });

  Answer answer{
      .columns = {"state", "address", "path", "reason", "since", "since_version", "may_be_older", "shared_with"}};
  for (const auto& [place, one] : all) {
    std::vector<std::size_t> others = states_that_share(*one, holders);
    std::erase(others, place);
    if (is_doubtful(one->reason) && others.empty()) continue;
    answer.rows.push_back({estate.members()[place].name(), one->address, one->path, to_string(one->reason), one->since,
                           one->first_version, one->may_be_older, names_of(others, estate)});
    if (answer.rows.size() > kMaxRows) break;
  }
  return answer;
}

}  // namespace tfkeep::index
