// The `admin` commands for variables and variable sets.

#include <unistd.h>

#include <format>
#include <map>

#include "base/text.h"
#include "cli/admin/admin.h"
#include "cli/output.h"

namespace tfkeep::cli {
namespace {

Result<Message> variables_at(const Admin& admin, const std::string& path) {
  Message all = Message::array();
  for (const Message& one : TRY(admin.all_pages(path))) all.emplace_back(one.at("attributes"))["id"] = one.at("id");
  return all;
}

Message with_missing_shown(Message variables) {
  for (Message& one : variables) {
    if (one.value("value-missing", false)) one["value"] = "(missing)";
  }
  return variables;
}

// Each says where its variables are.
struct InWorkspace : Admin {
  std::string workspace = required({"WORKSPACE", "its name"});

  Result<std::string> path() const { return "/api/v2/workspaces/" + TRY(workspace_id(workspace)); }
  Result<std::string> variables_path() const { return TRY(path()) + "/vars"; }
};

struct InSet : Admin {
  std::string set = required({"SET", "the set's name"});

  Result<std::string> path() const { return "/api/v2/varsets/" + TRY(id_in("varsets", "varset", set)); }
  Result<std::string> variables_path() const { return TRY(path()) + "/relationships/vars"; }
};

template <typename Owner>
struct OfVariable : Owner {
  std::string key = this->required({"KEY", "the variable's name"});
  bool env = this->flag({"--env", "an environment variable, not a Terraform one"});

  std::string category() const { return env ? "env" : "terraform"; }

  // An empty object if there is none.
  Result<Message> find_at(const std::string& list) const {
    for (const Message& one : TRY(variables_at(*this, list))) {
      if (one.at("key") == key && one.at("category") == category()) return one;
    }
    return Message::object();
  }
};

struct ListVariables : Listing<InWorkspace> {
  bool all = flag({"--all", "all that its runs get, with those from variable sets"});
};

Result<int> list_variables(const ListVariables& admin) {
  const Message all = TRY(variables_at(admin, TRY(admin.path()) + (admin.all ? "/all-vars" : "/vars")));
  std::vector<std::string> columns = {"key", "category", "sensitive", "hcl", "value"};
  if (admin.all) columns.emplace_back("source");
  return admin.list(admin.as_json ? all : with_missing_shown(all), columns);
}

template <typename Owner>
struct SetVariable : OfVariable<Owner> {
  std::optional<std::string> value = this->text({"VALUE", "default: standard input"});
  bool sensitive = this->flag({"--sensitive", "never show the value again"});
  bool hcl = this->flag({"--hcl", "the value is an expression"});
};

template <typename Owner>
Result<int> set_variable(const SetVariable<Owner>& admin) {
  std::string value = admin.value ? *admin.value : TRY(read_all(STDIN_FILENO, "standard input", 1 << 20));
  if (!admin.value && lines(value).size() == 1) value = std::string(lines(value).front());
  if (json::as_stored(value) != value)
    return fail(Code::kInvalid, "the value is not UTF-8 text", "Encode it, with base64 for one.");
  Message attributes = {{"key", admin.key}, {"value", value}, {"category", admin.category()}, {"hcl", admin.hcl}};
  if (admin.sensitive) attributes["sensitive"] = true;
  const std::string path = TRY(admin.variables_path());
  const Message present = TRY(admin.find_at(path));
  if (present.value("value-missing", false) && !admin.hcl) attributes.erase("hcl");  // It stays as it was imported.
  const std::string id = percent_encode(present.value("id", ""));
  TRY(admin.call(id.empty() ? "POST" : "PATCH", id.empty() ? path : path + '/' + id, request_with(attributes)));
  return admin.report(std::format("set {}", admin.key));
}

template <typename Owner>
Result<int> remove_variable(const OfVariable<Owner>& admin) {
  const std::string path = TRY(admin.variables_path());
  const std::string id = percent_encode(TRY(admin.find_at(path)).value("id", ""));
  if (id.empty()) {
    return fail(Code::kNotFound, std::format("there is no {} variable {}", admin.category(), admin.key),
                "For an environment variable, give --env.");
  }
  TRY(admin.call("DELETE", path + '/' + id));
  return admin.report(std::format("removed {}", admin.key));
}

struct OfSetsOwn : InSet {
  std::optional<std::string> description = text({"--description", "a note for the list", "TEXT"});
  std::optional<bool> global = yes_or_no({"--global", "whether every workspace gets it (default: no)", "yes|no"});
  std::optional<bool> priority =
      yes_or_no({"--priority", "whether its values win over a workspace's own, and over -var (default: no)", "yes|no"});

  Message attributes() const {
    Message given = Message::object();
    if (description) given["description"] = *description;
    if (global) given["global"] = *global;
    if (priority) given["priority"] = *priority;
    return given;
  }
};

template <typename Options>
struct WithReach : Options {
  std::vector<std::string> projects = this->texts({"--project", "a project, for all its workspaces", "NAME"});
  std::vector<std::string> workspaces = this->texts({"--workspace", "a workspace", "NAME"});

  Result<Message> relationships() const {
    std::vector<std::string> project_ids = projects;
    std::vector<std::string> workspace_ids = workspaces;
    for (std::string& one : project_ids) one = TRY(this->project_id(one));
    for (std::string& one : workspace_ids) one = TRY(this->workspace_id(one));
    return Message{{"projects", linking("projects", project_ids)},
                   {"workspaces", linking("workspaces", workspace_ids)}};
  }
};

struct CreateSet : WithReach<OfSetsOwn> {
  std::optional<std::string> owner =
      text({"--owner", "a project, whose admins then manage it (default: the organization)", "NAME"});
};

Result<int> create_set(const CreateSet& admin) {
  Message attributes = admin.attributes();
  attributes["name"] = admin.set;
  Message relationships = TRY(admin.relationships());
  if (admin.owner) {
    const std::string id = TRY(admin.project_id(*admin.owner));
    relationships["parent"]["data"] = {{"type", "projects"}, {"id", id}};
  }
  TRY(admin.call("POST", admin.tfe("varsets"), request_with(attributes, relationships)));
  return admin.report("created the variable set " + admin.set);
}

struct ChangeSet : OfSetsOwn {
  std::optional<std::string> name = text({"--name", "a new name", "NAME"});
};

Result<int> change_set(const ChangeSet& admin) {
  Message attributes = admin.attributes();
  if (admin.name) attributes["name"] = *admin.name;
  TRY(admin.call("PATCH", TRY(admin.path()), request_with(attributes)));
  return admin.report("changed the variable set");
}

Result<> change_reach(const WithReach<InSet>& admin, std::string_view method) {
  if (admin.projects.empty() && admin.workspaces.empty()) return fail(Code::kInvalid, "give --project or --workspace");
  const std::string path = TRY(admin.path());
  const Message relationships = TRY(admin.relationships());
  for (const auto& [kind, links] : relationships.items()) {
    if (!links.at("data").empty()) TRY(admin.call(method, std::format("{}/relationships/{}", path, kind), links));
  }
  return {};
}

Result<int> attach_set(const WithReach<InSet>& admin) {
  TRY(change_reach(admin, "POST"));
  return admin.report(std::format("their runs now get the variables of {}", admin.set));
}

Result<int> detach_set(const WithReach<InSet>& admin) {
  TRY(change_reach(admin, "DELETE"));
  return admin.report(std::format("detached {}", admin.set),
                      "A workspace still gets it if the set is global, or is attached to its project.");
}

Result<int> list_sets(const Listing<>& admin) {
  Message all = Message::array();
  for (Message page = 1; page.is_number();) {
    Message answer = TRY(
        admin.call("GET", admin.tfe("varsets?include=projects,workspaces&page%5Bnumber%5D=" + json::to_text(page))));
    std::map<std::string, Message> names;
    for (Message& one : answer["included"]) names[one["id"]] = one["attributes"]["name"];
    for (Message& one : answer["data"]) {
      Message& row = all.emplace_back(flattened(Message::array({one}))[0]);
      for (const char* kind : {"projects", "workspaces"}) {
        row[kind] = Message::array();
        for (const Message& link : one["relationships"][kind]["data"]) {
          if (names.contains(link.at("id"))) row[kind].push_back(names.at(link.at("id")));
        }
      }
    }
    page = answer["meta"]["pagination"]["next-page"];
  }
  return admin.list(all, {"name", "global", "priority", "projects", "workspaces", "var-count"});
}

Result<int> show_set(const Listing<InSet>& admin) {
  const Message all = TRY(variables_at(admin, TRY(admin.variables_path())));
  return admin.list(admin.as_json ? all : with_missing_shown(all), {"key", "category", "sensitive", "hcl", "value"});
}

Result<int> delete_set(const InSet& admin) {
  TRY(admin.call("DELETE", TRY(admin.path())));
  return admin.report("deleted the variable set and its variables");
}

}  // namespace

std::vector<Command> variable_commands() {
  return {
      admin_command("variable list", "List a workspace's variables", list_variables),
      admin_command("variable set", "Set a variable", set_variable<InWorkspace>),
      admin_command("variable remove", "Remove a variable", remove_variable<InWorkspace>),
      admin_command("varset create", "Create a variable set", create_set),
      admin_command("varset list", "List the variable sets, and who gets each", list_sets),
      admin_command("varset show", "List a set's variables", show_set),
      admin_command("varset put", "Set a variable in a set", set_variable<InSet>),
      admin_command("varset remove", "Remove a variable from a set", remove_variable<InSet>),
      admin_command("varset attach", "Give a set to projects or workspaces", attach_set),
      admin_command("varset detach", "Take a set from projects or workspaces", detach_set),
      admin_command("varset change", "Change a set's name, its priority, or whether it is global", change_set),
      admin_command("varset delete", "Delete a set and its variables", delete_set),
  };
}

}  // namespace tfkeep::cli
