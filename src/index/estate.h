#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "index/question.h"
#include "index/remote_state.h"
#include "index/state_index.h"

namespace tfkeep::index {

// A state that a question may cover.
struct Source {
  std::string name;
  std::function<Result<StateIndex>()> open;  // Safe to call from any thread.
  bool has_only_history = false;             // It has been deleted or ejected.
  bool is_hidden = false;                    // Whoever asks may not read it, or learn its name.
};

// How many states are best read at once.
std::size_t threads_for(const store::Store& store);

class Estate;

// One of the states of an `Estate`. It is opened once, so that one answer is about one version of it.
class Member {
 public:
  Member(Source source, Estate& estate) : source_(std::move(source)), estate_(&estate) {}

  const Source& source() const { return source_; }
  const std::string& name() const { return source_.name; }
  Result<StateIndex*> index();
  // Those of the current version, with the outputs that it has read shown as their own states show them. They are kept
  // for the next call while the estate has room.
  Result<std::shared_ptr<const Facts>> facts();
  // The same, but not kept, and perhaps empty unless `is_wanted` accepts their `all_texts`.
  Result<Facts> facts_if(const std::function<bool(std::string_view)>& is_wanted);
  // The outputs that it has read and that may be shown. They are known once its facts have been asked for.
  const ShownOutputs& outputs_read() const { return outputs_read_; }

 private:
  friend class Estate;

  Source source_;
  Estate* estate_;
  std::optional<StateIndex> index_;
  std::shared_ptr<const Facts> facts_;
  ShownOutputs outputs_read_;
  std::optional<Error> failure_;
};

// The states that one question covers. It must not be moved.
class Estate {
 public:
  struct Options {
    std::size_t threads = 1;
    // Told of each state that is done, by one thread at a time.
    std::function<void(std::size_t done, std::size_t total)> progress;
    // Once this says so, a question that can be answered state by state gives what it has, and where to go on.
    std::function<bool()> is_time_to_pause;
    Duration query_time = std::chrono::seconds(30);  // For SQL, once the tables are ready.
  };
  Estate(std::vector<Source> sources, Options options);

  const Options& options() const { return options_; }
  // Leaves out the states that are not wanted.
  void keep(const std::function<bool(const Source&)>& is_wanted);
  // In the order of their names.
  std::span<Member> members() { return members_; }
  Member* find(std::string_view name);
  std::size_t place_of(const Member& member) const { return static_cast<std::size_t>(&member - members_.data()); }

  // Calls `work` for each state, on several threads. A state that fails is passed over from then on.
  using Work = std::function<Result<>(Member&)>;
  void for_each(const Work& work) {
    for_each(work, [] { return false; });
  }
  static void for_one(Member& member, const Work& work);
  // Adds the rows that `work` gives to `answer`, in the order of the states. It keeps those of a state that then fails.
  using Rows = std::vector<Row>;
  void gather(Answer& answer, const std::function<Result<>(Member&, Rows&)>& work, bool may_pause = false);

  // Names the states that have failed.
  void report(Answer& answer) const;

 private:
  friend class Member;

  struct Offer {
    std::function<Result<StateIndex>()> open;
    std::once_flag once;
    ShownOutputs outputs;
  };

  std::size_t for_each(const Work& work, const std::function<bool()>& stops);
  // Of any state that whoever asks may read, even one that is left out. Safe to call from any thread.
  const ShownOutputs& outputs_of(const std::string& name);

  Options options_;
  std::atomic<std::ptrdiff_t> room_ = std::ptrdiff_t{128} << 20;
  std::vector<Member> members_;
  std::map<std::string, Offer> offers_;
};

}  // namespace tfkeep::index
