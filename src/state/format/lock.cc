#include "state/format/lock.h"

#include <format>

#include "base/text.h"
#include "crypto/digest.h"
#include "json/message.h"
#include "os/environment.h"
#include "state/format/trouble.h"

namespace tfkeep::state {

Lock Lock::ours(std::string_view operation, Time now) {
  return {.id = crypto::random_hex(16),
          .operation = std::string(operation),
          .who = user_at_host(),
          .version = "tfkeep",
          .created = format_time(now)};
}

Result<Lock> Lock::parse(std::string_view text) {
  return json::decode(text, "the lock's description", [](const Message& lock) -> Result<Lock> {
    return Lock{.id = lock.value("ID", ""),
                .operation = lock.value("Operation", ""),
                .info = lock.value("Info", ""),
                .who = lock.value("Who", ""),
                .version = lock.value("Version", ""),
                .created = lock.value("Created", ""),
                .owner = lock.value("Owner", ""),
                .token = lock.value("Token", ""),
                .job = lock.value("Job", "")};
  });
}

std::string Lock::to_json() const {
  Message lock = {{"ID", id}, {"Operation", operation}, {"Info", info}, {"Who", who}, {"Version", version}};
  if (!created.empty()) lock["Created"] = created;  // The engines cannot parse an empty time.
  if (!owner.empty()) lock["Owner"] = owner;
  if (!token.empty()) lock["Token"] = token;
  if (!job.empty()) lock["Job"] = job;
  return json::to_text(lock);
}

std::string Lock::short_operation() const {
  constexpr std::string_view kPrefix = "OperationType";
  return operation.starts_with(kPrefix) ? to_lower(operation.substr(kPrefix.size())) : operation;
}

std::unexpected<Error> fail_locked(std::string_view state_name, const Lock& holder) {
  if (holder.is_departure()) {
    return fail_with(holder.operation == kMoved ? Trouble::Kind::kHasMoved : Trouble::Kind::kWasEjected, Code::kGone,
                     std::format("state \"{}\" has {}", state_name, holder.info));
  }
  return fail_with(Trouble::Kind::kLocked, Code::kLocked,
                   std::format("state \"{}\" is locked by {} for {}, since {}", state_name, holder.who,
                               holder.short_operation(), holder.created),
                   holder.id);
}

}  // namespace tfkeep::state
