#include "node/node.h"

#include <sys/file.h>

#include "node/releases.h"
#include "node/uplink.h"

namespace tfkeep::node {
namespace {

class Daemon {
 public:
  Daemon(const Options& options, Uplink uplink, Releases releases, const json::Log& log, StopSignals& stop)
      : options_(options), uplink_(std::move(uplink)), releases_(std::move(releases)), log_(log), stop_(stop) {}

  Result<bool> run() {
    news_.organization = options_.organization;
    news_.role = options_.role;
    news_.interval_seconds = std::chrono::ceil<std::chrono::seconds>(options_.interval).count();
    news_.applied = TRY(releases_.applied());
    if (const std::optional<std::string> last = TRY(read_file_if_present(last_file()))) {
      news_.last = TRY(json::decode_as<api::Attempt>(*last, last_file().string()));
    }
    for (std::optional<Duration> pause = 0s; pause && !stop_.wait(*pause);) pause = TRY(round());
    return news_.applied.version != 0 && news_.last.failure.empty();
  }

 private:
  Path last_file() const { return options_.data / "last-attempt.json"; }
  Backoff fresh_backoff() const { return {1s, std::max<Duration>(options_.interval, 1s)}; }

  // Gives the pause before the next, or none if we are done.
  Result<std::optional<Duration>> round() {
    news_.is_ready = !has_tried_ || (!options_.is_once && news_.last.failure.empty());
    const Result<api::CheckInReply> reply = uplink_.check_in(news_);
    if (!reply) return wait_for(reply.error());
    news_.log.clear();
    if (std::exchange(has_tried_, false)) {
      if (options_.is_once) return std::nullopt;
      if (!news_.last.failure.empty()) return after_failure_.next();
    }
    if (!reply->waiting_for.empty()) return wait_for({.message = reply->waiting_for});
    if (!reply->order.attempt.empty()) return carry_out(reply->order);

    trouble_.clear();
    backoff_ = fresh_backoff();
    if (options_.is_once) return std::nullopt;
    return Backoff(options_.interval * 4 / 3, options_.interval).next();  // The interval, give or take a third.
  }

  Duration wait_for(const Error& cause) {
    if (std::exchange(trouble_, cause.message) != cause.message) {
      log_.write(json::Log::Level::kWarn, "trying again", {{"error", cause.message}, {"hint", cause.hint}});
    }
    return backoff_.next();
  }

  Result<Duration> carry_out(const api::Order& order) {
    const std::uint64_t version = order.configuration.version;
    const Result<std::string> archive = uplink_.bundle(version);
    if (!archive) return wait_for(archive.error());
    const Result<Secret> outputs =
        uplink_.outputs().transform([](std::string text) { return Secret(std::move(text)); });
    if (!outputs) return wait_for(outputs.error());

    log_.info("applying", {{"version", version}});
    // A full disk, say, is the attempt's failure, and the server should hear of it.
    const Result<Ending> applied = releases_.apply(order, *archive, outputs->expose());
    const Ending ending = applied ? *applied : Ending{.failure = applied.error().message};
    if (stop_.wait() && !ending.failure.empty()) return 0s;  // Not the bundle's fault. It is tried again.

    news_.applied = TRY(releases_.applied());
    news_.last = {order.attempt, version, json::as_stored(ending.failure)};
    news_.log = ending.log.empty() ? "(no output)\n" : ending.log;
    has_tried_ = true;
    log_.check("recording the attempt", write_file(last_file(), json::to_text(news_.last)));
    log_.write(ending.failure.empty() ? json::Log::Level::kInfo : json::Log::Level::kError,
               ending.failure.empty() ? "applied" : "failed", {{"version", version}, {"error", ending.failure}});
    if (ending.failure.empty()) after_failure_ = Backoff(options_.interval, 10 * options_.interval);
    return 0s;
  }

  const Options& options_;
  Uplink uplink_;
  Releases releases_;
  const json::Log& log_;
  StopSignals& stop_;
  api::CheckIn news_;
  bool has_tried_ = false;  // And no server has heard yet.
  std::string trouble_;
  Backoff backoff_ = fresh_backoff();
  Backoff after_failure_{options_.interval, 10 * options_.interval};
};

}  // namespace

Result<bool> run(const Options& options, const wrapper::Host& host, const json::Log& log, StopSignals& stop) {
  TRY(make_directories(options.data));
  const Result<Fd> lock = lock_path(options.data, LOCK_EX | LOCK_NB);
  if (!lock) return fail("another node may be using " + options.data.string(), lock.error());
  const auto should_stop = [&] { return stop.wait(); };
  Uplink uplink = TRY(Uplink::open(options, host, log, should_stop));
  return Daemon(options, std::move(uplink), Releases(options.data, host, should_stop), log, stop).run();
}

}  // namespace tfkeep::node
