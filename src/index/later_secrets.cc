#include "index/later_secrets.h"

#include <utility>

namespace tfkeep::index {

void LaterSecrets::add(const Facts& facts) {
  for (const Facts::Secret& secret : facts.secrets()) digests_.insert(secret.digest);
}

void LaterSecrets::add_step(const Facts& came, const Facts& gone, Read read) {
  add(came);
  add(gone);
  Unlearnt some{.read = std::move(read)};
  for (const Facts::Secret& secret : came.secrets()) {
    if (secret.is_telling != 0 && secret.reason != secrets::Reason::kShared) some.digests.insert(secret.digest);
  }
  for (const Facts::Secret& secret : gone.secrets()) some.digests.erase(secret.digest);
  if (!some.digests.empty()) unlearnt_.push_back(std::move(some));
}

Result<> LaterSecrets::learn(const Unlearnt& some) {
  const Facts facts = TRY(some.read());
  if (!finder_) finder_.emplace();
  for (Facts::Text id = 0; id < facts.text_count(); ++id) {
    const Digest digest = digest_of(facts.text(id));
    if (some.digests.contains(digest) && !exempt_.contains(digest)) finder_->know(facts.text(id));
  }
  return {};
}

bool LaterSecrets::are_in(std::string_view text) {
  if (text.empty() || exempt_.contains(digest_of(text))) return false;
  if (digests_.contains(digest_of(text))) return true;
  for (const Unlearnt& some : std::exchange(unlearnt_, {})) {
    if (outcome_) outcome_ = learn(some);
  }
  return !outcome_ || (finder_ && finder_->find_copy(text));
}

}  // namespace tfkeep::index
