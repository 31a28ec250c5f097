#include "server/workspaces/catalog.h"

#include <algorithm>

#include "crypto/digest.h"
#include "server/auth/caller.h"

namespace tfkeep::server {
namespace {

constexpr std::size_t kChangesInStamp = 32;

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

Result<std::optional<Workspace>> Catalog::find(const std::string& organization, const std::string& name) {
  TRY(check_name("a workspace", name, kLongestWorkspaceName));
  return documents_.get_as<Workspace>(folder_of(organization) + name);
}

Result<std::optional<Workspace>> Catalog::find_by_key(std::string_view key) {
  if (!check_name("a workspace", key, kLongestWorkspaceName)) return std::nullopt;
  const Message pointer = TRY(documents_.get(pointer_of(key)));
  if (pointer.is_null()) return std::nullopt;
  std::optional<Workspace> workspace = TRY(find(pointer.at("organization"), pointer.at("name")));
  return workspace && workspace->key == key ? workspace : std::nullopt;
}

Result<std::optional<Workspace>> Catalog::update(const Workspace& workspace,
                                                 const std::function<Result<>(std::optional<Workspace>&)>& edit) {
  std::optional<Workspace> stored = TRY(documents_.update_as(folder_of(workspace.organization) + workspace.name, edit));
  // Only the list depends on this, and not for long.
  best_effort(documents_.update(stamp_of(workspace.organization), [&](Message& stamp) -> Result<> {
    if (!stamp.is_array()) stamp = Message::array();
    if (stamp.size() >= kChangesInStamp) stamp.erase(0);
    stamp.push_back({{"name", workspace.name}, {"nonce", crypto::random_hex(8)}});
    return {};
  }));
  return stored;
}

Result<Workspace> Catalog::add(Workspace workspace) {
  workspace.key = crypto::random_hex(8);
  workspace.created = clock_.now();
  TRY(documents_.set(pointer_of(workspace.key), {{"organization", workspace.organization}, {"name", workspace.name}}));
  TRY(update(workspace, [&](std::optional<Workspace>& stored) -> Result<> {
    if (stored)
      return fail(Code::kConflict, std::format("there is a workspace {} already", workspace.name),
                  "Use that one, or choose another name.");
    stored = workspace;
    return {};
  }));
  return workspace;
}

Result<Workspace> Catalog::change(const Workspace& workspace, const std::function<Result<>(Workspace&)>& edit) {
  return TRY(update(workspace,
                    [&](std::optional<Workspace>& stored) -> Result<> {
                      if (stored && stored->key == workspace.key) return edit(*stored);
                      return fail(Code::kNotFound, std::format("the workspace {} has been deleted", workspace.name),
                                  "See: tfkeep admin workspace list");
                    }))
      .value();
}

Result<> Catalog::remove(const Workspace& workspace) {
  TRY(update(workspace, [&](std::optional<Workspace>& stored) -> Result<> {
    if (stored && stored->key == workspace.key) stored.reset();
    return {};
  }));
  return documents_.remove(pointer_of(workspace.key));
}

Result<Catalog::Listing> Catalog::read_all(const std::string& organization) {
  Entries entries;
  for (const Message& one : TRY(documents_.list(folder_of(organization)))) {
    entries.push_back(std::make_shared<const Workspace>(one.get<Workspace>()));
  }
  return std::make_shared<const Entries>(std::move(entries));
}

Result<Catalog::Listing> Catalog::read_again(const std::string& organization, Entries entries,
                                             const std::set<std::string>& names) {
  for (const std::string& name : names) {
    auto place = std::ranges::lower_bound(entries, name, {}, &Workspace::name);
    if (place != entries.end() && (*place)->name == name) place = entries.erase(place);
    if (std::optional<Workspace> found = TRY(find(organization, name))) {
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
