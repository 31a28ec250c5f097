#include "state/model_testing.h"

#include <algorithm>
#include <cstdlib>
#include <format>

#include "base/text.h"
#include "state/format/naming.h"
#include "tfstate/document.h"

namespace tfkeep::state {
namespace {

constexpr int kStepsInSequence = 20;

const std::array<crypto::Identity, 2>& model_keys() {
  static const std::array keys = {crypto::Identity::generate(), crypto::Identity::generate()};
  return keys;
}

Environment with_model_keys() {
  const auto& [one, other] = model_keys();
  return {{"TFKEEP_AGE_KEY", std::format("{}\n{}", one.to_secret().expose(), other.to_secret().expose())}};
}

std::string fact_of(std::uint64_t number, std::string_view bytes) { return std::format("{} {}", number, bytes); }

}  // namespace

EngineState EngineState::parse(std::string_view bytes) {
  EngineState state{.serial = tfstate::read_stamp(bytes).serial.value_or(0)};
  for (const std::string_view word : split(bytes, '"')) {
    if (word.starts_with("made_")) state.resources.emplace(word);
  }
  return state;
}

std::string EngineState::to_text() const {
  std::vector<std::string> listed;
  listed.reserve(resources.size());
  for (const std::string& name : resources) {
    listed.push_back(std::format(R"({{"mode":"managed","type":"t","name":"{}","instances":[{{}}]}})", name));
  }
  return std::format(R"({{"version":4,"serial":{},"lineage":"one","resources":[{}]}})", serial, join(listed, ","));
}

Model::Model(unsigned seed) : random_(seed), keychain_(with_model_keys(), console_) {}

std::vector<std::string> Model::some_keys() {
  return {model_keys().at(static_cast<std::size_t>(below(2))).recipient().to_string()};
}

void Model::add_resource(EngineState& state) {
  state.resources.insert(std::format("made_{}", ++resources_));
  ++state.serial;
}

void Model::require(bool holds, std::string_view otherwise) {
  if (!holds && violation_.empty()) violation_ = otherwise;
}

store::Store Model::reached_by(int client, const store::Store& store) {
  return intercepted(store, std::bind_front(&Model::intercept, this, client, store.location));
}

Result<> Model::intercept(int client, const std::string& location, std::string_view call,
                          const std::function<void()>& proceed) {
  using enum Fault;
  Plan& plan = plans_.at(static_cast<std::size_t>(client));
  const int to_go = plan.fault == kNone ? 1 : plan.calls_before--;
  const bool is_dead = to_go < 0 && (plan.fault == kKilledBefore || plan.fault == kKilledAfter);
  const Fault fault = to_go == 0 ? plan.fault : kNone;
  if (to_go == 0) trace_ += std::format("  (at {})\n", call);
  if (is_dead || fault == kRefused || fault == kKilledBefore) return fail(Code::kUnavailable, "injected");
  if (fault == kOvertaken) {
    is_overtaking_ = true;
    for (int count = below(3); count >= 0; --count) take_step(1 - client);
    is_overtaking_ = false;
  }
  proceed();
  if (call.ends_with("put") || call.ends_with("remove")) written_.insert(location);
  if (fault != kReplyLost && fault != kKilledAfter) return {};
  return fail(call == "records.put" ? Code::kOutcomeUnknown : Code::kUnavailable, "injected");
}

void Model::take_step(int client) {
  using enum Fault;
  constexpr std::array kFaults = {kNone,    kNone,      kNone,         kNone,        kNone,      kNone,
                                  kRefused, kReplyLost, kKilledBefore, kKilledAfter, kOvertaken, kOvertaken};
  constexpr std::array kNames = {"", "refused", "reply lost", "killed before", "killed after", "overtaken"};
  int drawn = below(std::ranges::fold_left(steps, 0, [](int sum, const Step& one) { return sum + one.weight; }));
  const Step& step = *std::ranges::find_if(steps, [&](const Step& one) { return (drawn -= one.weight) < 0; });
  Plan& plan = plans_.at(static_cast<std::size_t>(client));
  plan = {.fault = kFaults.at(static_cast<std::size_t>(below(kFaults.size()))), .calls_before = below(step.calls)};
  if (is_overtaking_ && plan.fault == kOvertaken) plan.fault = kNone;
  trace_ += std::format("{}client {}: {} {} {}\n", is_overtaking_ ? "    " : "", client, step.name,
                        kNames.at(std::to_underlying(plan.fault)), plan.calls_before);

  const Result<> result = step.take(client);
  if (result) successes_.insert(step.name);
  if (!result) trace_ += std::format("      {} failed: {}\n", step.name, result.error().message);
  if (plan.calls_before < 0 && (plan.fault == kKilledBefore || plan.fault == kKilledAfter)) kill(client);
  plan = {};
}

std::string Model::run() {
  for (int count = 0; count < kStepsInSequence && violation_.empty(); ++count) {
    take_step(below(2));
    if (!written_.empty()) check();
    written_.clear();
    newest_pruned_ = 0;
  }
  return violation_.empty() ? "" : std::format("{}\n{}", violation_, trace_);
}

void Model::acknowledge(std::uint64_t number, std::string_view bytes) {
  promised.insert(fact_of(number, bytes));
  if (number <= newest_pruned_) pruned_.insert(fact_of(number, bytes));
}

Model::Facts Model::versions_in(const store::Store& store, const std::string& name) {
  Context context = context_for(store);
  context.sees_departed = true;
  Result<State> state = State::open(context, name);
  const Result<std::vector<Version>> history = state ? state->history() : std::unexpected(state.error());
  require(history.has_value(), history ? "" : std::format("in {}, {}", store.location, history.error().message));
  if (!history) return {};

  std::string keyrings = must(state->head()).keyring.contents;
  for (const std::string& key : store.blobs->list(naming::folder(name)).value_or(std::vector<std::string>())) {
    if (key.starts_with(naming::keyring_copies(name))) keyrings += key;
  }
  Facts found;
  EngineState before;
  for (const Version& version : *history) {
    const auto body = store.blobs->get(naming::folder(name) + version.blob).value_or(std::nullopt);
    const auto [opened, is_new] = opened_.try_emplace(version.mac + keyrings + body.value_or(""));
    if (is_new) opened->second = state->read_body(version).value_or(Snapshot()).bytes;
    const EngineState after = EngineState::parse(opened->second);
    if (!opened->second.empty()) found.insert(fact_of(version.number, opened->second));
    require(opened->second.empty() || version.operation.starts_with("rollback") ||
                std::ranges::includes(after.resources, before.resources),
            std::format("version {} has buried the one before", version.number));
    before = after;
  }
  return found;
}

std::optional<std::string> Model::first_lost(const Facts& wanted, const Facts& found) const {
  const auto lost = std::ranges::find_if(
      wanted, [&](const std::string& fact) { return !found.contains(fact) && !pruned_.contains(fact); });
  return lost == wanted.end() ? std::nullopt : std::optional(*lost);
}

void Model::note_pruned(const store::Store& store, const std::string& name, std::uint64_t keep) {
  const std::uint64_t newest = must(peek_head(store, name)).value().head.version();
  if (newest > keep) newest_pruned_ = std::max(newest_pruned_, newest - keep);
  for (const std::string& fact : promised) {
    if (parse_unsigned(fact.substr(0, fact.find(' '))).value_or(newest) + keep <= newest) pruned_.insert(fact);
  }
}

void run_models(unsigned count, std::size_t steps, const std::function<std::unique_ptr<Model>(unsigned seed)>& make) {
  const char* const wanted = std::getenv("TFKEEP_MODEL_SEEDS");  // NOLINT(concurrency-mt-unsafe)
  const std::string range = wanted == nullptr ? std::format("1-{}", count) : wanted;
  const std::vector<std::string_view> ends = split(range, '-');
  std::set<std::string> successes;
  for (std::uint64_t seed = parse_unsigned(ends.front()).value(); seed <= parse_unsigned(ends.back()); ++seed) {
    const std::unique_ptr<Model> model = make(static_cast<unsigned>(seed));
    const std::string violation = model->run();
    ASSERT_TRUE(violation.empty()) << "TFKEEP_MODEL_SEEDS=" << seed << ": " << violation;
    successes.insert_range(model->successes());
  }
  if (wanted != nullptr) return;  // A few sequences need not take every step.
  EXPECT_EQ(successes.size(), steps) << "some step never succeeds";
}

}  // namespace tfkeep::state
