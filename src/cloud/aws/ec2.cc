#include "cloud/aws/ec2.h"

#include "cloud/aws/xml.h"
#include "net/http.h"

namespace tfkeep::aws {

Result<std::set<std::string>> addresses_in_group(Session& session, std::string_view group) {
  const std::string url = session.caller().endpoint("ec2", TRY(session.caller().region())) + "/";
  net::Form query = {{"Action", "DescribeInstances"},
                     {"Version", "2016-11-15"},
                     {"Filter.1.Name", "tag:aws:autoscaling:groupName"},
                     {"Filter.1.Value.1", std::string(group)},
                     {"Filter.2.Name", "instance-state-name"},
                     {"Filter.2.Value.1", "pending"},
                     {"Filter.2.Value.2", "running"},
                     {"Filter.2.Value.3", "stopping"},
                     {"Filter.2.Value.4", "stopped"}};
  std::set<std::string> addresses;
  for (;;) {
    const std::string body = net::to_text(query);
    const Reply reply = TRY(session.send("ec2", {.method = "POST",
                                                 .url = url,
                                                 .headers = {{"content-type", "application/x-www-form-urlencoded"}},
                                                 .body = body}));
    if (!reply.error.empty()) return fail_refused("EC2", reply, "Check that the role allows ec2:DescribeInstances.");
    const Xml xml(reply.response.body);
    if (!xml.has("reservationSet")) return fail(Code::kCorrupt, "the reply from EC2 is malformed");
    // An instance's own address, and not those of its further interfaces.
    addresses.insert_range(xml.all("DescribeInstancesResponse/reservationSet/item/instancesSet/item/privateIpAddress"));
    if (xml.first("nextToken").empty()) break;
    query["NextToken"] = xml.first("nextToken");
  }
  addresses.erase("");
  return addresses;
}

}  // namespace tfkeep::aws
