// Importing variables and variable sets.

#include <algorithm>

#include "base/text.h"
#include "cli/import/pass.h"

namespace tfkeep::cli::importing {
namespace {

std::string flags_of(const Message& variable) { return text_of(variable, "category") == "env" ? " --env" : ""; }

bool is_namesake(const Message& one, const Message& other) {
  return text_of(one, "key") == text_of(other, "key") && text_of(one, "category") == text_of(other, "category");
}

Result<> bring_variable(Pass& pass, const VariableList& list, const Message& theirs, const Message& ours) {
  const std::string key = text_of(theirs, "key");
  const bool is_sensitive = attribute_of(theirs, "sensitive") == true;
  const bool is_sensitive_here = !ours.is_null() && attribute_of(ours, "sensitive") == true;
  const bool is_hcl = attribute_of(theirs, "hcl") == true;
  Message attributes = {
      {"key", key}, {"category", text_of(theirs, "category")}, {"description", text_of(theirs, "description")}};
  // A sensitive value that someone has given it here stays.
  if (!is_sensitive_here)
    attributes.update(
        {{"value", is_sensitive ? "" : text_of(theirs, "value")}, {"hcl", is_hcl}, {"sensitive", is_sensitive}});
  if (is_sensitive && !is_sensitive_here) attributes["value-missing"] = true;
  TRY(pass.make_so({.kind = "variable",
                    .list = list.path_here,
                    .single = list.path_here + '/',
                    .attributes = attributes,
                    .owner = list.owner},
                   ours));
  if (is_sensitive_here ? attribute_of(ours, "value-missing") == true : is_sensitive) {
    pass.leave(std::format("the variable {} of {}", key, list.owner), std::string(api::kValueIsSensitive),
               pass.command(std::format("{} {}{}{} --sensitive", list.set_command, shell_quote(key), flags_of(theirs),
                                        is_hcl ? " --hcl" : "")) +
                   " < FILE");
  }
  if (matches("TFC_*_PROVIDER_AUTH*", key) || key.starts_with("TFC_WORKLOAD_IDENTITY_AUDIENCE")) {
    pass.leave("the clouds' trust in the source's workload identity", "tokens now come from this server",
               "Make each trust policy trust the issuer that this shows: tfkeep admin identity show");
  }
  return {};
}

Result<> bring_set(Pass& pass, const Message& theirs, const Message& present) {
  const std::string name = text_of(theirs, "name");
  const Message ours = find_by(present, "name", name);
  Pass::Wanted wanted{"variable set",
                      pass.admin.tfe("varsets"),
                      "/api/v2/varsets/",
                      {{"name", name},
                       {"description", text_of(theirs, "description")},
                       {"global", attribute_of(theirs, "global") == true},
                       {"priority", attribute_of(theirs, "priority") == true}}};
  if (const std::string parent = id_of(theirs, "parent"); parent.starts_with("prj-")) {
    if (!pass.ids.contains(parent)) return fail(Code::kFailed, "its project has not come over");
    wanted.relationships["parent"]["data"] = {{"type", "projects"}, {"id", pass.ours_for(parent)}};
  }
  for (const char* list : {"projects", "workspaces"}) {
    const std::vector<std::string> had = ids_of(ours, list);
    const std::vector<std::string> ids = pass.merged(ids_of(theirs, list), had);
    wanted.relationships[list] = linking(list, ids);
    wanted.is_stale = wanted.is_stale || !std::ranges::is_permutation(ids, had);
  }
  const std::string id = TRY(pass.make_so(wanted, ours));
  return bring_variables(pass, {"the set " + name, std::format("varsets/{}/relationships/vars", theirs.value("id", "")),
                                id, std::format("/api/v2/varsets/{}/relationships/vars", id),
                                "varset put " + shell_quote(name), "varset remove " + shell_quote(name)});
}

}  // namespace

Result<> bring_variables(Pass& pass, const VariableList& list) {
  std::vector<Message> all = TRY(pass.source.list(list.path_there)).all;
  // The server would take one that resembles a missing secret for a slip.
  std::ranges::stable_partition(all, [](const Message& one) { return attribute_of(one, "sensitive") != true; });
  const Message present = TRY(pass.list_here(list.id, list.path_here));
  for (const Message& theirs : all) {
    const auto ours = std::ranges::find_if(present, std::bind_front(is_namesake, theirs));
    TRY(pass.attempt(std::format("the variable {} of {}", text_of(theirs, "key"), list.owner),
                     [&] { return bring_variable(pass, list, theirs, ours == present.end() ? Message() : *ours); }));
  }
  for (const Message& ours : present) {
    if (std::ranges::any_of(all, std::bind_front(is_namesake, ours))) continue;
    pass.leave(std::format("the variable {} of {}", text_of(ours, "key"), list.owner),
               "it is only here, and not at the source",
               "If it was removed there: " +
                   pass.command(std::format("{} {}{}", list.remove_command, text_of(ours, "key"), flags_of(ours))));
  }
  return {};
}

Result<> bring_variable_sets(Pass& pass) {
  const Message present = TRY(pass.list_here("varsets"));
  const Result<Resources> listed = pass.source.list(pass.there("varsets"));
  if (failed_with(listed, Code::kNotFound))
    return fail(Code::kDenied, "the token may not read them", "Use the token of one of the organization's owners.");
  for (const Message& theirs : TRY(listed).all)
    TRY(pass.attempt("the variable set " + text_of(theirs, "name"), [&] { return bring_set(pass, theirs, present); }));
  pass.leave_those_only_here("variable set", "varset delete", present, listed->all);
  return {};
}

}  // namespace tfkeep::cli::importing
