#include "server/workspaces/former_secrets.h"

#include <format>
#include <ranges>

#include "crypto/digest.h"
#include "secrets/masker.h"

namespace tfkeep::server {
namespace {

constexpr std::string_view kFormerFolders = "former-secrets-";
constexpr Duration kLongestPlan = std::chrono::days(1);  // One that is running may yet print the value.

std::string folder_of_former(const std::string& state_name) {
  return std::string(kFormerFolders) + crypto::sha256_hex(state_name).substr(0, 32);
}

}  // namespace

struct FormerSecrets::Entry {
  api::Variable variable;
  Time since;
  std::uint64_t found_in =
      0;  // The newest version that held it at the last search. While that is kept, none is needed.

  NLOHMANN_DEFINE_TYPE_INTRUSIVE_WITH_DEFAULT(Entry, variable, since, found_in)
};

class FormerSecrets::Search {
 public:
  explicit Search(const std::stop_token& stop) : stop_(stop) {}

  void add(std::string name, Entry entry) {
    entry.variable.add_to(masker_);
    wanted.emplace_back(std::move(name), std::move(entry));
  }

  // `version` is zero for what is not one.
  Result<> look_in(std::string_view text, std::uint64_t version = 0) {
    for (const std::size_t place : masker_.variables_in(text)) found.try_emplace(place, version);
    return stop_.stop_requested() ? fail(Code::kFailed, "stopped") : Result<>{};
  }

  bool is_done() const { return found.size() == wanted.size(); }

  std::vector<std::pair<std::string, Entry>> wanted;
  std::map<std::size_t, std::uint64_t> found;  // By the place in `wanted`.

 private:
  secrets::Masker masker_;
  const std::stop_token& stop_;
};

Result<> FormerSecrets::add(const std::string& state_name, const api::Variable& variable) {
  const std::string folder = folder_of_former(state_name);
  if (!TRY(artifacts_.find_folder(folder))) TRY(artifacts_.add_folder(folder, {{"state", state_name}}));
  const Entry entry{.variable = {.value = variable.value, .hcl = variable.hcl, .sensitive = true},
                    .since = root_.context().clock->now()};
  return artifacts_.put(folder, crypto::random_hex(16), json::to_text(entry));
}

Result<std::optional<FormerSecrets::Entry>> FormerSecrets::read(const std::string& folder, const std::string& name) {
  const Result<std::optional<std::string>> text = artifacts_.find(folder, name);
  if (failed_with(text, Code::kCorrupt)) {
    log_.check("reading a former value of a variable, which is no longer masked", std::unexpected(text.error()));
    return std::nullopt;
  }
  if (!TRY(text)) return std::nullopt;
  return TRY(json::decode_as<Entry>(**text, "a former value of a variable"));
}

Result<FormerSecrets::Values> FormerSecrets::list(const std::string& state_name, const Values& known) {
  const std::string folder = folder_of_former(state_name);
  Values values;
  for (const std::string& name : TRY(artifacts_.names(folder))) {
    if (known.contains(name)) {
      values[name] = known.at(name);
    } else if (std::optional<Entry> entry = TRY(read(folder, name))) {
      values[name] = std::move(entry->variable);
    }
  }
  return values;
}

Result<> FormerSecrets::search_runs(const Workspace& workspace, Search& search) {
  for (const Artifacts::Folder& run : TRY(artifacts_.folders())) {
    if (search.is_done() || !run.name.starts_with(std::format("run-{}-", workspace.key))) continue;
    std::string log;  // A value may lie across its chunks.
    for (const std::string& name : TRY(artifacts_.names(run.name))) {
      const std::string bytes = TRY(artifacts_.find(run.name, name)).value_or("");
      if (name.starts_with("log-")) log += bytes;
      if (!name.starts_with("log-")) TRY(search.look_in(bytes));
    }
    TRY(search.look_in(log));
  }
  return {};
}

// The runs come last, because one may have printed a version that is pruned during the search.
Result<> FormerSecrets::sweep_folder(const Artifacts::Folder& folder, const std::stop_token& stop) {
  const std::string state_name = folder.note.at("state");
  TRY(artifacts_.add_folder(folder.name, folder.note));  // Its new time keeps other servers off it.
  state::State state = TRY(state::State::open(root_.context(), state_name));
  const std::uint64_t oldest = TRY(state.head()).oldest;
  Search search(stop);
  for (const std::string& name : TRY(artifacts_.names(folder.name))) {
    std::optional<Entry> entry = TRY(read(folder.name, name));
    if (entry && entry->found_in < oldest && root_.context().clock->now() - entry->since > kLongestPlan)
      search.add(name, *std::move(entry));
  }
  if (search.is_done()) return {};

  for (const std::vector<state::Version> versions = TRY(state.history());
       const auto& version : versions | std::views::reverse) {
    if (!search.is_done()) TRY(search.look_in(TRY(state.read_body(version)).bytes, version.number));
  }
  const std::size_t slash = state_name.find('/');
  const Workspace named{.organization = state_name.substr(0, slash), .name = state_name.substr(slash + 1)};
  for (const SetAsideState& one : TRY(set_aside_.list(named))) TRY(search.look_in(TRY(set_aside_.read(one.id))));
  if (const std::optional<Workspace> workspace = TRY(catalog_.find_by_stored_name(named.organization, named.name)))
    TRY(search_runs(*workspace, search));
  // An apply may have written one of them meanwhile, and then dropped the inputs that had it.
  if (const std::optional<state::Snapshot> current = TRY(state.read_current()))
    TRY(search.look_in(current->bytes, current->version.number));

  for (std::size_t place = 0; auto& [name, entry] : search.wanted) {
    const auto found = search.found.find(place++);
    if (found != search.found.end()) entry.found_in = found->second;
    TRY(found == search.found.end() ? artifacts_.remove(folder.name, name)
                                    : artifacts_.put(folder.name, name, json::to_text(entry)));
  }
  return {};
}

Result<> FormerSecrets::sweep(const std::stop_token& stop) {
  for (const Artifacts::Folder& folder : TRY(artifacts_.folders())) {
    const bool is_due =
        folder.name.starts_with(kFormerFolders) && root_.context().clock->now() - folder.created >= kBetweenSearches;
    if (is_due && !stop.stop_requested()) log_.check("searching for former secrets", sweep_folder(folder, stop));
  }
  return {};
}

}  // namespace tfkeep::server
