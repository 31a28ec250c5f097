// What is in a workspace's current state: resources, outputs and dependencies.
#include <algorithm>

#include "review/address.h"
#include "server/web/console/console.h"
#include "server/web/console/shown_value.h"
#include "server/web/html/graph.h"
#include "server/web/html/page.h"
#include "tfstate/masked_state.h"

namespace tfkeep::server::console {
namespace {

using tfstate::MaskedState;

// The page `name`, with what `gather` makes of the state. With none to show, it has a `problem` instead.
Result<Response> show_state(Call& call, std::string_view name,
                            const std::function<Result<Message>(MaskedState&, const secrets::Masker&)>& gather) {
  GuardedState state = TRY(call.state());
  const std::optional<state::Version> current = TRY(state.head()).current;
  if (!current) return show_in_workspace(call, "no_state", {{"tab", name}, {"problem", nullptr}});
  const GuardedState::Bodies read = TRY(state.read_to_mask({*current}, name));
  const Result<std::unique_ptr<MaskedState>> masked = MaskedState::of(read.bodies[0]);
  if (!masked) return show_in_workspace(call, "no_state", {{"tab", name}, {"problem", masked.error().message}});
  return show_in_workspace(call, name, TRY(gather(**masked, *TRY(masker_of(call)))));
}

Message named_value(const MaskedState::Value& value, const secrets::Masker& masker) {
  return {{"name", masker.mask(value.name)}, {"value", shown_value(value.json, masker)}};
}

Result<Response> resources(Call& call) {
  if (call.access.role < Role::kRead) return redirect(path_of(call.access.workspace) + "/outputs");
  return show_state(call, "resources", [&](MaskedState& state, const secrets::Masker& masker) -> Result<Message> {
    const std::string wanted = asked(call, "q");
    std::vector<MaskedState::Instance> found = state.instances();
    for (MaskedState::Instance& one : found) one.address = masker.mask(one.address);
    std::erase_if(found, [&](const MaskedState::Instance& one) { return !mentions(one.address, wanted); });
    const auto describe = [&](std::size_t at) {
      Message attributes = Message::array();
      for (const MaskedState::Value& one : state.attributes_of(found[at]))
        attributes.push_back(named_value(one, masker));
      return Message{{"address", found[at].address},
                     {"is_tainted", found[at].is_tainted()},
                     {"attributes", std::move(attributes)}};
    };
    auto list = TRY(paged(call, found.size(), describe));
    return Message{{"list", std::move(list)}};
  });
}

Result<Response> outputs(Call& call) {
  return show_state(call, "outputs", [&](MaskedState& state, const secrets::Masker& masker) -> Result<Message> {
    const std::vector<MaskedState::Value> all = state.outputs();
    auto list = TRY(paged(call, all.size(), [&](std::size_t at) { return named_value(all[at], masker); }));
    return Message{{"list", std::move(list)}};
  });
}

Result<Response> graph(Call& call) {
  return show_state(call, "graph", [&](MaskedState& state, const secrets::Masker& /*masker*/) -> Result<Message> {
    Dependencies all;
    for (const MaskedState::Instance& one : state.instances()) {
      std::set<std::string>& needed = all[review::resource_of(one.address)];
      for (const std::string_view address : one.object->dependencies()) needed.insert(review::resource_of(address));
    }
    const std::string wanted = review::resource_of(asked(call, "focus"));
    auto focus = all.find(wanted);
    if (focus == all.end() && !wanted.empty()) {
      focus = std::ranges::find_if(all, [&](const auto& one) { return mentions(one.first, wanted); });
    }
    const std::string centre = focus == all.end() ? "" : focus->first;
    const Message needs = neighbours_of(all, centre, Direction::kNeeds);
    const Message dependents = neighbours_of(all, centre, Direction::kNeededBy);
    return Message{{"picture", draw(all, centre)},
                   {"total", centre.empty() ? all.size() : std::min(all.size(), 1 + needs.size() + dependents.size())},
                   {"focus", centre},
                   {"needs", paged(call, needs, "needs")},
                   {"dependents", paged(call, dependents, "dependents")}};
  });
}

}  // namespace

std::vector<Route> state_pages() {
  return {
      {"GET", "/app/{org}/{name}", with_role(Role::kOutputs), resources},
      {"GET", "/app/{org}/{name}/outputs", with_role(Role::kOutputs), outputs},
      {"GET", "/app/{org}/{name}/graph", with_role(Role::kRead), graph},
  };
}

}  // namespace tfkeep::server::console
