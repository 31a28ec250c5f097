#include "state/rollback_guard.h"

#include <sys/file.h>

#include "crypto/digest.h"
#include "json/message.h"

namespace tfkeep::state {

std::optional<RollbackGuard::Seen> RollbackGuard::recall(std::string_view fingerprint) const {
  if (!folder_) return std::nullopt;
  const auto read = [](const Message& seen) -> Result<Seen> {
    return Seen{.generation = seen.at("generation"),
                .version = {seen.at("version"), seen.value("version_mac", "")},
                .mac = seen.at("mac")};
  };
  Result<Seen> seen = json::decode(read_file(*folder_ / fingerprint).value_or(""), "what was seen", read);
  return seen ? std::optional(*std::move(seen)) : std::nullopt;
}

void RollbackGuard::remember(std::string_view fingerprint, const Head& head) const {
  if (!folder_ || !make_directories(*folder_)) return;
  const Result<Fd> turn = lock_path(*folder_, LOCK_EX);
  if (const auto seen = recall(fingerprint); !turn || (seen && seen->generation >= head.generation)) return;
  const Message seen = {{"tfkeep_seen", 1},
                        {"name", head.name},
                        {"generation", head.generation},
                        {"version", head.version()},
                        {"version_mac", head.version_id().mac},
                        {"mac", head.mac}};
  best_effort(write_file(*folder_ / fingerprint, json::to_indented_text(seen), {.durable = false}));
}

Result<> RollbackGuard::forget(std::string_view fingerprint) const {
  return folder_ ? remove_file(*folder_ / fingerprint) : Result<>{};
}

Path RollbackGuard::holder_file(std::string_view lock_id) const {
  return folder_.value() / "holders" / crypto::sha256_hex(lock_id);
}

Fd RollbackGuard::note_holder(std::string_view lock_id) const {
  if (!folder_ || !write_file(holder_file(lock_id), "", {.durable = false})) return {};
  Result<Fd> held = lock_path(holder_file(lock_id), LOCK_EX);
  if (!held) forget_holder(lock_id);
  return held ? *std::move(held) : Fd();
}

bool RollbackGuard::has_holder_died(std::string_view lock_id) const {
  return folder_ && lock_path(holder_file(lock_id), LOCK_SH | LOCK_NB).has_value();
}

void RollbackGuard::forget_holder(std::string_view lock_id) const {
  if (folder_) best_effort(remove_file(holder_file(lock_id)));  // It is an empty file that nobody asks about again.
}

}  // namespace tfkeep::state
