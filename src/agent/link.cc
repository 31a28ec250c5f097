#include "agent/link.h"

#include <algorithm>
#include <format>

namespace tfkeep::agent {

Link::Link(const Settings& settings, std::string_view token, const net::Transport& transport, const json::Log& log)
    : clock_(*transport.clock), log_(log) {
  servers_.reserve(settings.addresses.size());
  for (const std::string& address : settings.addresses) {
    servers_.emplace_back(api::Access{address, Secret::copy_of(token), settings.ca_file}, transport);
  }
}

bool Link::is_refusal(const Error& error) {
  using enum Code;
  return std::ranges::contains(std::array{kInvalid, kNotFound, kConflict, kUnidentified, kDenied}, error.code);
}

Result<std::string> Link::attempt(std::string_view method, std::string_view path, std::string_view body,
                                  const GivesUp& gives_up) {
  std::size_t failures = failures_;
  Result<std::string> answer =
      servers_[failures % servers_.size()].attempt(method, std::format("/api/tfkeep/v1/{}", path), body, gives_up);
  if (!answer && !is_refusal(answer.error())) failures_.compare_exchange_strong(failures, failures + 1);
  return answer;
}

Result<std::string> Link::call_with_retry(std::string_view method, std::string_view path, std::string_view body,
                                          const GivesUp& gives_up) {
  Backoff backoff(100ms, 3s);
  for (std::size_t count = 0;; ++count) {
    Result<std::string> answer = attempt(method, path, body, gives_up);
    if (answer || is_refusal(answer.error()) || gives_up()) return answer;
    if (count % 20 == 0) {
      log_.write(json::Log::Level::kWarn, "cannot reach a server; trying again",
                 {{"error", answer.error().message}, {"hint", answer.error().hint}});
    }
    for (const SteadyTime until = clock_.steady_now() + backoff.next(); clock_.steady_now() < until && !gives_up();)
      clock_.sleep(50ms);
  }
}

}  // namespace tfkeep::agent
