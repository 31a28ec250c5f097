#include "wrapper/remote/server_workspace.h"

#include <re2/re2.h>

#include "base/text.h"
#include "engine/place.h"
#include "wrapper/project/guards.h"

namespace tfkeep::wrapper {
namespace {

review::ChangeKind kind_of_change(const Message& change) {
  using enum review::ChangeKind;
  if (change.at("kind") == to_string(kAdd)) return kAdd;
  return change.at("kind") == to_string(kRemove) ? kRemove : kChange;
}

std::optional<std::string> text_unless_null(const Message& value) {
  return value.is_null() ? std::nullopt : std::optional(value.get<std::string>());
}

}  // namespace

Result<std::optional<ServerWorkspace>> ServerWorkspace::of(const Project& project,
                                                           std::span<const std::string> backend_config) {
  static const RE2 kStateAddress(R"((https?://[^/@]+)/state/([^/?]+)/([^/?]+))");
  const std::optional<OwnBackend> own =
      project.backend_file() ? std::nullopt : TRY(own_backend(project, backend_config));
  if (!own) return std::nullopt;
  const auto setting = [&](const char* name) { return engine::setting_or(own->settings, name).value_or(""); };
  std::string address = setting("hostname");
  std::string organization = setting("organization");
  std::string name = engine::remote_workspace(own->settings, project.workspace()).value_or("");
  std::string token = setting("token");
  if (own->type == "http") {
    if (!RE2::FullMatch(setting("address"), kStateAddress, &address, &organization, &name)) return std::nullopt;
    token = setting("password");
    if (token.empty()) token = project.host().environment.get("TF_HTTP_PASSWORD").value_or("");
  } else if ((own->type != "cloud" && own->type != "remote") || address.empty() || address == engine::kHcpTerraform) {
    return std::nullopt;
  } else if (setting("workspaces.name").empty() && project.workspace() == engine::kDefaultWorkspace) {
    name.clear();
  }

  Result<TfeHost> host = TfeHost::reach(project, address, token);
  if (!host && host.error().code != Code::kNotFound && host.error().code != Code::kInvalid) {
    project.host().console->warning(
        "cannot tell whether this folder's backend is a tfkeep server: " + host.error().message,
        "If it is, mend that and ignore what follows. SSL_CERT_FILE can name its ca.pem.");
  }
  if (!host || !host->is_tfkeep()) return std::nullopt;
  return ServerWorkspace(*std::move(host), organization, own->is_in_doubt ? "" : name);
}

Result<std::string> ServerWorkspace::path_below(std::string_view api) const {
  if (!name_.empty())
    return std::format("{}organizations/{}/workspaces/{}", api, percent_encode(organization_), percent_encode(name_));
  return fail(Code::kInvalid, std::format("this folder does not say which workspace on {} it means", host_.name()),
              "Run `tfkeep init`, and select a workspace. Or name one: tfkeep admin workspace --help");
}

Result<std::string> ServerWorkspace::own_path(std::string_view rest) const {
  return TRY(path_below("/api/tfkeep/v1/")) + std::string(rest);
}

Result<Message> ServerWorkspace::describe() const {
  return TRY(host_.call("GET", TRY(path_below(host_.tfe(""))))).at("data");
}

// The engines' `force-unlock` knows a lock of the TFE API as ORGANIZATION/WORKSPACE.
Result<Message> ServerWorkspace::list_all() const {
  Message all = Message::array();
  for (Message& one :
       TRY(host_.all_pages(host_.tfe("organizations/" + percent_encode(organization_) + "/workspaces")))) {
    Message& attributes = all.emplace_back(std::move(one.at("attributes")));
    if (attributes.contains("lock")) attributes["lock"]["id"] = organization_ + '/' + attributes.value("name", "");
  }
  return all;
}

Result<> ServerWorkspace::break_lock(const std::string& id) const {
  if (!id.starts_with(organization_ + '/'))
    return fail(Code::kNotFound, std::format("no workspace has the lock {}", id),
                "See those that are held: tfkeep locks");
  const Message locked = TRY(ServerWorkspace(host_, organization_, id.substr(organization_.size() + 1)).describe());
  TRY(host_.call("POST", host_.tfe("workspaces/" + percent_encode(locked.value("id", "")) + "/actions/force-unlock")));
  return {};
}

Result<std::vector<state::Version>> ServerWorkspace::history(std::vector<engine::Origin>* origins) const {
  const Message listed = TRY(host_.call("GET", TRY(own_path("/versions"))));
  return json::interpret(listed, "the server's answer", [&](const Message& all) -> Result<std::vector<state::Version>> {
    std::vector<state::Version> versions;
    for (const Message& one : all) {
      versions.push_back({.number = one.at("version"),
                          .size = one.at("size"),
                          .created = parse_time(one.value("created", "")).value_or(Time()),
                          .who = one.at("who"),
                          .operation = one.at("operation")});
      if (one.at("serial").is_number()) versions.back().serial = one.at("serial").get<std::uint64_t>();
      if (origins != nullptr) origins->push_back(one.get<engine::Origin>());
    }
    return versions;
  });
}

Result<> ServerWorkspace::put_origin(const engine::Origin& origin, std::uint64_t version) const {
  TRY(host_.call("PUT", TRY(own_path("/origin")), {{"origin", origin}, {"version", version}}));
  return {};
}

Result<> ServerWorkspace::put_origin(const engine::Origin& origin, Duration within) const {
  TRY(host_.call("PUT", TRY(own_path("/origin")), {{"origin", origin}, {"within_milliseconds", within.count()}}));
  return {};
}

Result<std::uint64_t> ServerWorkspace::number_of(Number version) const {
  if (version) return *version;
  const auto current = TRY(describe()).at("attributes").value("state-version", std::uint64_t{0});
  if (current > 0) return current;
  return fail(Code::kNotFound, std::format("the workspace {} has no version yet", name_),
              "The first apply writes one.");
}

Result<std::string> ServerWorkspace::get(Number version, std::string_view part) const {
  const std::uint64_t number = TRY(number_of(version));
  return host_.send("GET", TRY(own_path(std::format("/versions/{}{}", number, part))));
}

Result<std::vector<tfstate::SecretLocation>> ServerWorkspace::secrets(Number version) const {
  using Found = std::vector<tfstate::SecretLocation>;
  return json::decode(TRY(get(version, "/secrets")), "the server's answer", [](const Message& all) -> Result<Found> {
    Found found;
    for (const Message& one : all)
      found.push_back({.address = one.at("address"), .path = one.at("path"), .reason = one.at("reason")});
    return found;
  });
}

Result<std::vector<review::ObjectChange>> ServerWorkspace::diff(Number from, Number to, bool exact) const {
  using Found = std::vector<review::ObjectChange>;
  const std::string text = TRY(get(from, std::format("/diff/{}?exact={}", TRY(number_of(to)), exact)));
  return json::decode(text, "the server's answer", [](const Message& all) -> Result<Found> {
    Found found;
    for (const Message& object : all) {
      found.push_back(
          {.kind = kind_of_change(object), .address = object.at("address"), .set_aside = object.at("set_aside")});
      for (const Message& one : object.at("changes")) {
        found.back().values.push_back({.kind = kind_of_change(one),
                                       .path = one.at("path"),
                                       .before = text_unless_null(one.at("before")),
                                       .after = text_unless_null(one.at("after")),
                                       .label = one.at("label"),
                                       .lines = one.at("lines"),
                                       .moves = one.at("moves")});
        std::erase(found.back().values.back().lines, "");
      }
    }
    return found;
  });
}

Result<ServerWorkspace::RolledBack> ServerWorkspace::roll_back(std::uint64_t version) const {
  const Message answer = TRY(host_.call("POST", TRY(own_path("/rollback")), {{"version", version}}));
  return RolledBack{.version = answer.at("version"), .is_written = answer.at("written")};
}

Result<> ServerWorkspace::create() const {
  const Result<Message> found = describe();
  if (!failed_with(found, Code::kNotFound)) return found.transform([](const Message&) {});
  TRY(host_.call("POST", host_.tfe("organizations/" + percent_encode(organization_) + "/workspaces"),
                 {{"data", {{"attributes", {{"name", name_}, {"execution-mode", "local"}}}}}}));
  return {};
}

Result<std::uint64_t> ServerWorkspace::import(std::string_view bytes, std::uint64_t after, Time created,
                                              const std::string& origin) const {
  const net::Form query = {{"after", std::to_string(after)}, {"created", format_time(created)}, {"origin", origin}};
  const std::string answer = TRY(host_.send("POST", TRY(own_path("/versions?" + net::to_text(query))), bytes));
  return json::decode(answer, "the server's answer", [](const Message& added) -> Result<std::uint64_t> {
    return added.at("version").get<std::uint64_t>();
  });
}

}  // namespace tfkeep::wrapper
