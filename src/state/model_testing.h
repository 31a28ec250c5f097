#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "base/base_testing.h"
#include "state/state.h"
#include "store/store_testing.h"

// A model test. Two clients take random steps on one state. A step may fail, be killed, or be overtaken by a step of
// the other client, at any of its storage calls. After every step, all that was acknowledged must still be there.
namespace tfkeep::state {

// What an engine knows of a state. Each write adds a resource to those that its writer has read.
struct EngineState {
  std::uint64_t serial = 0;
  std::set<std::string> resources;

  static EngineState parse(std::string_view bytes);
  std::string to_text() const;
};

class Model {
 public:
  explicit Model(unsigned seed);
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  virtual ~Model() = default;

  // Gives the first broken promise and the steps that led to it, or nothing.
  std::string run();
  // The steps that succeeded.
  const std::set<std::string>& successes() const { return successes_; }

 protected:
  // Something that can be found in a store, in words.
  using Facts = std::set<std::string>;

  struct Step {
    std::string name;
    int weight;
    int calls;  // About as many storage calls as it makes.
    std::function<Result<>(int client)> take;
  };

  // `store` as a client reaches it, with the faults of that client's present step.
  store::Store reached_by(int client, const store::Store& store);
  Context context_for(const store::Store& store) { return {.store = store, .keychain = &keychain_, .clock = &clock}; }
  int below(int limit) { return static_cast<int>(random_() % static_cast<unsigned>(limit)); }
  std::vector<std::string> some_keys();
  void add_resource(EngineState& state);
  void require(bool holds, std::string_view otherwise);
  bool was_written(const store::Store& store) const { return written_.contains(store.location); }  // In this step.
  bool is_overtaking() const { return is_overtaking_; }

  // Promises a version that a client was told is saved. The other client may have pruned it before that reply came.
  void acknowledge(std::uint64_t number, std::string_view bytes);
  // The versions that open. Requires that none of them has buried the one before.
  Facts versions_in(const store::Store& store, const std::string& name);
  // The first of `wanted` that is neither in `found` nor pruned.
  std::optional<std::string> first_lost(const Facts& wanted, const Facts& found) const;
  // For a prune that kept `keep` versions, or may have.
  void note_pruned(const store::Store& store, const std::string& name, std::uint64_t keep);

  FakeClock clock;
  std::vector<Step> steps;
  Facts promised;

 private:
  enum class Fault : std::uint8_t { kNone, kRefused, kReplyLost, kKilledBefore, kKilledAfter, kOvertaken };
  struct Plan {
    Fault fault = Fault::kNone;
    int calls_before = 0;
  };

  // Called after each step that has written anything.
  virtual void check() = 0;
  // The client's process is gone, with all that it had in memory.
  virtual void kill(int client) = 0;

  void take_step(int client);
  Result<> intercept(int client, const std::string& location, std::string_view call,
                     const std::function<void()>& proceed);

  std::mt19937 random_;
  FakeConsole console_;
  keys::Keychain keychain_;
  std::array<Plan, 2> plans_;
  bool is_overtaking_ = false;
  std::set<std::string> written_;
  int resources_ = 0;
  Facts pruned_;
  std::uint64_t newest_pruned_ = 0;            // In this step.
  std::map<std::string, std::string> opened_;  // By all that opening a body depends on. It saves most of the time.
  std::set<std::string> successes_;
  std::string trace_;
  std::string violation_;
};

// Runs `count` sequences, or as many as TFKEEP_MODEL_SEEDS says: FIRST-LAST. Each of `steps` must succeed in some.
void run_models(unsigned count, std::size_t steps, const std::function<std::unique_ptr<Model>(unsigned seed)>& make);

}  // namespace tfkeep::state
