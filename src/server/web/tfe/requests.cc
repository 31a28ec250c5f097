#include "server/web/tfe/requests.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "protocol/backend/tfe.h"

namespace tfkeep::server {
namespace {

struct Advice {
  std::string_view names;  // Patterns, with commas between.
  std::string_view text;
};

constexpr auto kAdvice = std::to_array<Advice>({
    {"*vcs*,trigger-p*,file-triggers-enabled,oauth-*,*commit*",
     "tfkeep starts no runs from a git forge. Leave this out, and run `terraform plan` and `apply` from your CI."},
    {"*polic*,sentinel*",
     "tfkeep has no policy checks. Leave this out. To hold risky plans for an admin, see "
     "--approval-above in: tfkeep admin workspace set --help"},
    {"*auto-destroy*",
     "tfkeep destroys nothing by itself. Leave this out, and schedule `terraform destroy` in your CI."},
    {"ssh-key*", "Leave this out, and give the agents' host the key, or publish the modules to the server's registry."},
    {"default-execution-mode,default-agent-pool*",
     "The only default is the organization's pool: tfkeep admin pool set POOL --default yes"},
    {"allow-config-generation,invoke-action-addrs,allow-empty-apply", "Leave it out, or make the workspace local."},
    {"email-addresses,users", "tfkeep sends no email. Use slack, microsoft-teams or generic."},
    {"deleting*", "Delete its workspaces, and leave it empty."},
    {"listing*", "List each workspace's runs: GET /api/v2/workspaces/ID/runs"},
    {"*-token*", "Make a token for a user, and add that user to the team: tfkeep admin token create NAME"},
});

bool is_among(std::string_view patterns, std::string_view name) {
  return std::ranges::any_of(split(patterns, ','),
                             [&](std::string_view one) { return !one.empty() && matches(one, name); });
}

bool is_blank(const Message& value) {
  return value.is_structured()
             ? std::ranges::all_of(value, is_blank)
             : value.is_null() || value == false || (value.is_string() && value.get<std::string>().empty());
}

// go-tfe looks for the words "include parameter", and then tries without.
std::optional<std::string> unknown_part_of(const net::Form& query, const RouteOptions& options) {
  for (const auto& [name, value] : query) {
    for (const std::string& one : comma_separated(name == "include" ? value : "")) {
      if (!is_among(options.includes, one)) return std::format("Invalid include parameter: {:.100}", printable(one));
    }
    if (name != "include" && !value.empty() && !name.starts_with("page[") && !is_among(options.filters, name))
      return std::format("the parameter {:.100} is not supported", printable(name));
  }
  return std::nullopt;
}

}  // namespace

std::unexpected<Error> fail_unsupported(std::string_view kind, std::string_view name) {
  const auto* const advice =
      std::ranges::find_if(kAdvice, [&](const Advice& one) { return is_among(one.names, name); });
  return fail(Code::kInvalid, std::format("{} {:.100} is not supported", kind, name),
              std::string(advice == kAdvice.end() ? "Leave it out, or at its default." : advice->text));
}

Result<Message> accepted_data(const Call& call, const Accepted& accepted) {
  Message data = TRY(backend::tfe::data_of(call.request.body));
  Message given = Message::object();
  for (const auto& [name, value] : data.at("attributes").items()) {
    if (value.is_null()) continue;
    if (is_among(accepted.attributes, name)) {
      given[name] = value;
      continue;
    }
    const Message usual = accepted.defaults.value(name, Message());
    if (value != usual && !(is_blank(value) && is_blank(usual))) return fail_unsupported("the attribute", name);
  }
  data["attributes"] = std::move(given);
  for (const auto& [name, value] : data.at("relationships").items()) {
    if (!is_among(accepted.relationships, name) && !is_blank(value)) return fail_unsupported("the relationship", name);
  }
  return data;
}

std::vector<Route> refusing_other_queries(std::vector<Route> routes) {
  for (Route& route : routes) {
    route.serve = [serve = std::move(route.serve), options = route.options](Call& call) -> Result<Response> {
      const std::optional<std::string> unknown = unknown_part_of(call.request.query(), options);
      return unknown ? backend::tfe::refusal(400, *unknown) : serve(call);
    };
  }
  return routes;
}

Message related(const Message& data, const char* name) {
  const Message relationship = data.at("relationships").value(name, Message());
  return relationship.is_null() ? Message() : relationship.value("data", Message());
}

std::string related_id(const Message& data, const char* name) {
  const Message resource = related(data, name);
  return resource.is_null() ? "" : resource.value("id", "");
}

std::vector<std::string> ids_in(const Message& resources) {
  std::vector<std::string> ids;
  for (const Message& one : resources) ids.push_back(one.at("id"));
  return ids;
}

// The API's docs put it at the top, and go-tfe among the attributes.
std::string note_in(const Call& call, const char* name) {
  const Message body = call.body();
  for (const char* place : {"/", "/data/attributes/"}) {
    const Message::json_pointer pointer(place + std::string(name));
    if (body.is_object() && body.contains(pointer) && body.at(pointer).is_string())
      return json::as_stored(body.at(pointer).get<std::string>().substr(0, 500));
  }
  return "";
}

std::string filter_of(const Call& call, std::string_view name) { return call.request.query(name).value_or(""); }

bool is_asked_for(const Call& call, std::string_view name) {
  const std::vector<std::string> names = comma_separated(to_lower(filter_of(call, "filter[names]")));
  return to_lower(name).contains(to_lower(filter_of(call, "q"))) &&
         (names.empty() || std::ranges::contains(names, to_lower(name)));
}

bool includes(const Call& call, std::string_view name) {
  return std::ranges::contains(comma_separated(filter_of(call, "include")), name);
}

}  // namespace tfkeep::server
