#include "agent/reporter.h"

#include <format>

namespace tfkeep::agent {

Reporter::Reporter(Link& link, Duration heartbeat, const secrets::Masker& masker)
    : link_(link), heartbeat_(heartbeat), masker_(masker), thread_(std::bind_front(&Reporter::report, this)) {}

void Reporter::write(std::string_view text) {
  unmasked_ += text;
  if (text.contains('\n')) enqueue(masker_.take_settled(unmasked_));
  if (unmasked_.size() > api::kMaxLog) enqueue(masker_.mask(std::exchange(unmasked_, {})));
}

void Reporter::enqueue(std::string_view masked) {
  constexpr std::string_view kCut = "\ntfkeep: the log is cut here, at 64 MiB\n";
  constexpr std::size_t kRoom = api::kMaxLog - kCut.size();
  if (enqueued_ > kRoom) return;
  std::string text(masked.substr(0, kRoom - enqueued_));
  if (text.size() < masked.size()) text += kCut;
  std::ranges::replace_if(text, [](char c) { return c == '\x02' || c == '\x03'; }, ' ');  // They frame the log.
  enqueued_ += text.size();
  const std::scoped_lock lock(mutex_);
  if (!is_unwanted_) outbox_ += text;
  changed_.notify_all();
}

void Reporter::flush(const Link::GivesUp& gives_up) {
  enqueue(masker_.mask(std::exchange(unmasked_, {})));
  std::unique_lock lock(mutex_);
  is_flushing_ = true;
  changed_.notify_all();
  while (!outbox_.empty() && !is_unwanted_ && !gives_up()) changed_.wait_for(lock, 100ms);
}

void Reporter::report(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  for (std::size_t offset = 0; !is_unwanted_ && !stop.stop_requested();) {
    changed_.wait_for(lock, stop, heartbeat_, [&] { return !outbox_.empty(); });
    // Each chunk is a write to the store, so let it fill a little.
    changed_.wait_for(lock, stop, 250ms,
                      [&] { return is_flushing_ || outbox_.empty() || outbox_.size() >= api::kMaxLogChunk; });
    const std::string chunk = outbox_.substr(0, api::kMaxLogChunk);
    lock.unlock();
    const Result<std::string> answer = link_.call_with_retry("POST", std::format("job/progress?offset={}", offset),
                                                             chunk, [&] { return stop.stop_requested(); });
    if (!answer || json::decode_as<api::Instruction>(*answer, "the answer").value_or(api::Instruction()).interrupt)
      is_interrupt_wanted_ = true;
    lock.lock();
    is_unwanted_ = !answer;
    offset += chunk.size();
    outbox_.erase(0, chunk.size());
    changed_.notify_all();
  }
}

}  // namespace tfkeep::agent
