#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/budget.h"
#include "index/facts.h"
#include "index/later_secrets.h"
#include "review/state_diff.h"
#include "state/state.h"

namespace tfkeep::index {

// What one version changed.
struct Step {
  Facts came;  // The objects that are new or changed, as they are now.
  Facts gone;  // The objects that are removed or changed, as they were.
  // As `diff` shows them, but with no values for an object that is added or removed.
  std::vector<review::ObjectChange> changes;
  // The version before it is not to be had, so `came` is everything, though not all of it may be new.
  bool follows_gap = false;
};

// The index of one state, as of the head that it had when this was made. A part that is missing, damaged or out of date
// is made from the versions, and stored if the store will take it. For one thread at a time.
class StateIndex {
 public:
  struct Options {
    std::uint64_t first_version = 0;                // Earlier ones are left out.
    std::shared_ptr<const secrets::Masker> masker;  // Knows secrets that the state does not.
    Budget* reading = nullptr;                      // Bounds the states that are in memory at once.
    // Who is behind a version whose origin names nobody.
    std::function<Result<std::string>(const state::Version&)> actor_of;
  };
  static Result<StateIndex> of(std::shared_ptr<state::State> state, Options options);

  const state::Head& head() const { return head_; }
  std::uint64_t version() const { return head_.version(); }
  // Newest first.
  Result<std::vector<state::Version>> history();
  Result<engine::Origin> origin_of(const state::Version& version);
  // The latest that describes the configuration. A rollback's, say, does not.
  Result<engine::Origin> configuration();

  // Of the current version. With `is_wanted`, they are empty unless it accepts their `all_texts`.
  Result<Facts> facts(const std::function<bool(std::string_view)>& is_wanted = {});

  // Goes back through the history, until `visit` answers false.
  using Visit = std::function<Result<bool>(const state::Version&, const Step&)>;
  Result<> go_back(const Visit& visit, Time since = Time::min());
  // What `after` changed, where `before` is the version before it. It does not mask later secrets.
  Result<Step> step_between(const state::Version& before, const state::Version& after) {
    return step_to(std::array{after, before});
  }
  // Those of the current version, and of the ones that `go_back` has reached. Ask them only while it is visiting.
  LaterSecrets& later_secrets() { return later_secrets_; }

  struct Body {
    std::string bytes;
    Budget::Share share;
  };
  Result<Body> read(const state::Version& version, std::size_t times = 1);
  std::string masked(std::string_view text) const;

  // Why some part could not be stored, if so.
  const std::optional<Error>& unstored() const { return unstored_; }

 private:
  StateIndex(std::shared_ptr<state::State> state, Options options, state::Head head)
      : state_(std::move(state)), options_(std::move(options)), head_(std::move(head)) {}

  Result<Facts> whole(const state::Version& version, const std::function<bool(std::string_view)>& is_wanted = {});
  Result<Step> step(const state::Version& before, const state::Version& after);
  Result<Step> step_to(std::span<const state::Version> newest_first);
  void store(const state::State::IndexPart& part, std::string_view bytes);

  std::shared_ptr<state::State> state_;
  Options options_;
  state::Head head_;
  LaterSecrets later_secrets_;
  std::optional<Error> unstored_;
  // The earlier side of the step that was last made, which is the later side of the next.
  struct Made {
    Facts facts;
    std::uint64_t version = 0;
  };
  std::optional<Made> last_made_;
};

}  // namespace tfkeep::index
