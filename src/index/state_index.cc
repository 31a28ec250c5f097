#include "index/state_index.h"

#include <algorithm>
#include <format>
#include <ranges>

#include "json/message.h"

namespace tfkeep::index {
namespace {

using review::ChangeKind;
using review::ObjectChange;
using state::State;
using state::Version;

// Raise this whenever a state would be given other facts, as when more is known to be secret. A frozen sample checks
// it.
constexpr int kEdition = 1;

std::string part_called(std::string_view name) { return std::format("{}-{}", kEdition, name); }

std::string encode_step(const Step& step) {
  Message changes = Message::array();
  for (const ObjectChange& change : step.changes) {
    Message values = Message::array();
    for (const review::ValueChange& one : change.values)
      values.push_back({one.path, one.label, one.before.value_or(""), one.after.value_or("")});
    changes.push_back({to_string(change.kind), change.address, change.previous_address, std::move(values)});
  }
  return joined_sections(std::array{step.came.encode(), step.gone.encode(), json::to_text(changes)});
}

Result<std::vector<ObjectChange>> decode_changes(const Message& all) {
  const auto side = [](const Message& json) {
    const auto& text = json.get_ref<const std::string&>();
    return text.empty() ? std::nullopt : std::optional(text);
  };
  std::vector<ObjectChange> changes;
  for (const Message& one : all) {
    ObjectChange& change = changes.emplace_back(ChangeKind::kChange, one.at(1));
    for (const ChangeKind kind : {ChangeKind::kAdd, ChangeKind::kRemove}) {
      if (one.at(0) == to_string(kind)) change.kind = kind;
    }
    change.previous_address = one.at(2);
    for (const Message& value : one.at(3))
      change.values.push_back({ChangeKind::kChange, value.at(0), side(value.at(2)), side(value.at(3)), value.at(1)});
  }
  return changes;
}

Result<Step> decode_step(std::string_view bytes) {
  const std::vector<std::string_view> sections = sections_in(bytes, 3);
  Step step;
  step.came = TRY(Facts::decode(sections[0]));
  step.gone = TRY(Facts::decode(sections[1]));
  step.changes = TRY(json::decode(sections[2], "the index", decode_changes));
  return step;
}

Result<Facts> facts_of(std::string_view bytes, const Version& version) {
  Result<Facts> facts = Facts::of(bytes);
  if (!facts) return fail(std::format("cannot look inside version {}", version.number), facts.error());
  return facts;
}

}  // namespace

Result<StateIndex> StateIndex::of(std::shared_ptr<State> state, Options options) {
  state::Head head = TRY(state->head());
  return StateIndex(std::move(state), std::move(options), std::move(head));
}

Result<std::vector<Version>> StateIndex::history() {
  std::vector<Version> versions = TRY(state_->history());
  std::erase_if(versions,
                [&](const Version& one) { return one.number < options_.first_version || one.number > version(); });
  std::ranges::reverse(versions);
  return versions;
}

Result<engine::Origin> StateIndex::origin_of(const Version& version) {
  engine::Origin origin = TRY(state_->origin_of(version.id()));
  if (origin.actor.empty() && options_.actor_of) origin.actor = TRY(options_.actor_of(version));
  for (engine::Origin::Module& module : origin.modules) module.source = masked(module.source);
  return origin;
}

Result<engine::Origin> StateIndex::configuration() {
  constexpr std::uint64_t kFurthestBack = 5;
  const std::uint64_t oldest = std::max(head_.oldest, options_.first_version);
  for (std::uint64_t number = version(); number >= oldest && number + kFurthestBack > version(); --number) {
    engine::Origin origin = TRY(origin_of(number == version() ? *head_.current : TRY(state_->describe(number))));
    if (!origin.providers.empty() || !origin.modules.empty() || !origin.readers.empty()) return origin;
  }
  return {};
}

Result<StateIndex::Body> StateIndex::read(const Version& version, std::size_t times) {
  Body body;
  if (options_.reading != nullptr) {
    body.share = options_.reading->take(version.size * times, std::chrono::seconds(10));
    if (!body.share) return fail(Code::kUnavailable, "too many large states are being read at once", "Try again.");
  }
  body.bytes = TRY(state_->read_body(version)).bytes;
  return body;
}

std::string StateIndex::masked(std::string_view text) const {
  return options_.masker ? options_.masker->mask(text) : std::string(text);
}

void StateIndex::store(const State::IndexPart& part, std::string_view bytes) {
  if (unstored_) return;  // Each refusal may take seconds.
  if (const Result<> stored = state_->put_index(part, bytes); !stored) unstored_ = stored.error();
}

Result<Facts> StateIndex::whole(const Version& version, const std::function<bool(std::string_view)>& is_wanted) {
  const bool is_current = version.number == head_.version();
  const State::IndexPart part{part_called(is_current ? "current" : "whole"), version.id(),
                              is_current ? 0 : version.number};
  if (const std::optional<std::string> stored = TRY(state_->get_index(part))) {
    if (is_wanted && !Facts::decode_texts(*stored).transform(is_wanted).value_or(true)) return Facts();
    if (Result<Facts> facts = Facts::decode(*stored)) return facts;
  }
  Facts facts = TRY(facts_of(TRY(read(version)).bytes, version));
  store(part, facts.encode());
  return facts;
}

Result<Facts> StateIndex::facts(const std::function<bool(std::string_view)>& is_wanted) {
  if (!head_.current) return Facts();
  Facts facts = TRY(whole(*head_.current, is_wanted));
  if (options_.masker) facts.mask(*options_.masker);
  return facts;
}

Result<Step> StateIndex::step(const Version& before, const Version& after) {
  const State::IndexPart part{part_called("after"), after.id(), before.number};
  if (const std::optional<std::string> stored = TRY(state_->get_index(part))) {
    if (Result<Step> found = decode_step(*stored)) return found;
  }
  std::optional<Made> later = std::exchange(last_made_, std::nullopt);
  if (after.number == version()) later = {TRY(whole(after)), after.number};
  const Body new_body = TRY(read(after, 2));
  const std::string old_bytes = TRY(state_->read_body(before)).bytes;
  if (!later || later->version != after.number) later = {TRY(facts_of(new_body.bytes, after)), after.number};
  Facts earlier = TRY(facts_of(old_bytes, before));

  Step made{.came = later->facts.without(earlier), .gone = earlier.without(later->facts)};
  made.changes = TRY(review::diff_states_with_moves(old_bytes, new_body.bytes));
  for (ObjectChange& change : made.changes) {
    if (change.kind != ChangeKind::kChange) change.values.clear();
  }
  store(part, encode_step(made));
  last_made_ = {std::move(earlier), before.number};
  return made;
}

Result<Step> StateIndex::step_to(std::span<const Version> newest_first) {
  const Version& version = newest_first.front();
  Step found;
  if (newest_first.size() > 1) {
    found = TRY(step(newest_first[1], version));
  } else {
    found.came = TRY(whole(version));
    found.follows_gap = version.number > std::max<std::uint64_t>(options_.first_version, 1);
    for (const Facts::Object& object : found.came.objects())
      found.changes.push_back({ChangeKind::kAdd, std::string(found.came.address_of(object))});
  }
  if (options_.masker && !options_.masker->is_empty()) {
    found.came.mask(*options_.masker);
    found.gone.mask(*options_.masker);
    for (ObjectChange& change : found.changes) change = review::masked(std::move(change), *options_.masker);
  }
  return found;
}

Result<> StateIndex::go_back(const Visit& visit, Time since) {
  if (!head_.current) return {};
  const std::vector<Version> versions = TRY(history());
  // A clock may have been wrong, so the times need not be in order.
  const auto last = std::ranges::find_last_if(versions, [&](const Version& one) { return one.created >= since; });
  if (last.empty()) return {};
  later_secrets_.add(TRY(whole(*head_.current)));
  for (auto version = versions.begin(); version <= last.begin(); ++version) {
    const Step found = TRY(step_to({version, versions.end()}));
    // The oldest version has none before it to mask.
    if (std::next(version) != versions.end()) {
      later_secrets_.add_step(found.came, found.gone, [this, its = *version]() -> Result<Facts> {
        return Facts::with_secrets_of(TRY(read(its)).bytes);
      });
    }
    const bool goes_on = version->created < since || TRY(visit(*version, found));
    TRY(Result<>(later_secrets_.outcome()));
    if (!goes_on) break;
  }
  last_made_.reset();
  return {};
}

}  // namespace tfkeep::index
