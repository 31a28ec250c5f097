#include "cli/import/pass.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/text.h"

namespace tfkeep::cli::importing {

std::string Pass::there(std::string_view rest) const {
  return std::format("organizations/{}/{}", percent_encode(from_organization), rest);
}

std::vector<std::string> Pass::merged(const std::vector<std::string>& their_ids,
                                      std::vector<std::string> our_ids) const {
  std::set<std::string> settled;
  for (const Counterparts& one : workspaces) {
    if (one.has_moved_on) settled.insert(one.id);
  }
  const std::set<std::string> imported(std::from_range, ids | std::views::values);
  std::erase_if(our_ids, [&](const std::string& id) { return imported.contains(id) && !settled.contains(id); });
  for (const std::string& id : their_ids) {
    if (ids.contains(id) && !settled.contains(ids.at(id))) our_ids.push_back(ids.at(id));
  }
  return our_ids;
}

Result<Message> Pass::list_here(const std::string& owner, const std::string& path, net::Form query) const {
  return owner.empty() ? Message::array() : admin.server->all_pages(path, std::move(query));
}

Result<Message> Pass::write(std::string_view kind, std::string_view method, const std::string& path,
                            const Message& body) {
  const Message answer = is_dry_run ? Message() : TRY(admin.call(method, path, body));
  if (!kind.empty()) ++report.brought[std::string(kind)];
  return answer.contains("data") ? answer.at("data") : Message::object();
}

Result<std::string> Pass::make_so(const Wanted& wanted, const Message& present) {
  const Message request = request_with(wanted.attributes, wanted.relationships);
  if (present.is_null()) return TRY(write(wanted.kind, "POST", wanted.list, request)).value("id", "");
  std::vector<std::string> differing;
  for (const auto& [name, value] : wanted.attributes.items()) {
    if (nlohmann::json(value) != nlohmann::json(attribute_of(present, name.c_str())))
      differing.push_back(name);  // In any order.
  }
  if (wanted.is_stale) differing.emplace_back("its links or tags");
  std::string id = present.at("id");
  if (differing.empty()) return id;
  TRY(write(wanted.kind, "PATCH", wanted.single + id, request));
  std::erase_if(differing, [](const std::string& name) { return name.starts_with("imported-"); });
  if (wanted.kind.empty() || differing.empty()) return id;
  report.overwritten.push_back(std::format("the {} {}{}{}: {}", wanted.kind,
                                           text_of(present, "name") + text_of(present, "key"),
                                           wanted.owner.empty() ? "" : " of ", wanted.owner, join(differing, ", ")));
  return id;
}

Result<> Pass::attempt(const std::string& what, const std::function<Result<>()>& work) {
  Result<> done = json::interpret(Message(), "the source's answer", [&](const Message&) { return work(); });
  if (done || failed_with(done, Code::kUnidentified)) return done;
  const Error& error = done.error();
  report.left_over.push_back({what, error.message, error.hint.empty() ? "Run the import again." : error.hint, true});
  admin.console().warning(std::format("cannot bring {}: {}", what, error.message));
  constexpr std::size_t kMostOutages = 5;
  const bool is_outage = error.code == Code::kUnavailable || error.code == Code::kOutcomeUnknown;
  return is_outage && ++outages >= kMostOutages ? done : Result<>{};
}

void Pass::leave(std::string what, std::string why, std::string remedy) {
  const auto is_same = [&](const api::LeftOver& one) { return one.what == what && one.why == why; };
  if (std::ranges::none_of(report.left_over, is_same))
    report.left_over.push_back({std::move(what), std::move(why), std::move(remedy)});
}

void Pass::leave_those_only_here(std::string_view noun, std::string_view delete_command, const Message& ours,
                                 const Message& theirs) {
  for (const Message& one : ours) {
    const std::string name = text_of(one, "name");
    if (!find_by(theirs, "name", name).is_null()) continue;
    leave(std::format("the {} {}", noun, name), "it is only here, and not at the source",
          "If it was deleted or renamed there: " + command(std::format("{} {}", delete_command, shell_quote(name))));
  }
}

std::size_t Pass::failures() const {
  return static_cast<std::size_t>(std::ranges::count(report.left_over, true, &api::LeftOver::is_failure));
}

std::string Pass::command(std::string_view words) const {
  return std::format("tfkeep admin {}{}", words, admin.organization == "default" ? "" : " --org " + admin.organization);
}

Message find_by(const Message& resources, const char* attribute, const std::string& value) {
  const auto found =
      std::ranges::find_if(resources, [&](const Message& one) { return text_of(one, attribute) == value; });
  return found == resources.end() ? Message() : *found;
}

std::map<std::string, std::string> bindings_in(const std::vector<Message>& resources) {
  std::map<std::string, std::string> tags;
  for (const Message& one : resources) tags[text_of(one, "key")] = text_of(one, "value");
  return tags;
}

Message as_bindings(const std::map<std::string, std::string>& tags) {
  Message all = Message::array();
  for (const auto& [key, value] : tags)
    all.push_back({{"type", "tag-bindings"}, {"attributes", {{"key", key}, {"value", value}}}});
  return {{"data", std::move(all)}};
}

}  // namespace tfkeep::cli::importing
