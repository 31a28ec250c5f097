#pragma once

#include <functional>
#include <unordered_set>
#include <vector>

#include "index/facts.h"
#include "secrets/finder.h"

namespace tfkeep::index {

// The secrets of the versions that a walk back through a history has passed. A value may have been marked as sensitive
// after it was first written, and then the earlier versions do not mask it.
class LaterSecrets {
 public:
  void add(const Facts& facts);
  // Notes the secrets that are in `came` and not in `gone`. `read` gives the state that has them, and is called only
  // once `are_in` needs it: a digest cannot show a secret inside a longer text.
  using Read = std::function<Result<Facts>()>;
  void add_step(const Facts& came, const Facts& gone, Read read);
  // This value is known to be no secret, whatever a state has taken it for.
  void exempt(Digest digest) { exempt_.insert(digest); }

  // Whether `text` is one of them, or holds one. It is taken to, if that cannot be found out.
  bool are_in(std::string_view text);
  // Whether every answer so far is certain.
  const Result<>& outcome() const { return outcome_; }

 private:
  struct Unlearnt {
    std::unordered_set<Digest> digests;
    Read read;
  };
  Result<> learn(const Unlearnt& some);

  std::unordered_set<Digest> digests_;
  std::unordered_set<Digest> exempt_;
  std::vector<Unlearnt> unlearnt_;
  std::optional<secrets::Finder> finder_;
  Result<> outcome_;
};

}  // namespace tfkeep::index
