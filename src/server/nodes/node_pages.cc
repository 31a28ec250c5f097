// The console's pages of rollouts and nodes.
#include <algorithm>
#include <format>

#include "base/input.h"
#include "base/text.h"
#include "server/nodes/node_routes.h"
#include "server/nodes/status.h"
#include "server/web/console/forms.h"
#include "server/web/html/ansi.h"

namespace tfkeep::server {
namespace {

std::string nodes_path(const Call& call) { return std::format("/fleet/{}/nodes", call.organization.name); }

Result<Response> nodes_page(const Fleet& fleet, Call& call) {
  const FleetStatus status = TRY(FleetStatus::of(fleet, call.organization.name));
  Message roles = Message::array();
  for (const NodeRole& role : status.roles()) roles.push_back(status.describe(role));
  std::vector<Message> nodes;
  for (const Node& node : status.nodes()) {
    Message& described = nodes.emplace_back(status.describe(node));
    described["has_failed"] = described.at("result").get<std::string>().contains(" failed: ");
  }
  std::ranges::stable_partition(nodes, [](const Message& node) { return node.at("has_failed") == true; });
  return console::show(
      call, "nodes",
      {{"roles", console::paged(call, roles, "roles")}, {"nodes", console::paged(call, Message(nodes))}});
}

Result<Response> node_page(const Fleet& fleet, Call& call) {
  const Node node = TRY(Nodes(fleet).named(call.organization.name, call.part("node")));
  const Message described = TRY(FleetStatus::of(fleet, call.organization.name)).describe(node);
  const Result<std::string> log = Nodes(fleet).log_of(node);
  Message spans = Message::array();
  console::Style style = 0;
  for (const console::Span& span : console::spans_of(failed_with(log, Code::kNotFound) ? "" : TRY(log), style))
    spans.push_back({{"classes", span.classes}, {"text", span.text}});
  return console::show(call, "node", {{"node", described}, {"log", {{"spans", std::move(spans)}}}});
}

Result<Response> ask_to_resume(const Fleet& fleet, Call& call) {
  const NodeRole role = TRY(Roles(fleet, call.organization.name).get(call.part("role")));
  return console::ask(call,
                      {.title = std::format("Resume the rollout of {}?", role.name),
                       .lines = {std::format("The nodes that have failed try version {} again, and the rest follow.",
                                             role.rollout.target)},
                       .button = "Resume",
                       .back = nodes_path(call),
                       .hidden = {{"version", std::to_string(role.rollout.target)}}});
}

Result<Response> resume_rollout(const Fleet& fleet, Call& call) {
  TRY(Roles(fleet, call.organization.name)
          .resume(call.caller, call.part("role"), parse_unsigned(console::posted(call)["version"])));
  return console::report(call, "resumed", nodes_path(call));
}

Result<Response> ask_for_version(const Fleet& fleet, Call& call) {
  const NodeRole role = TRY(Roles(fleet, call.organization.name).get(call.part("role")));
  const std::uint64_t good = role.rollout.last_good();
  console::Field version{"version", "Version", std::to_string(good), "choice", {{"", "Choose one"}}};
  version.is_required = true;
  for (const Bundle& bundle : role.bundles | std::views::reverse) {
    if (bundle.version == role.rollout.target) continue;
    version.choices.push_back({std::to_string(bundle.version),
                               std::format("{}, by {}{}", bundle.version, bundle.creator,
                                           bundle.version == good ? ": the last that reached every node" : "")});
  }
  return console::show_form(
      call, {.title = "Roll back " + role.name,
             .lines = {std::format(
                 "Every node gets the version that you choose, in place of version {}. New hosts start with it too.",
                 role.rollout.target)},
             .fields = {version, {.name = "over", .value = std::to_string(role.rollout.target), .kind = "hidden"}},
             .button = "Roll back",
             .back = nodes_path(call)});
}

Result<Response> roll_back_to_version(const Fleet& fleet, Call& call) {
  const std::optional<std::uint64_t> version = parse_unsigned(console::posted(call)["version"]);
  if (!version) return fail_input("version", "no version was chosen");
  const std::uint64_t target = TRY(Roles(fleet, call.organization.name).get(call.part("role"))).rollout.target;
  if (parse_unsigned(console::posted(call)["over"]).value_or(target) != target)
    return fail(Code::kConflict, "another version is being rolled out now, so nothing was rolled back");
  TRY(Roles(fleet, call.organization.name).roll_back(call.caller, call.part("role"), version));
  return console::report(call, "rolling-back", nodes_path(call));
}

}  // namespace

std::vector<Route> node_pages(const Fleet& fleet) {
  const auto to = [&](auto serve) { return std::bind_front(serve, std::cref(fleet)); };
  return console::joined({{{"GET", "/fleet/{org}/nodes", kOrganizationAdmin, to(nodes_page)},
                           {"GET", "/fleet/{org}/nodes/{node}", kOrganizationAdmin, to(node_page)}},
                          console::form_routes("/fleet/{org}/roles/{role}/resume", kOrganizationAdmin,
                                               to(ask_to_resume), to(resume_rollout)),
                          console::form_routes("/fleet/{org}/roles/{role}/rollback", kOrganizationAdmin,
                                               to(ask_for_version), to(roll_back_to_version))});
}

}  // namespace tfkeep::server
