#include "server/workspaces/variables.h"

#include <algorithm>

#include "base/input.h"
#include "crypto/digest.h"
#include "hcl/expression.h"
#include "net/address.h"

namespace tfkeep::server {
namespace {

constexpr std::size_t kMaxSize = std::size_t{192} << 10;
constexpr std::size_t kMaxCached = 100;

std::unexpected<Error> fail_unknown() {
  return fail(Code::kNotFound, "the workspace has no such variable",
              "List its variables, and check the name and the category.");
}

Result<Variable> edited(const Variable& old, const Message& attributes) {
  Message fields = old;
  for (const char* name : {"key", "value", "description", "category", "hcl", "sensitive"}) {
    if (!attributes.value(name, Message()).is_null()) fields[name] = attributes.at(name);
  }
  Variable variable = fields;
  if (old.sensitive && (!variable.sensitive || variable.key != old.key || variable.category != old.category)) {
    return fail(Code::kInvalid, "a sensitive variable keeps its name, and stays sensitive",
                "Remove it and add another.");
  }
  if (variable.category != "terraform" && variable.category != "env") {
    return fail(Code::kInvalid, "a variable's category is terraform or env");
  }
  if (variable.key.size() > 128 || !net::is_made_of(variable.key, variable.category == "env" ? "_" : "_-")) {
    return fail_input("key", "a variable's name is up to 128 letters, digits and underscores");
  }
  if (variable.value.contains('\0')) return fail_input("value", "a variable's value cannot hold a zero byte");
  if (variable.category == "terraform") {
    if (variable.key.find_first_of("0123456789-") == 0)
      return fail_input("key", "an input variable's name starts with a letter or an underscore");
    if (variable.hcl) TRY(of_input("value", hcl::check_value(variable.value)));
  }
  variable.revision = crypto::random_hex(8);
  return variable;
}

Message summary_of(const Variable& variable) {
  return {{"key", variable.key}, {"category", variable.category}, {"sensitive", variable.sensitive}};
}

}  // namespace

Result<std::vector<Variable>> Variables::list(const Workspace& workspace) {
  return lists_.get_as<Variable>(key_of(workspace));
}

Result<Variable> Variables::get(const Workspace& workspace, const std::string& id) {
  const std::vector<Variable> all = TRY(list(workspace));
  const auto found = std::ranges::find(all, id, &Variable::id);
  if (found == all.end()) return fail_unknown();
  return *found;
}

Result<std::shared_ptr<const Variables::Secrets>> Variables::secrets_of(const Workspace& workspace) {
  Message document = TRY(documents_.get(key_of(workspace)));
  std::unique_lock lock(mutex_);
  std::shared_ptr<const Secrets> earlier = cached_.contains(workspace.key) ? cached_.at(workspace.key) : nullptr;
  lock.unlock();
  if (earlier && earlier->document == document) return earlier;

  const auto secrets = std::make_shared<Secrets>(std::move(document));
  secrets->former = TRY(former_.list(workspace.state_name(), earlier ? earlier->former : FormerSecrets::Values()));
  for (const auto& [name, value] : secrets->former) value.add_to(secrets->masker);
  for (const Message& one : TRY(lists_.open(key_of(workspace), secrets->document)))
    one.get<Variable>().for_job().add_to(secrets->masker);
  lock.lock();
  if (cached_.size() >= kMaxCached) cached_.clear();
  return cached_[workspace.key] = secrets;
}

Result<std::string> Variables::revision(const Workspace& workspace) {
  const Message document = TRY(documents_.get(key_of(workspace)));
  return document.is_null() ? "" : crypto::sha256_hex(json::to_text(document)).substr(0, 16);
}

Result<SharedMasker> Variables::masker(const Workspace& workspace) {
  const std::shared_ptr<const Secrets> secrets = TRY(secrets_of(workspace));
  return SharedMasker(secrets, &secrets->masker);
}

Result<std::vector<api::Variable>> Variables::former_values_in(const Workspace& workspace,
                                                               const std::function<Result<std::string>()>& read) {
  const std::shared_ptr<const Secrets> secrets = TRY(secrets_of(workspace));
  if (secrets->former.empty()) return {};
  std::vector<api::Variable> values;
  for (const std::string& text : secrets->masker.secrets_in_json(TRY(read())))
    values.push_back({.value = text, .sensitive = true});
  return values;
}

// A value is kept as a former one before it goes, so there is no moment in which it shows.
Result<> Variables::change(const Workspace& workspace, const std::function<Result<>(std::vector<Variable>&)>& edit) {
  return lists_.update_as<Variable>(key_of(workspace), [&](std::vector<Variable>& all) -> Result<> {
    const std::vector<Variable> before = all;
    TRY(edit(all));
    if (json::to_text(all).size() > kMaxSize)
      return fail(Code::kInvalid, "a workspace's variables are at most 192 KiB in all",
                  "Put large values in files of the configuration.");
    for (const Variable& old : before) {
      const auto now = std::ranges::find(all, old.id, &Variable::id);
      if (now != all.end() && now->value == old.value && now->hcl == old.hcl) continue;
      // Someone who makes a variable sensitive and sets it anew does so because the old value was a secret too.
      if (old.sensitive || (now != all.end() && now->sensitive))
        TRY(former_.add(workspace.state_name(), old.for_job()));
    }
    return {};
  });
}

Result<Variable> Variables::set(const WorkspaceAccess& access, const std::string& id, const Message& attributes,
                                const std::optional<std::string>& seen) {
  Variable variable;
  TRY(change(access.workspace, [&](std::vector<Variable>& all) -> Result<> {
    if (id.empty()) all.push_back({.id = "var-" + crypto::random_hex(8)});
    const auto place = id.empty() ? all.end() - 1 : std::ranges::find(all, id, &Variable::id);
    if (place == all.end()) return fail_unknown();
    if (seen && *seen != place->revision) {
      return fail(Code::kConflict, "someone has changed this variable since you opened it, so nothing was saved",
                  "To replace their change, save again.");
    }
    *place = variable = TRY(edited(*place, attributes));
    const auto is_namesake = [&](const Variable& one) {
      return one.key == variable.key && one.category == variable.category;
    };
    if (std::ranges::count_if(all, is_namesake) == 1) return {};
    return fail_input("key", std::format("the workspace has a variable {} already", variable.key),
                      "Change that one instead.");
  }));
  if (variable.sensitive) on_secret_(access.workspace);
  audit_.record(access.caller, access.event("variable.set", summary_of(variable)));
  return variable;
}

Result<> Variables::remove(const WorkspaceAccess& access, const std::string& id) {
  Message summary;
  TRY(change(access.workspace, [&](std::vector<Variable>& all) -> Result<> {
    const auto place = std::ranges::find(all, id, &Variable::id);
    if (place == all.end()) return fail_unknown();
    summary = summary_of(*place);
    all.erase(place);
    return {};
  }));
  audit_.record(access.caller, access.event("variable.remove", summary));
  return {};
}

Result<> Variables::remove_all(const Workspace& workspace) {
  // Variables that cannot be opened must not keep a workspace from being deleted.
  const Result<std::vector<Variable>> all = list(workspace);
  if (!failed_with(all, Code::kCorrupt)) {
    for (const Variable& one : TRY(all)) {
      if (one.sensitive) TRY(former_.add(workspace.state_name(), one.for_job()));
    }
  }
  return documents_.remove(key_of(workspace));
}

}  // namespace tfkeep::server
