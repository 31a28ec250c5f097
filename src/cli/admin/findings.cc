// The `admin` commands for Kubernetes collectors and what they find.

#include "compliance/findings.h"

#include <format>

#include "base/text.h"
#include "cli/admin/admin.h"
#include "cli/output.h"

namespace tfkeep::cli {
namespace {

struct ListObjects : Listing<> {
  std::optional<std::string> cluster = text({"--cluster", "only this one", "NAME"});
  bool unmanaged = flag({"--unmanaged", "only objects that no state manages"});
};

Result<int> list_managed(const ListObjects& admin, std::string_view route, const std::vector<std::string>& columns,
                         net::Form query = {}) {
  if (admin.cluster) query["cluster"] = *admin.cluster;
  if (admin.unmanaged) query["unmanaged"] = "true";
  Message items = TRY(admin.call("GET", admin.ours(std::format("{}?{}", route, net::to_text(query)))));
  if (admin.as_json) return admin.list(items, columns);
  std::map<std::string, std::string> fixes;
  for (Message& item : items) {
    if (item.contains("fix")) fixes[item.at("check")] = item.at("fix");
    const compliance::Object object = item.at("object");
    const Message manager = item.at("manager");
    const std::string subject = item.value("subject", "");
    item["object"] = object.to_string() + (subject.empty() ? "" : ' ' + subject);
    item["manager"] = object.kind == "Node" ? "" : "unmanaged";
    if (!manager.is_null()) item["manager"] = manager.value("workspace", "") + ": " + manager.value("address", "");
    if (item.at("silent") == true) item["cluster"] = item.value("cluster", "") + " (silent)";
  }
  TRY(admin.list(items, columns));
  std::string advice;
  for (const auto& [check, fix] : fixes) advice += std::format("{}: {}\n", printable(check), printable(fix));
  return print(advice.empty() ? "" : "\nTo fix them (--json has the detail of each):\n" + advice);
}

struct ListFindings : ListObjects {
  std::optional<std::string> status = text({"--status", "open (the default), exempt, resolved or all", "STATUS"});
  std::optional<std::string> severity = text({"--severity", "low, medium, high or critical, or graver", "SEVERITY"});
};

Result<int> list_findings(const ListFindings& admin) {
  std::vector<std::string> columns = {"id", "severity", "check", "cluster", "object", "manager", "first_seen"};
  if (admin.status) columns.insert(columns.end(), {"status", "resolved"});
  net::Form query;
  if (admin.status) query["status"] = *admin.status;
  if (admin.severity) query["severity"] = *admin.severity;
  return list_managed(admin, "findings", columns, query);
}

Result<int> list_inventory(const ListObjects& admin) {
  return list_managed(admin, "inventory", {"cluster", "object", "manager"});
}

Result<int> list_collectors(const Listing<>& admin) {
  return admin.list(TRY(admin.call("GET", admin.ours("collectors"))), {"cluster", "node", "status", "seen", "open"});
}

struct OfCollectors : Admin {
  std::string cluster = required({"CLUSTER", "its name"});
};

std::string collector_path(const OfCollectors& admin, std::string_view rest, const std::string& node = {}) {
  return admin.ours(
      std::format("clusters/{}/{}?{}", percent_encode(admin.cluster), rest, net::to_text({{"node", node}})));
}

struct CollectorToken : OfCollectors {
  std::optional<Duration> lifetime = duration({"--lifetime", "default: 365d", "TIME"});
};

Result<int> collector_token(const CollectorToken& admin) {
  const Message request = with_lifetime(admin.lifetime);
  return print(TRY(admin.call("POST", collector_path(admin, "tokens"), request)).value("token", "") + '\n');
}

struct AcceptFiles : OfCollectors {
  std::string node = required({"NODE", "its name"});
};

Result<int> accept_files(const AcceptFiles& admin) {
  TRY(admin.call("POST", collector_path(admin, "baseline", admin.node)));
  return admin.report("accepted the watched files of " + admin.node);
}

struct ForgetCollector : OfCollectors {
  std::optional<std::string> node = text({"NODE", "with none, the collector of the cluster itself"});
};

Result<int> forget_collector(const ForgetCollector& admin) {
  TRY(admin.call("DELETE", collector_path(admin, "collector", admin.node.value_or(""))));
  return admin.report("forgot the collector and its findings", "If it is still running, it will be back.");
}

}  // namespace

std::vector<Command> finding_commands() {
  return {
      admin_command("findings", "List what collectors have found, and who manages it", list_findings),
      admin_command("inventory", "List the clusters' objects, and who manages them", list_inventory),
      admin_command("collector list", "List the collectors", list_collectors),
      admin_command("collector token", "Print a token with which a cluster's collectors report", collector_token),
      admin_command("collector accept", "Take a node's watched files as they now are", accept_files),
      admin_command("collector forget", "Drop a collector and its findings", forget_collector),
  };
}

}  // namespace tfkeep::cli
