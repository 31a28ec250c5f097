// Creating a workspace, and changing its settings.
#include <algorithm>
#include <format>

#include "base/input.h"
#include "base/text.h"
#include "server/web/console/forms.h"
#include "server/web/workspace_changes.h"

namespace tfkeep::server::console {
namespace {

constexpr std::string_view kWas = "was-";

std::string tags_in_words(const Workspace& workspace) {
  std::vector<std::string> tags;
  tags.reserve(workspace.tags.size());
  for (const auto& [tag, value] : workspace.tags)
    tags.push_back(value.empty() ? tag : std::format("{}={}", tag, value));
  return join(tags, ", ");
}

Result<> set_tags(Workspace& workspace, std::string_view words) {
  workspace.tags.clear();
  for (const std::string& word : comma_separated(words)) {
    const std::size_t equals = std::min(word.find('='), word.size());
    TRY(workspace.add_tag(word.substr(0, equals), word.substr(std::min(equals + 1, word.size()))));
  }
  return {};
}

Result<Field> pool_field(const Call& call, std::string chosen) {
  Field field{"agent-pool-id",
              "Where plans and applies run",
              std::move(chosen),
              "choice",
              {{"", "On the machine of whoever starts them"}}};
  for (const Pool& pool : TRY(call.services.pools.list(call.organization.name)))
    field.choices.push_back({pool.id, "On agents of the pool " + pool.name});
  if (!std::ranges::contains(field.choices, field.value, &Field::Choice::value))
    field.choices.push_back({field.value, "On a pool that has been deleted"});
  return field;
}

Result<std::vector<Field>> settings_of(const Call& call) {
  const Workspace& workspace = call.access.workspace;
  const auto text = [&](const char* name, const char* label, const char* example = "") {
    return Field{.name = name, .label = label, .value = workspace.setting(name), .example = example};
  };
  const auto choice = [&](const char* name, const char* label, std::vector<Field::Choice> choices) {
    return Field{name, label, workspace.setting(name), "choice", std::move(choices)};
  };
  const auto tick = [&](const char* name, const char* label) {
    return Field{name, label, workspace.is_on(name) ? "on" : "", "tick"};
  };
  const Field pool = TRY(pool_field(call, workspace.pool()));
  Field drift = text("drift-interval", "How often to check for drift, or nothing for never", "1d");
  if (drift.value.empty() && workspace.is_on("assessments-enabled")) drift.value = "1d";
  std::vector<Field> fields = {
      text("description", "Description"),
      {.name = "tags", .label = "Tags", .value = tags_in_words(workspace), .example = "prod, team=payments"},
      pool,
      choice("engine", "Engine",
             {{"", "That of whoever starts the run"}, {"terraform", "Terraform"}, {"tofu", "OpenTofu"}}),
      text("terraform-version", "The engine's version"),
      text("working-directory", "The stack's folder within what is uploaded"),
      drift,
      text("job-timeout", "The longest that a plan or an apply may take, or nothing for no limit", "2h"),
      tick("allow-destroy-plan", "Allow a destroy"),
      tick("speculative-enabled", "Allow plans that cannot be applied"),
  };
  if (call.access.role == Role::kAdmin) {
    fields.push_back(choice("approval-above", "Which plans need an admin's approval",
                            {{"", "None"},
                             {"minor", "Major ones"},
                             {"patch", "Minor and major ones"},
                             {"none", "All that change something"}}));
  }
  return fields;
}

void complete_attributes(Message& attributes) {
  if (attributes.contains("agent-pool-id"))
    attributes["execution-mode"] = attributes.value("agent-pool-id", "").empty() ? "local" : "agent";
  if (attributes.contains("drift-interval"))
    attributes["assessments-enabled"] = !attributes.value("drift-interval", "").empty();
}

Result<Response> edit_settings(Call& call) {
  std::vector<Field> fields = TRY(settings_of(call));
  for (const Field& field : std::vector(fields)) {
    const std::string was = std::string(kWas) + field.name;
    // Whoever has been told of a conflict may now save over it.
    const bool is_told = call.refusal && call.refusal->code == Code::kConflict && input_of(*call.refusal) == field.name;
    fields.push_back({.name = was, .value = field.value, .kind = is_told ? "hidden" : "kept"});
  }
  return show_form(
      call,
      {.title = "Settings", .fields = std::move(fields), .button = "Save", .back = path_of(call.access.workspace)});
}

// Only what was edited is sent on, so that an old form undoes nobody's change.
Result<Response> save_settings(Call& call) {
  net::Form form = posted(call);
  Message attributes = Message::object();
  for (const Field& field : TRY(settings_of(call))) {
    const std::string& value = form[field.name];
    const std::string& was = form[std::string(kWas) + field.name];
    if (value == was) continue;
    if (was != trim(field.value) && value != field.value) {
      const Result<Response> conflict =
          fail(Code::kConflict, std::format("someone has changed this to \"{}\", so nothing was saved", field.value),
               "To replace their change, save again.");
      return of_input(field.name, conflict);
    }
    attributes[field.name] = field.kind == "tick" ? Message(!value.empty()) : Message(value);
  }
  complete_attributes(attributes);
  TRY(change_workspace(call, attributes, [&](Workspace& one) {
    return attributes.contains("tags") ? set_tags(one, form["tags"]) : Result<>();
  }));
  return report(call, "saved", path_of(call.access.workspace) + "/settings");
}

Result<Response> ask_for_workspace(Call& call) {
  const Field pool =
      TRY(pool_field(call, TRY(call.services.pools.default_of(call.organization.name)).value_or(Pool()).id));
  return show_form(call, {.title = "Create a workspace",
                          .lines = {"A workspace holds one state. It cannot be renamed."},
                          .fields = {{.name = "name", .label = "Name", .is_required = true},
                                     {.name = "description", .label = "Description"},
                                     {.name = "tags", .label = "Tags", .example = "prod, team=payments"},
                                     pool},
                          .button = "Create",
                          .back = "/app/" + call.organization.name});
}

Result<Response> save_new_workspace(Call& call) {
  net::Form form = posted(call);
  if (call.rights.anywhere() >= Role::kWrite && call.rights.in(form["name"]) < Role::kWrite) {
    return fail_input("name", "you do not have the role write for that name",
                      "Choose a name that one of your grants covers, or ask an admin.");
  }
  Message attributes = {{"description", form["description"]}, {"agent-pool-id", form["agent-pool-id"]}};
  complete_attributes(attributes);
  TRY(create_workspace(call, form["name"], attributes, [&](Workspace& one) { return set_tags(one, form["tags"]); }));
  return redirect(path_of(call.access.workspace));
}

}  // namespace

std::vector<Route> settings_pages() {
  return joined({form_routes("/admin/{org}/workspaces/new", kMember, ask_for_workspace, save_new_workspace),
                 form_routes("/app/{org}/{name}/settings", with_role(Role::kWrite), edit_settings, save_settings)});
}

}  // namespace tfkeep::server::console
