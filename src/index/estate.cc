#include "index/estate.h"

#include <re2/re2.h>

#include <algorithm>
#include <mutex>
#include <ranges>
#include <thread>

#include "base/parallel.h"

namespace tfkeep::index {

std::size_t threads_for(const store::Store& store) {
  constexpr unsigned kMost = 8;  // Each holds a state in memory.
  return store.is_remote ? kMost : std::clamp(std::thread::hardware_concurrency(), 1U, kMost);
}

Result<StateIndex*> Member::index() {
  if (!index_) index_ = TRY(source_.open());
  return &*index_;
}

Result<std::shared_ptr<const Facts>> Member::facts() {
  if (facts_) return facts_;
  auto read = std::make_shared<const Facts>(TRY(facts_if([](std::string_view) { return true; })));
  const std::ptrdiff_t left = estate_->room_ -= static_cast<std::ptrdiff_t>(read->bytes());
  if (left >= 0) facts_ = read;
  return read;
}

Result<Facts> Member::facts_if(const std::function<bool(std::string_view)>& is_wanted) {
  static const RE2 kReads(std::string{kRemoteState});
  StateIndex& its_index = *TRY(index());
  Facts found = TRY(
      its_index.facts([&](std::string_view texts) { return is_wanted(texts) || RE2::PartialMatch(texts, kReads); }));
  outputs_read_.clear();
  for (const Facts::Object& data : found.objects()) {
    if (found.text(data.type) != kRemoteState || found.secrets_of(data).empty()) continue;
    for (const std::string& source : names_read_by(found, data, name())) {
      const ShownOutputs& offered = estate_->outputs_of(source);
      for (const Facts::Secret& secret : found.secrets_of(data)) {
        const auto output = offered.find(secret.digest);
        if (output != offered.end() && its_index.masked(output->second) == output->second)
          outputs_read_.insert(*output);
      }
    }
  }
  if (outputs_read_.empty()) return found;
  keep_mere_copies(found, outputs_read_);
  return with_copies_shown(found, outputs_read_);
}

Estate::Estate(std::vector<Source> sources, Options options) : options_(std::move(options)) {
  std::ranges::sort(sources, {}, &Source::name);
  members_.reserve(sources.size());
  for (Source& source : sources) {
    if (!source.is_hidden && !source.has_only_history) offers_[source.name].open = source.open;
    members_.emplace_back(std::move(source), *this);
  }
}

const ShownOutputs& Estate::outputs_of(const std::string& name) {
  static const ShownOutputs kNone;
  const auto found = offers_.find(name);
  if (found == offers_.end()) return kNone;
  Offer& offer = found->second;
  std::call_once(offer.once, [&] {
    // If it cannot be read, its outputs merely stay masked.
    const Result<Facts> facts = offer.open().and_then([](StateIndex index) { return index.facts(); });
    if (facts) offer.outputs = shown_outputs_of(*facts);
  });
  return offer.outputs;
}

void Estate::keep(const std::function<bool(const Source&)>& is_wanted) {
  std::erase_if(members_, [&](const Member& member) { return !is_wanted(member.source()); });
}

Member* Estate::find(std::string_view name) {
  const auto found = std::ranges::lower_bound(members_, name, {}, &Member::name);
  return found != members_.end() && found->name() == name ? &*found : nullptr;
}

void Estate::for_one(Member& member, const Work& work) {
  if (member.failure_) return;
  if (const Result<> done = work(member); !done) member.failure_ = done.error();
}

std::size_t Estate::for_each(const Work& work, const std::function<bool()>& stops) {
  std::mutex mutex;
  std::size_t done = 0;
  return in_parallel(members_.size(), options_.threads, [&](std::size_t at) {
    for_one(members_[at], work);
    const std::scoped_lock lock(mutex);
    if (options_.progress) options_.progress(++done, members_.size());
    return !stops();
  });
}

void Estate::gather(Answer& answer, const std::function<Result<>(Member&, Rows&)>& work, bool may_pause) {
  std::vector<Rows> rows(members_.size());
  std::atomic<std::size_t> count = 0;
  const auto gather_one = [&](Member& member) {
    Rows& its = rows[place_of(member)];
    Result<> done = work(member, its);
    count += its.size();
    return done;
  };
  const std::size_t done = for_each(gather_one, [&] {
    return count > kMaxRows || (may_pause && options_.is_time_to_pause && options_.is_time_to_pause());
  });
  for (Rows& its : rows) answer.rows.append_range(std::views::as_rvalue(its));
  if (count > kMaxRows || done == members_.size()) return;
  answer.next = members_[done - 1].name();
  answer.states_left = members_.size() - done;
}

void Estate::report(Answer& answer) const {
  std::optional<Error> unstored;
  bool has_hidden_failed = false;
  for (const Member& member : members_) {
    if (member.source().is_hidden) {
      has_hidden_failed = has_hidden_failed || member.failure_;
      continue;
    }
    if (member.failure_) answer.unread.push_back({member.name(), member.failure_->message});
    if (member.index_ && !unstored) unstored = member.index_->unstored();
  }
  if (has_hidden_failed) answer.unread.push_back({"", "a workspace that you may not read could not be opened"});
  if (unstored)
    answer.notes.push_back("the index could not be stored, so the next question will be as slow: " + unstored->message);
}

}  // namespace tfkeep::index
