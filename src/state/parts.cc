#include "state/parts.h"

#include <format>
#include <map>
#include <set>

#include "state/format/naming.h"
#include "state/format/trouble.h"

namespace tfkeep::state {

std::unexpected<Error> fail_missing_part(const store::Store& store, const std::string& key) {
  return fail_with(Trouble::Kind::kLacksPart, Code::kCorrupt,
                   std::format("{} is missing from {}, or is damaged", key, store.location));
}

Result<Parts> parts_of(const store::Store& store, const Head& head) {
  const std::string folder = naming::folder(head.name);
  std::map<std::string, store::Record> records;
  for (const store::Record& record : TRY(store.records->list(naming::versions(head.name)))) {
    records.emplace(record.key, record);
  }
  std::set<std::string> blobs(std::from_range, TRY(store.blobs->list(folder)));

  Parts parts;
  for (std::optional<Version> version = head.current; version;) {
    const std::string& body = parts.bodies.emplace_back(folder + version->blob);
    if (blobs.erase(body) == 0) return fail_missing_part(store, body);
    if (version->number <= head.oldest) break;
    const std::string key = naming::version(head.name, version->number - 1);
    Result<Version> earlier = decode_version(records[key].value);
    if (!earlier || earlier->mac != version->previous || earlier->number + 1 != version->number) {
      return fail_missing_part(store, key);
    }
    parts.versions.push_back(std::move(records[key]));
    version = *std::move(earlier);
  }
  std::erase_if(blobs, [&](const std::string& key) { return key.starts_with(naming::index(head.name)); });
  for (const std::string& key : blobs) (key.ends_with(".age") ? parts.orphans : parts.extras).push_back(key);
  return parts;
}

}  // namespace tfkeep::state
