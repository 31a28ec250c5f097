#include "server/findings/collectors.h"

#include <algorithm>
#include <format>

#include "crypto/digest.h"
#include "crypto/encoding.h"

namespace tfkeep::server {
namespace {

constexpr std::size_t kMostCollectors = 10'000;
constexpr std::size_t kLongestNodeName = 253;

std::string collectors_of(std::string_view organization) { return std::format("collectors/{}/", organization); }
std::string short_hash(std::string_view name) { return crypto::to_hex(crypto::sha256(name).substr(0, 12)); }

Result<> check_report(const api::Report& report) {
  if (!report.node.empty()) TRY(check_name("a node", report.node, kLongestNodeName));
  if (report.interval_seconds < 0 || report.interval_seconds > std::chrono::seconds(24h).count()) {
    return fail(Code::kInvalid, "a collector's interval is at most 24 hours");
  }
  for (const compliance::Finding& finding : report.findings) TRY(compliance::parse_severity(finding.severity));
  return {};
}

}  // namespace

bool Collector::is_silent(Time now) const {
  return now - seen > (interval_seconds > 0 ? 3 * std::chrono::seconds(interval_seconds) : 25h);
}

std::string Collectors::key_of(const std::string& cluster, const std::string& node) const {
  return collectors_of(organization_) + short_hash(cluster) + short_hash(node);
}

Result<Secret> Collectors::issue_token(Tokens& tokens, const Caller& caller, const std::string& cluster,
                                       Duration lifetime) const {
  TRY(check_name("a cluster", cluster, kLongestWorkspaceName));
  const Token token{.identity = {.name = "collector:" + cluster, .kind = ClusterCollector{cluster}},
                    .organization = organization_};
  return TRY(tokens.issue(caller, token, lifetime)).text;
}

Result<std::vector<Collector>> Collectors::list() const {
  std::vector<Collector> all = TRY(storage_.documents.list_as<Collector>(collectors_of(organization_)));
  std::ranges::sort(all, {}, [](const Collector& one) { return std::tie(one.cluster, one.node); });
  return all;
}

Result<Collector> Collectors::get(const std::string& cluster, const std::string& node) const {
  if (std::optional<Collector> found = TRY(storage_.documents.get_as<Collector>(key_of(cluster, node)))) return *found;
  return fail(Code::kNotFound, "no such collector has reported", "See: tfkeep admin collector list");
}

// A ledger can be missing from a backup that was made while it changed twice. The next report makes another.
Result<Ledger> Collectors::ledger_of(const Collector& collector) const {
  if (collector.ledger.empty()) return Ledger();
  const std::optional<std::string> text = TRY(storage_.artifacts.find(collector.folder, collector.ledger));
  return text ? json::decode_as<Ledger>(*text, "a collector's ledger") : Ledger();
}

Result<Collector> Collectors::admit(const std::string& cluster, const std::string& node) const {
  const std::string prefix = short_hash(cluster);
  const std::vector<std::string> names = TRY(storage_.documents.names(collectors_of(organization_)));
  if (std::cmp_greater_equal(std::ranges::count_if(names, [&](auto& name) { return name.starts_with(prefix); }),
                             kMostCollectors)) {
    return fail(Code::kInvalid, "a cluster has at most 10,000 collectors", "See: tfkeep admin collector forget");
  }
  Collector collector{.cluster = cluster, .node = node, .folder = "collector-" + crypto::random_hex(8)};
  TRY(storage_.artifacts.add_folder(collector.folder));
  return collector;
}

Result<> Collectors::change(Collector collector, const std::function<void(Ledger&)>& edit) const {
  const Ledger before = TRY(ledger_of(collector));
  Ledger after = before;
  edit(after);
  const std::string expected = collector.ledger;
  std::string unused;
  if (after != before || expected.empty()) {
    unused = std::exchange(collector.previous, std::exchange(collector.ledger, crypto::random_hex(8)));
    TRY(storage_.artifacts.put(collector.folder, collector.ledger, json::to_text(after)));
  }
  collector.tracked = after.findings.size();
  collector.open = static_cast<std::size_t>(std::ranges::count(after.findings, "open", &Tracked::status));

  const auto saved = storage_.documents.update_as<Collector>(
      key_of(collector.cluster, collector.node), [&](std::optional<Collector>& stored) -> Result<> {
        if ((stored ? stored->ledger : "") != expected) {
          return fail(Code::kConflict, "another report of this collector came at the same time", "Try again.");
        }
        stored = collector;
        return {};
      });
  if (failed_with(saved, Code::kConflict)) unused = collector.ledger == expected ? "" : collector.ledger;
  if ((saved || failed_with(saved, Code::kConflict)) && !unused.empty()) {
    best_effort(storage_.artifacts.remove(collector.folder, unused));  // If not now, then with its folder.
  }
  return saved.transform([](auto&&) {});
}

Result<> Collectors::take(const std::string& cluster, api::Report report) const {
  TRY(check_report(report));
  const Result<Collector> known = get(cluster, report.node);
  Collector collector = TRY(failed_with(known, Code::kNotFound) ? admit(cluster, report.node) : known);
  collector.seen = storage_.clock.now();
  collector.interval_seconds = report.interval_seconds;
  return change(collector, [&](Ledger& ledger) { ledger.take(std::move(report), collector.seen); });
}

Result<> Collectors::accept_files(const Caller& caller, const Collector& collector) const {
  TRY(change(collector, [&](Ledger& ledger) { ledger.accept_files(storage_.clock.now()); }));
  audit_.record(caller,
                {"collector.accept", organization_, "", {{"cluster", collector.cluster}, {"node", collector.node}}});
  return {};
}

Result<> Collectors::forget(const Caller& caller, const Collector& collector) const {
  // A report that is under way then finds the record gone, and loses.
  TRY(storage_.documents.remove(key_of(collector.cluster, collector.node)));
  audit_.record(caller,
                {"collector.forget", organization_, "", {{"cluster", collector.cluster}, {"node", collector.node}}});
  return storage_.artifacts.remove_folder(collector.folder);
}

Result<> Collectors::sweep() const {
  for (const Collector& one : TRY(list())) {
    if (!one.node.empty() && storage_.clock.now() - one.seen > std::chrono::days(7))
      TRY(forget(the_server_itself(), one));
  }
  return {};
}

}  // namespace tfkeep::server
