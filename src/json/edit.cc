#include "json/edit.h"

#include <map>

namespace tfkeep::json {
namespace {

std::string identity_of(const Message& element) {
  for (const char* name : {"id", "name", "attempt"}) {
    const auto found = element.find(name);
    if (found != element.end() && found->is_string() && !found->get_ref<const std::string&>().empty())
      return found->get<std::string>();
  }
  return to_text(element);
}

void edit_members(Message& stored, const Message& before, const Message& after) {
  for (const auto& [name, value] : before.items()) {
    if (!after.contains(name)) stored.erase(name);
  }
  for (const auto& [name, value] : after.items()) {
    if (before.contains(name) && stored.contains(name)) {
      apply_edit(stored[name], before[name], value);
    } else if (!before.contains(name) || before[name] != value) {
      stored[name] = value;
    }
  }
}

void edit_elements(Message& stored, const Message& before, const Message& after) {
  std::multimap<std::string, std::size_t> places;
  for (std::size_t at = 0; at < before.size(); ++at) places.emplace(identity_of(before[at]), at);
  Message edited = Message::array();
  for (const Message& element : after) {
    const auto [place, end] = places.equal_range(identity_of(element));
    if (place == end) {
      edited.push_back(element);
      continue;
    }
    apply_edit(edited.emplace_back(std::move(stored[place->second])), before[place->second], element);
    places.erase(place);
  }
  stored = std::move(edited);
}

}  // namespace

void apply_edit(Message& stored, const Message& before, const Message& after) {
  if (before == after) return;
  if (stored.is_object() && before.is_object() && after.is_object()) {
    edit_members(stored, before, after);
  } else if (stored.is_array() && before.is_array() && after.is_array() && stored.size() == before.size()) {
    edit_elements(stored, before, after);
  } else {
    stored = after;
  }
}

}  // namespace tfkeep::json
