#include "cluster/anchor.h"

#include <format>

#include "json/fields.h"

namespace tfkeep::cluster {
namespace {

struct Seen {
  std::string pin;
  std::uint64_t version = 0;
  std::uint64_t epoch = 0;
  std::uint64_t opened = 0;
  int tfkeep_cluster_seen = 1;

  static Seen of(const Registry& registry) {
    return {registry.keyring().fingerprint(), registry.version(), registry.record().epoch, registry.record().opened};
  }
  bool leads_to(const Seen& next) const {
    return pin == next.pin && version <= next.version && epoch <= next.epoch && opened <= next.opened;
  }
};
TFKEEP_FIELDS(Seen, tfkeep_cluster_seen, pin, version, epoch, opened)

}  // namespace

Result<> Anchor::refresh() {
  const Path file = settings_.data / "store.json";
  const std::optional<std::string> text = TRY(read_file_if_present(file));
  const Seen seen = text ? TRY(json::decode_as<Seen>(*text, file.string())) : Seen();
  if (seen.tfkeep_cluster_seen != 1)
    return fail(Code::kInvalid, "a newer release wrote " + file.string(), "Upgrade tfkeep.");

  if (registry_) {
    TRY(registry_->refresh());
  } else {
    Result<Registry> opened = text ? Registry::open(context_) : Registry::open_or_create(context_, settings_.keys);
    if (failed_with(opened, Code::kNotFound) || (text && opened && !seen.leads_to(Seen::of(*opened)))) {
      return fail(Code::kCorrupt, std::format("{} has lost the cluster that this host knows", context_.store.location),
                  std::format("Check `store`, or bring back its objects. To start this host from nothing, empty {}.",
                              settings_.data.string()));
    }
    registry_.emplace(TRY(std::move(opened)));
  }
  if (registry_->version() == seen.version) return {};
  return write_file(file, json::to_text(Seen::of(*registry_)));
}

}  // namespace tfkeep::cluster
