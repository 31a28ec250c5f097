#include "server/findings/query.h"

#include <format>

#include "base/text.h"

namespace tfkeep::server {
namespace {

// Of every cluster, if `cluster` is empty.
Result<std::vector<Collector>> collectors_of(const Collectors& collectors, const std::string& cluster,
                                             const Rights& rights) {
  std::vector<Collector> found = TRY(collectors.list());
  if (cluster.empty()) return found;
  std::erase_if(found, [&](const Collector& one) { return one.cluster != cluster; });
  // An empty list would pass for a clean cluster.
  if (!found.empty() || rights.everywhere() < Role::kRead) return found;
  return fail(Code::kInvalid, "no collector of that cluster has reported", "See: tfkeep admin collector list");
}

}  // namespace

Result<AllManagedObjects> Findings::managed_objects_of(const std::string& organization) {
  AllManagedObjects all;
  for (const Catalog::Listing listing = TRY(catalog_.list(organization)); const auto& workspace : *listing) {
    std::vector<ManagedObject> objects = TRY(managed_objects_.of(*workspace));
    if (objects.empty()) continue;
    const SharedMasker masker = TRY(variables_.masker(*workspace));
    for (ManagedObject& managed : objects) managed.address = masker->mask(managed.address);
    all[workspace->name] = std::move(objects);
  }
  return all;
}

Result<> Findings::for_each_ledger(const std::string& organization, const Rights& rights, net::Form& filters,
                                   const std::function<void(const Ledger&, const Place&)>& visit) {
  const Collectors collectors = collectors_in(organization);
  const bool wants_unmanaged = filters["unmanaged"] == "true";
  const AllManagedObjects none;
  std::optional<AllManagedObjects> objects;
  std::map<std::string, Role> roles;
  for (const Catalog::Listing all = TRY(catalog_.list(organization)); const auto& workspace : *all)
    roles[workspace->name] = rights.in(workspace->place());
  for (const Collector& collector : TRY(collectors_of(collectors, filters["cluster"], rights))) {
    const bool is_node = !collector.node.empty();
    if (is_node && (collector.tracked == 0 || wants_unmanaged)) continue;
    if (!is_node && !objects) objects = TRY(managed_objects_of(organization));

    const Ledger ledger = TRY(collectors.ledger_of(collector));
    const Managers managers(is_node ? none : *objects, ledger.inventory);
    std::map<compliance::Object, const compliance::Item*> items;
    for (const auto* const list : {&ledger.inventory, &ledger.gone}) {
      for (const compliance::Item& item : *list) items.emplace(item.object, &item);
    }
    visit(ledger, [&](const compliance::Object& object) -> Message {
      const Message manager = items.contains(object) ? managers.of(*items.at(object)) : Message();
      const Role role = manager.is_null() ? rights.everywhere() : roles[manager.value("workspace", "")];
      if (role < Role::kRead || (wants_unmanaged && !manager.is_null())) return nullptr;
      return {
          {"cluster", collector.cluster}, {"silent", collector.is_silent(storage_.clock.now())}, {"manager", manager}};
    });
  }
  return {};
}

Result<Message> Findings::query_findings(const std::string& organization, const Rights& rights, net::Form filters) {
  const std::string status = filters["status"].empty() ? "open" : to_lower(filters["status"]);
  if (status != "open" && status != "exempt" && status != "resolved" && status != "all") {
    return fail(Code::kInvalid, std::format("\"{}\" is not a status", status), "Use open, exempt, resolved or all.");
  }
  const auto least = TRY(compliance::parse_severity(filters["severity"].empty() ? "low" : filters["severity"]));
  std::multimap<compliance::Finding, Message, decltype(&compliance::comes_before)> sorted(compliance::comes_before);
  TRY(for_each_ledger(organization, rights, filters, [&](const Ledger& ledger, const Place& place_of) {
    for (const Tracked& tracked : ledger.findings) {
      if ((status != "all" && status != tracked.status()) || !tracked.finding.is_at_least(least)) continue;
      const Message place = place_of(tracked.finding.object);
      if (place.is_null()) continue;
      Message entry = tracked.finding;
      entry.update({{"status", tracked.status()}, {"first_seen", tracked.first_seen}, {"resolved", tracked.resolved}});
      entry.update(place);
      sorted.emplace(tracked.finding, std::move(entry));
    }
  }));
  Message all = Message::array();
  for (auto& [finding, entry] : sorted) all.push_back(std::move(entry));
  return all;
}

Result<Message> Findings::query_inventory(const std::string& organization, const Rights& rights, net::Form filters) {
  Message all = Message::array();
  TRY(for_each_ledger(organization, rights, filters, [&](const Ledger& ledger, const Place& place_of) {
    for (const compliance::Item& item : ledger.inventory) {
      if (Message place = place_of(item.object); !place.is_null())
        all.emplace_back(std::move(place))["object"] = item.object;
    }
  }));
  return all;
}

Result<Message> Findings::query_collectors(const std::string& organization, const Rights& rights) {
  if (rights.everywhere() < Role::kRead) {
    return fail(Code::kDenied, "listing collectors needs the role read in every workspace",
                "Ask an admin for a grant.");
  }
  Message all = Message::array();
  for (const Collector& collector : TRY(collectors_in(organization).list())) {
    all.push_back({{"cluster", collector.cluster},
                   {"node", collector.node},
                   {"status", collector.is_silent(storage_.clock.now()) ? "silent" : "active"},
                   {"seen", collector.seen},
                   {"open", collector.open}});
  }
  return all;
}

}  // namespace tfkeep::server
