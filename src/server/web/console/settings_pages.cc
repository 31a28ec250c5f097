// Creating a workspace, and changing its settings and its name.
#include <algorithm>
#include <format>

#include "base/input.h"
#include "base/text.h"
#include "crypto/digest.h"
#include "server/web/console/listing.h"
#include "server/web/workspace_changes.h"

namespace tfkeep::server::console {
namespace {

constexpr std::string_view kWas = "was-";

Result<> set_tags(Workspace& workspace, std::string_view words) {
  const Workspace before = workspace;
  workspace.tags.clear();
  workspace.tag_kinds.clear();
  for (const auto& [tag, value] : tags_from_words(words)) {
    using enum Workspace::TagKind;
    const bool is_binding = !value.empty() || (before.has_tag(tag, kBinding) && before.tags.at(tag).empty());
    if (is_binding) TRY(workspace.add_tag(tag, value, kBinding));
    if (!is_binding || before.has_tag(tag, kPlain)) TRY(workspace.add_tag(tag, "", kPlain));
  }
  return {};
}

// Of the projects that the viewer could choose. None if there is no choice.
std::vector<Field> project_field(const Call& call, const std::string& present) {
  Field field{"project-id", "Project", present, "choice"};
  for (const Project& one : call.organization.all_projects()) {
    if (one.id == present || call.rights.may_create({.project = one.id})) field.choices.push_back({one.id, one.name});
  }
  return field.choices.size() > 1 ? std::vector{field} : std::vector<Field>();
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
      {.name = "tags", .label = "Tags", .value = tags_in_words(workspace.tags), .example = "prod, team=payments"},
      pool,
      choice("engine", "Engine",
             {{"", "That of whoever starts the run"}, {"terraform", "Terraform"}, {"tofu", "OpenTofu"}}),
      text("terraform-version", "The engine's version"),
      text("working-directory", "The stack's folder within what is uploaded"),
      drift,
      text("job-timeout", "The longest that a plan or an apply may take, or nothing for no limit", "2h"),
      tick("allow-destroy-plan", "Allow a destroy"),
      tick("speculative-enabled", "Allow plans that cannot be applied"),
      tick("auto-apply-run-trigger", "Apply a triggered run without asking"),
  };
  if (call.access.role == Role::kAdmin) {
    fields.push_back(choice("approval-above", "Which plans need an admin's approval",
                            {{"", "None"},
                             {"minor", "Major ones"},
                             {"patch", "Minor and major ones"},
                             {"none", "All that change something"}}));
    fields.push_back(tick("project-remote-state", "Let the runs of its project read its outputs"));
    fields.push_back(tick("global-remote-state", "Let the runs of every workspace read its outputs"));
    if (call.rights.maintains(workspace.project_id())) fields.append_range(project_field(call, workspace.project_id()));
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
      call, {.title = "Settings",
             .fields = std::move(fields),
             .button = "Save",
             .back = path_of(call.access.workspace),
             .other = call.access.role == Role::kAdmin ? Link{"Rename", path_of(call.access.workspace) + "/rename"}
                                                       : Link()});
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
  Form form{.title = "Create a workspace",
            .lines = {"A workspace holds one state."},
            .fields = {{.name = "name", .label = "Name", .is_required = true},
                       {.name = "description", .label = "Description"},
                       {.name = "tags", .label = "Tags", .example = "prod, team=payments"},
                       pool},
            .button = "Create",
            .back = "/app/" + call.organization.name};
  form.fields.append_range(project_field(call, default_project_of(call.organization.name)));
  return show_form(call, std::move(form));
}

Result<Response> save_new_workspace(Call& call) {
  net::Form form = posted(call);
  form.try_emplace("project-id", default_project_of(call.organization.name));
  if (call.rights.may_create_any() && !call.rights.may_create({.name = form["name"], .project = form["project-id"]})) {
    return fail_input("name", "you do not have the role write for that name",
                      "Choose a name or a project that one of your grants covers, or ask an admin.");
  }
  Message attributes = {{"description", form["description"]},
                        {"agent-pool-id", form["agent-pool-id"]},
                        {"project-id", form["project-id"]}};
  complete_attributes(attributes);
  TRY(create_workspace(call, form["name"], attributes, [&](Workspace& one) { return set_tags(one, form["tags"]); }));
  return redirect(path_of(call.access.workspace));
}

Result<Response> ask_for_new_name(Call& call) {
  return show_form(
      call,
      {.title = "Rename this workspace",
       .lines = {"Its state, history, runs and access stay. A stack that still has the old name is refused.",
                 "Its name is a part of its workload identity, so the clouds must trust the new one."},
       .fields = {{.name = "name", .label = "New name", .value = call.access.workspace.name, .is_required = true}},
       .button = "Rename",
       .back = path_of(call.access.workspace) + "/settings"});
}

Result<Response> save_new_name(Call& call) {
  net::Form form = posted(call);
  const std::string& name = form["name"];
  if (call.access.role == Role::kAdmin &&
      !call.rights.may_create({.name = name, .project = call.access.workspace.project_id()}))
    return fail_input("name", "you could not create a workspace of that name", "Choose another, or ask an admin.");
  const RenamedAccess access = TRY(check_rename(call, name, /*may_widen=*/false));
  Question question{.title = std::format("Rename {} to {}?", call.access.workspace.name, name),
                    .button = "Rename",
                    .back = path_of(call.access.workspace) + "/settings"};
  for (const Grant& one : access.gained)
    question.lines.push_back(std::format("Access widens: {} has {} in {}, and the new name matches.", one.subject,
                                         one.role, one.workspaces));
  for (const Grant& one : call.access.administers_organization ? access.kept : std::vector<Grant>())
    question.lines.push_back(
        std::format("{} keeps {} here, though {} no longer matches.", one.subject, one.role, one.workspaces));
  // Only what was shown is agreed to.
  question.hidden = {{"name", name}, {"seen", crypto::sha256_hex(join(question.lines, "\n"))}};
  if (!question.lines.empty() && form["seen"] != question.hidden["seen"]) return ask(call, question);
  TRY(of_input("name", rename_workspace(call, name, /*may_widen=*/!access.gained.empty())));
  return report(call, "saved", path_of(call.access.workspace) + "/settings");
}

}  // namespace

std::vector<Route> settings_pages() {
  return joined({form_routes("/admin/{org}/workspaces/new", kMember, ask_for_workspace, save_new_workspace),
                 form_routes("/app/{org}/{name}/settings", with_role(Role::kWrite), edit_settings, save_settings),
                 form_routes("/app/{org}/{name}/rename", with_role(Role::kAdmin), ask_for_new_name, save_new_name)});
}

}  // namespace tfkeep::server::console
