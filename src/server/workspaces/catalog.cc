#include "server/workspaces/catalog.h"

#include <algorithm>
#include <ranges>

#include "crypto/digest.h"
#include "server/auth/caller.h"

namespace tfkeep::server {
namespace {

constexpr std::size_t kChangesInStamp = 32;
constexpr std::size_t kFormerNamesKept = 100;

std::unexpected<Error> fail_taken(std::string_view name) {
  return fail(Code::kConflict, std::format("there is a workspace {} already", name),
              "Use that one, or choose another name.");
}

std::string folder_of(const std::string& organization) { return std::format("workspaces/{}/", organization); }
std::string pointer_of(std::string_view key) { return std::format("workspace-keys/{}", key); }
std::string stamp_of(const std::string& organization) { return "workspace-stamps/" + organization; }

// The workspaces that `stamp` names since `earlier`. None if it does not reach back so far.
std::optional<std::set<std::string>> changed_between(const Message& earlier, const Message& stamp) {
  std::set<std::string> names;
  if (stamp == earlier) return names;
  if (!earlier.is_array() || !stamp.is_array()) return std::nullopt;
  for (auto change = stamp.rbegin(); change != stamp.rend(); ++change) {
    if (*change == earlier.back()) return names;
    names.insert(change->at("name").get<std::string>());
  }
  return std::nullopt;
}

}  // namespace

// With no key, it has no record of its own.
struct Catalog::Slot : Workspace {
  std::string lent_to;                   // The key of the last workspace that was to be renamed to this name.
  std::vector<std::string> lent_before;  // The keys of others that have had the name, the latest first.
  std::string nonce;
  int format = 1;
  NLOHMANN_DEFINE_DERIVED_TYPE_INTRUSIVE_WITH_DEFAULT(Slot, Workspace, lent_to, lent_before, nonce, format)

  Workspace& record() { return *this; }
  std::optional<Workspace> resident() const { return key.empty() ? std::nullopt : std::optional<Workspace>(*this); }
};

Result<Catalog::Slot> Catalog::slot_of(const std::string& organization, const std::string& name) {
  TRY(check_name("a workspace", name, kLongestWorkspaceName));
  return TRY(documents_.get_as<Slot>(folder_of(organization) + name)).value_or(Slot());
}

Result<std::optional<Workspace>> Catalog::claimant_of(const Slot& slot) {
  return slot.lent_to.empty() || slot.lent_to == slot.key ? slot.resident() : find_by_key(slot.lent_to);
}

Result<std::vector<Workspace>> Catalog::bearers_of(const Slot& slot, const std::string& name) {
  std::vector<Workspace> bearers;
  const auto take = [&](std::optional<Workspace> one) {
    if (one && (one->name == name || std::ranges::contains(one->former_names, name)))
      bearers.push_back(*std::move(one));
  };
  take(TRY(claimant_of(slot)));
  for (const std::string& key : slot.lent_before) take(TRY(find_by_key(key)));
  return bearers;
}

Result<std::optional<Workspace>> Catalog::follow(const std::string& organization, const std::string& name) {
  const Slot slot = TRY(slot_of(organization, name));
  std::vector<Workspace> bearers = TRY(bearers_of(slot, name));
  return bearers.empty() ? slot.resident() : std::move(bearers.front());
}

Result<bool> Catalog::is_vacant(const Slot& slot, const std::string& name) {
  return slot.key.empty() && !TRY(claimant_of(slot)) && TRY(bearers_of(slot, name)).empty();
}

Result<std::optional<Workspace>> Catalog::find(const std::string& organization, const std::string& name) {
  std::optional<Workspace> found = TRY(follow(organization, name));
  return found && found->name == name ? std::move(found) : std::nullopt;
}

Result<std::optional<Workspace>> Catalog::find_by_stored_name(const std::string& organization,
                                                              const std::string& name) {
  return TRY(slot_of(organization, name)).resident();
}

Result<std::optional<Workspace>> Catalog::find_by_key(std::string_view key) {
  if (!check_name("a workspace", key, kLongestWorkspaceName)) return std::nullopt;
  const Message pointer = TRY(documents_.get(pointer_of(key)));
  if (pointer.is_null()) return std::nullopt;
  std::optional<Workspace> workspace = TRY(find_by_stored_name(pointer.at("organization"), pointer.at("name")));
  return workspace && workspace->key == key ? workspace : std::nullopt;
}

Result<Catalog::Slot> Catalog::update(const std::string& organization, const std::string& name,
                                      const std::function<Result<>(Slot&)>& edit) {
  std::optional<Slot> stored =
      TRY(documents_.update_as<Slot>(folder_of(organization) + name, [&](std::optional<Slot>& slot) -> Result<> {
        if (!slot) slot.emplace();
        TRY(edit(*slot));
        const bool is_lent = !slot->lent_to.empty() || !slot->lent_before.empty();
        if (is_lent || !slot->first_name.empty()) slot->format = Documents::kSecondFormat;
        if (slot->key.empty() && !is_lent) slot.reset();
        return {};
      }));
  // Only the list depends on this, and not for long.
  best_effort(documents_.update(stamp_of(organization), [&](Message& stamp) -> Result<> {
    if (!stamp.is_array()) stamp = Message::array();
    if (stamp.size() >= kChangesInStamp) stamp.erase(0);
    stamp.push_back({{"name", name}, {"nonce", crypto::random_hex(8)}});
    return {};
  }));
  return std::move(stored).value_or(Slot());
}

Result<bool> Catalog::is_vacant(const std::string& organization, const std::string& name) {
  return is_vacant(TRY(slot_of(organization, name)), name);
}

Result<Workspace> Catalog::add(Workspace workspace) {
  workspace.key = crypto::random_hex(8);
  workspace.created = clock_.now();
  TRY(documents_.set(pointer_of(workspace.key), {{"organization", workspace.organization}, {"name", workspace.name}}));
  TRY(update(workspace.organization, workspace.name, [&](Slot& slot) -> Result<> {
    if (!TRY(is_vacant(slot, workspace.name))) return fail_taken(workspace.name);
    slot = {workspace};
    return {};
  }));
  return workspace;
}

Result<Workspace> Catalog::change(const Workspace& workspace, const std::function<Result<>(Workspace&)>& edit) {
  Slot changed = TRY(update(workspace.organization, workspace.stored_name(), [&](Slot& slot) -> Result<> {
    if (!slot.key.empty() && slot.key == workspace.key) return edit(slot);
    return fail(Code::kNotFound, std::format("the workspace {} has been deleted", workspace.name),
                "See: tfkeep admin workspace list");
  }));
  return std::move(changed.record());
}

// The record announces its claim before it takes the slot. Whoever takes the slot from it withdraws that announcement
// first, so no two workspaces can both finish with one name.
Result<Workspace> Catalog::rename(const Workspace& workspace, const std::string& name) {
  const auto fail_crossed = [] {
    return fail(Code::kConflict, "another change of names got in the way", "Try again.");
  };
  const std::string nonce = crypto::random_hex(8);
  const std::string claim = std::format("{} {}", name, nonce);
  const Slot seen = TRY(slot_of(workspace.organization, name));
  if (const std::optional<Workspace> rival = TRY(claimant_of(seen)); rival && rival->key != workspace.key) {
    TRY(change(*rival, [&](Workspace& stored) -> Result<> {
      if (stored.renaming.starts_with(name + ' ')) stored.renaming.clear();
      return stored.name == name ? fail_taken(name) : Result<>{};
    }));
  }
  TRY(change(workspace, [&](Workspace& stored) -> Result<> {
    stored.renaming = claim;
    return {};
  }));
  TRY(update(workspace.organization, name, [&](Slot& slot) -> Result<> {
    if (slot.key != seen.key || slot.nonce != seen.nonce) return fail_crossed();
    const std::vector<Workspace> bearers = TRY(bearers_of(slot, name));
    slot.lent_before.clear();
    for (const Workspace& one : bearers | std::views::take(kFormerNamesKept)) {
      if (one.key != workspace.key) slot.lent_before.push_back(one.key);
    }
    slot.lent_to = workspace.key;
    slot.nonce = nonce;
    return {};
  }));
  return change(workspace, [&](Workspace& stored) -> Result<> {
    if (std::exchange(stored.renaming, "") != claim || stored.name != workspace.name) return fail_crossed();
    stored.first_name = stored.stored_name();
    std::erase(stored.former_names, name);
    if (stored.former_names.size() >= kFormerNamesKept) stored.former_names.erase(stored.former_names.begin());
    stored.former_names.push_back(std::exchange(stored.name, name));
    return {};
  });
}

Result<> Catalog::remove(const Workspace& workspace) {
  TRY(update(workspace.organization, workspace.stored_name(), [&](Slot& slot) -> Result<> {
    if (slot.key == workspace.key) slot.record() = {};
    if (slot.lent_to == workspace.key) slot.lent_to.clear();
    return {};
  }));
  return documents_.remove(pointer_of(workspace.key));
}

Result<Catalog::Listing> Catalog::read_all(const std::string& organization) {
  Entries entries;
  for (Workspace& one : TRY(documents_.list_as<Workspace>(folder_of(organization)))) {
    if (!one.key.empty()) entries.push_back(std::make_shared<const Workspace>(std::move(one)));
  }
  std::ranges::sort(entries, {}, &Workspace::name);
  return std::make_shared<const Entries>(std::move(entries));
}

Result<Catalog::Listing> Catalog::read_again(const std::string& organization, Entries entries,
                                             const std::set<std::string>& names) {
  std::erase_if(entries, [&](const auto& one) { return names.contains(one->stored_name()); });
  for (const std::string& name : names) {
    if (std::optional<Workspace> found = TRY(find_by_stored_name(organization, name))) {
      const auto place = std::ranges::lower_bound(entries, found->name, {}, &Workspace::name);
      entries.insert(place, std::make_shared<const Workspace>(*std::move(found)));
    }
  }
  return std::make_shared<const Entries>(std::move(entries));
}

Result<Catalog::Listing> Catalog::list(const std::string& organization) {
  Message stamp = TRY(documents_.get(stamp_of(organization)));
  std::unique_lock lock(mutex_);
  Cached cached = cached_[organization];
  lock.unlock();

  const SteadyTime now = clock_.steady_now();
  const std::optional<std::set<std::string>> changed = changed_between(cached.stamp, stamp);
  if (cached.listing && changed && now < cached.read + std::chrono::minutes(1)) {
    if (changed->empty()) return cached.listing;
    cached.listing = TRY(read_again(organization, *cached.listing, *changed));
  } else {
    cached = {.listing = TRY(read_all(organization)), .read = now};
  }
  cached.stamp = std::move(stamp);
  lock.lock();
  return (cached_[organization] = std::move(cached)).listing;
}

}  // namespace tfkeep::server
