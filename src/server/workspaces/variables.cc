#include "server/workspaces/variables.h"

#include <algorithm>

#include "base/input.h"
#include "base/text.h"
#include "crypto/digest.h"
#include "hcl/expression.h"
#include "net/address.h"

namespace tfkeep::server {
namespace {

constexpr std::size_t kMaxSize = std::size_t{192} << 10;
constexpr std::size_t kMaxCached = 100;

std::unexpected<Error> fail_unknown() {
  return fail(Code::kNotFound, "there is no such variable", "List the variables, and check the name and the category.");
}

Result<Variable> edited(const Variable& old, const Message& attributes) {
  Message fields = old;
  for (const char* name : {"key", "value", "description", "category", "hcl", "sensitive"}) {
    if (!attributes.value(name, Message()).is_null()) fields[name] = attributes.at(name);
  }
  Variable variable = fields;
  if (!attributes.value("value", Message()).is_null() && std::exchange(variable.is_missing, false) &&
      variable.value.empty())
    return fail_input("value", "the value that the import could not read is still empty",
                      "Give it, or remove the variable.");
  if (attributes.value("value-missing", Message()) == true && !old.is_missing) {
    if (!variable.sensitive || !variable.value.empty())
      return fail(Code::kInvalid, "value-missing is only for a sensitive variable that has no value");
    variable.is_missing = true;
  }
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
    if (variable.hcl && !variable.is_missing) TRY(of_input("value", hcl::check_value(variable.value)));
  }
  variable.revision = crypto::random_hex(8);
  return variable;
}

// A slip in supplying an imported secret must not store it in the clear, under a name that no run uses.
Result<> check_is_no_near_miss(const Variable& added, const std::vector<Variable>& all) {
  for (const Variable& one : all) {
    if (!one.is_missing || added.is_missing || to_lower(one.key) != to_lower(added.key)) continue;
    return fail_input(
        "key",
        std::format("the {} variable {} still lacks its value, so this looks like a slip", one.category, one.key),
        std::format("Set that one first, {} --env.", one.category == "env" ? "with" : "without"));
  }
  return {};
}

std::string_view noun_for(const VariableOwner& owner) { return owner.set ? "variable set" : "workspace"; }

}  // namespace

std::string GivenVariable::source() const {
  if (!set) return "the workspace";
  return std::format("the {}variable set {}", set->has_priority ? "priority " : "", set->name);
}

Result<std::vector<Variable>> Variables::list(const VariableOwner& owner) {
  return lists_.get_as<Variable>(key_of(owner));
}

Result<Variable> Variables::get(const VariableOwner& owner, const std::string& id) {
  const std::vector<Variable> all = TRY(list(owner));
  const auto found = std::ranges::find(all, id, &Variable::id);
  if (found == all.end()) return fail_unknown();
  return *found;
}

Result<std::vector<GivenVariable>> Variables::given_to(const Workspace& workspace) {
  std::vector<VariableOwner> owners;
  for (VariableSet& one : TRY(sets_of(workspace))) owners.emplace_back(Caller(), std::move(one));
  owners.emplace(std::ranges::find_if(owners, [](const VariableOwner& one) { return !one.set->has_priority; }),
                 workspace);
  std::vector<GivenVariable> given;
  std::set<std::pair<std::string, std::string>> taken;
  for (const VariableOwner& owner : owners) {
    for (Variable& variable : TRY(list(owner))) {
      const bool is_first = taken.emplace(variable.category, variable.key).second;
      given.push_back({std::move(variable), owner.set, !is_first});
    }
  }
  return given;
}

Result<Message> Variables::documents_of(const Workspace& workspace) {
  std::vector<std::string> keys = {key_of(workspace), stamp_of(workspace)};
  for (VariableSet& one : TRY(sets_of(workspace))) keys.push_back(key_of({{}, std::move(one)}));
  Message documents = Message::object();
  for (const std::string& key : keys) {
    if (Message document = TRY(documents_.get(key)); !document.is_null()) documents[key] = std::move(document);
  }
  return documents;
}

Result<std::shared_ptr<const Variables::Secrets>> Variables::secrets_of(const Workspace& workspace) {
  Message documents = TRY(documents_of(workspace));
  std::unique_lock lock(mutex_);
  std::shared_ptr<const Secrets> earlier = cached_.contains(workspace.key) ? cached_.at(workspace.key) : nullptr;
  lock.unlock();
  if (earlier && earlier->documents == documents) return earlier;

  const auto secrets = std::make_shared<Secrets>();
  secrets->documents = std::move(documents);
  secrets->former = TRY(former_.list(workspace.state_name(), earlier ? earlier->former : FormerSecrets::Values()));
  for (const auto& [name, value] : secrets->former) value.add_to(secrets->masker);
  for (const auto& [key, document] : secrets->documents.items()) {
    if (key == stamp_of(workspace)) continue;
    for (const Message& one : TRY(lists_.open(key, document))) one.get<Variable>().for_job().add_to(secrets->masker);
  }
  lock.lock();
  if (cached_.size() >= kMaxCached) cached_.clear();
  return cached_[workspace.key] = secrets;
}

Result<std::string> Variables::revision(const Workspace& workspace) {
  const Message documents = TRY(documents_of(workspace));
  return documents.empty() ? "" : crypto::sha256_hex(json::to_text(documents)).substr(0, 16);
}

Result<SharedMasker> Variables::masker(const Workspace& workspace) {
  const std::shared_ptr<const Secrets> secrets = TRY(secrets_of(workspace));
  return SharedMasker(secrets, &secrets->masker);
}

Result<SharedMasker> Variables::masker(const VariableOwner& owner) {
  if (!owner.set) return masker(owner.workspace);
  auto own = std::make_shared<secrets::Masker>();
  for (const Variable& one : TRY(list(owner))) one.for_job().add_to(*own);
  return own;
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

// A set that comes and goes would leave the documents as a cache last saw them, were it not for the stamp.
Result<> Variables::remember(const Variable& variable, const Workspace& workspace) {
  TRY(former_.add(workspace.state_name(), variable.for_job()));
  return documents_.set(stamp_of(workspace), crypto::random_hex(8));
}

// A value is kept as a former one before it goes, so there is no moment in which it shows.
Result<> Variables::change(const VariableOwner& owner, const std::function<Result<>(std::vector<Variable>&)>& edit) {
  return lists_.update_as<Variable>(key_of(owner), [&](std::vector<Variable>& all) -> Result<> {
    const std::vector<Variable> before = all;
    TRY(edit(all));
    if (json::to_text(all).size() > kMaxSize)
      return fail(Code::kInvalid, std::format("a {}'s variables are at most 192 KiB in all", noun_for(owner)),
                  "Put large values in files of the configuration.");
    for (const Variable& old : before) {
      const auto now = std::ranges::find(all, old.id, &Variable::id);
      if (old.is_missing || (now != all.end() && now->value == old.value && now->hcl == old.hcl)) continue;
      // Someone who makes a variable sensitive and sets it anew does so because the old value was a secret too.
      if (!old.sensitive && (now == all.end() || !now->sensitive)) continue;
      for (const Workspace& one : TRY(workspaces_of(owner))) TRY(remember(old, one));
    }
    return {};
  });
}

void Variables::audit(const VariableOwner& owner, std::string action, const Variable& variable) {
  Message detail = {{"key", variable.key}, {"category", variable.category}, {"sensitive", variable.sensitive}};
  if (owner.set) detail["set"] = owner.set->name;
  audit_.record(owner.caller, {std::move(action), owner.set ? owner.set->organization : owner.workspace.organization,
                               owner.workspace.name, std::move(detail)});
}

Result<Variable> Variables::set(const VariableOwner& owner, const std::string& id, const Message& attributes,
                                const std::optional<std::string>& seen) {
  if (attributes.value("value-missing", Message()) == true && !owner.set)
    TRY(organizations_.leave_first_format(owner.workspace.organization));
  Variable variable;
  TRY(change(owner, [&](std::vector<Variable>& all) -> Result<> {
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
    if (std::ranges::count_if(all, is_namesake) == 1)
      return id.empty() ? check_is_no_near_miss(variable, all) : Result<>{};
    return fail_input("key", std::format("the {} has a variable {} already", noun_for(owner), variable.key),
                      "Change that one instead.");
  }));
  audit(owner, "variable.set", variable);
  if (variable.sensitive) std::ranges::for_each(TRY(workspaces_of(owner)), on_secret_);
  return variable;
}

Result<> Variables::remove(const VariableOwner& owner, const std::string& id) {
  Variable removed;
  TRY(change(owner, [&](std::vector<Variable>& all) -> Result<> {
    const auto place = std::ranges::find(all, id, &Variable::id);
    if (place == all.end()) return fail_unknown();
    removed = *place;
    all.erase(place);
    return {};
  }));
  audit(owner, "variable.remove", removed);
  return {};
}

// Variables that cannot be opened must not keep their owner from being deleted.
Result<> Variables::remember_secrets(const VariableOwner& owner, const std::vector<Workspace>& workspaces) {
  const Result<std::vector<Variable>> all = list(owner);
  if (failed_with(all, Code::kCorrupt)) return {};
  for (const Variable& one : TRY(all)) {
    if (!one.sensitive || one.is_missing) continue;
    for (const Workspace& workspace : workspaces) TRY(remember(one, workspace));
  }
  return {};
}

Result<> Variables::remember_secrets_of_sets(const Workspace& workspace) {
  for (VariableSet& one : TRY(sets_of(workspace))) TRY(remember_secrets({{}, std::move(one)}, {workspace}));
  return {};
}

Result<> Variables::remove_all(const Workspace& workspace) {
  TRY(remember_secrets(workspace, {workspace}));
  TRY(remember_secrets_of_sets(workspace));
  TRY(documents_.remove(stamp_of(workspace)));
  return documents_.remove(key_of(workspace));
}

}  // namespace tfkeep::server
