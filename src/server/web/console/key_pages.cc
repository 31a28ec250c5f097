// The keys of every state in the server's store, and whether each can be retired.
#include <algorithm>

#include "server/web/authorize.h"
#include "server/web/console/console.h"
#include "state/key_change.h"

namespace tfkeep::server::console {
namespace {

struct KeyUse {
  std::string name;  // The first that was met.
  std::size_t opens = 0;
  std::size_t exposes = 0;  // States in which something is still encrypted to an identity that it once opened.
};

struct KeySurvey {
  std::map<std::string, KeyUse> uses;  // By the id of the key.
  std::size_t states = 0;
  std::vector<std::string> unopened;
  std::vector<std::string> reencrypting;
  state::NeededKeys needed;

  void add(const state::State& state, const std::vector<std::string>& configured) {
    needed.add(state, configured);
    const state::KeyHistory& keys = state.keyring().keys();
    const auto use_of = [&](const std::string& key) -> KeyUse& {
      return uses.try_emplace(state.keyring().id_of(key, *state.context().keychain, state.name()), key).first->second;
    };
    for (const std::string& key : keys.present) ++use_of(key).opens;
    for (const std::string& key : keys.dropped) ++use_of(key).exposes;
    const bool is_partly_reencrypted = state.name() == Root::kName && !keys.has_reencrypted_all;
    for (const std::string& key : keys.retired) use_of(key).exposes += is_partly_reencrypted ? 1 : 0;
    if (keys.is_reencrypting) reencrypting.push_back(state.name());
  }

  // Of a state that would not open, we cannot tell what it needs.
  bool can_retire(const std::string& id) const { return unopened.empty() && !needed.may_include(id); }
};

Result<Response> list_keys(const state::Context& context, Call& call) {
  TRY(enter_organization(call.part("org"), call));
  KeySurvey survey;
  for (const state::Head& head : TRY(state::list_heads(context.store))) {
    ++survey.states;
    const Result<state::State> state = state::State::open(context, head.name);
    if (state) survey.add(*state, call.services.options.keys);
    if (!state) survey.unopened.push_back(head.name);
  }
  Message all = Message::array();
  for (const auto& [id, use] : survey.uses) {
    all.push_back(
        {{"key", use.name}, {"opens", use.opens}, {"exposes", use.exposes}, {"can_retire", survey.can_retire(id)}});
  }
  return show(call, "keys",
              {{"list", paged(call, all)},
               {"states", survey.states},
               {"unopened", survey.unopened},
               {"reencrypting", survey.reencrypting}});
}

}  // namespace

std::vector<Route> key_pages(const state::Context& context) {
  return {{"GET", "/admin/{org}/keys", kOperator, std::bind_front(list_keys, std::cref(context))}};
}

}  // namespace tfkeep::server::console
