#include "state/memory.h"

#include <sys/file.h>

#include "crypto/digest.h"
#include "crypto/encoding.h"
#include "json/message.h"

namespace tfkeep::state {

std::optional<Memory::Sighting> Memory::recall(std::string_view pin) const {
  if (!folder_) return std::nullopt;
  const auto read = [](const json::Message& seen) -> Result<Sighting> {
    return Sighting{.generation = seen.at("generation"),
                    .version = {seen.at("version"), seen.value("version_mac", "")},
                    .mac = seen.at("mac")};
  };
  Result<Sighting> sighting = json::decode(read_file(*folder_ / pin).value_or(""), "a sighting", read);
  return sighting ? std::optional(*std::move(sighting)) : std::nullopt;
}

void Memory::remember(std::string_view pin, const Head& head) const {
  if (!folder_ || !make_directories(*folder_)) return;
  const Result<Fd> turn = lock_path(*folder_, LOCK_EX);
  if (const auto seen = recall(pin); !turn || (seen && seen->generation >= head.generation)) return;
  const json::Message seen = {{"tfkeep_seen", 1},
                              {"name", head.name},
                              {"generation", head.generation},
                              {"version", head.version()},
                              {"version_mac", head.version_id().mac},
                              {"mac", head.mac}};
  best_effort(write_file(*folder_ / pin, json::to_indented_text(seen), {.durable = false}));
}

Result<> Memory::forget(std::string_view pin) const { return folder_ ? remove_file(*folder_ / pin) : Result<>{}; }

Path Memory::holder_file(std::string_view lock_id) const {
  return folder_.value() / "holders" / crypto::sha256_hex(lock_id);
}

Fd Memory::note_holder(std::string_view lock_id) const {
  if (!folder_ || !write_file(holder_file(lock_id), "", {.durable = false})) return {};
  Result<Fd> held = lock_path(holder_file(lock_id), LOCK_EX);
  if (!held) forget_holder(lock_id);
  return held ? *std::move(held) : Fd();
}

bool Memory::has_holder_died(std::string_view lock_id) const {
  return folder_ && lock_path(holder_file(lock_id), LOCK_SH | LOCK_NB).has_value();
}

void Memory::forget_holder(std::string_view lock_id) const {
  if (folder_) best_effort(remove_file(holder_file(lock_id)));  // It is an empty file that nobody asks about again.
}

}  // namespace tfkeep::state
