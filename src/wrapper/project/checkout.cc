#include "wrapper/project/checkout.h"

#include <algorithm>
#include <format>
#include <map>
#include <vector>

#include "crypto/digest.h"
#include "engine/folder.h"
#include "wrapper/project/git.h"

namespace tfkeep::wrapper {
namespace {

bool shares_a_state(const Result<std::optional<BackendFile>>& other, const BackendFile& backend_file) {
  return other && *other && std::ranges::any_of((*other)->fingerprints, [&](const auto& fingerprint) {
           return std::ranges::contains(backend_file.fingerprints, fingerprint);
         });
}

bool has_same_backend_file(const Path& folder, const BackendFile& backend_file) {
  return shares_a_state(read_backend_file(folder / kBackendFileName), backend_file);
}

bool was_written_in(const Path& folder, const Checkout& here) {
  return shares_a_state(backend_file_copy_path(folder, here.environment).and_then(read_backend_file),
                        here.backend_file);
}

bool ends_with_path(const Path& whole, const Path& end) { return ("/" + whole.string()).ends_with("/" + end.string()); }

// Whether the backend file's own folder is beside this one, under its whole path or under the end of it.
bool is_original_nearby(const Checkout& here) {
  const Path written = here.backend_file.folder.path;
  const auto holds_it = [&](const Path& folder) {
    return folder != here.folder && has_same_backend_file(folder, here.backend_file);
  };
  if (written.is_absolute()) return holds_it(here.folder.parent_path() / written.filename());
  for (Path above = here.folder; above != above.parent_path();) {
    above = above.parent_path();
    for (std::string_view rest = written.native(); !rest.empty();) {
      if (holds_it(above / rest)) return true;
      rest = rest.contains('/') ? rest.substr(rest.find('/') + 1) : "";
    }
  }
  return false;
}

bool is_in_place(const Checkout& here) {
  const auto& [base, path] = here.backend_file.folder;
  const std::optional<Path> top = find_upward(here.folder, ".git");
  const bool is_below_settings = here.settings_root && *here.settings_root != here.folder;
  const Path from_settings = is_below_settings ? here.folder.lexically_relative(*here.settings_root) : Path();
  if (base == FolderId::kGit && top) return here.folder.lexically_relative(*top) == path;
  if (base == FolderId::kSettings && is_below_settings) return from_settings == path;
  if (base == FolderId::kRoot ? here.folder == path : path == "." || ends_with_path(here.folder, path)) return true;

  // What the path starts from has not come along, as when a part of a repository is copied into an image.
  if (!here.has_shared_store || (base == FolderId::kRoot && was_written_in(path, here))) return false;
  return (!is_below_settings || ends_with_path(path, from_settings)) && !is_original_nearby(here);
}

// A folder of files that each hold the path of one folder that uses the state.
Result<Path> users_folder(const Checkout& here, const std::string& fingerprint) {
  return TRY(here.environment.state_home()) / "users" / fingerprint;
}

std::vector<Path> known_users(const Checkout& here) {
  std::vector<Path> folders;
  for (const auto& [name, fingerprint] : here.backend_file.fingerprints) {
    for (const Path& file : users_folder(here, fingerprint).and_then(list_directory).value_or(std::vector<Path>())) {
      if (const Result<std::string> path = read_file(file)) folders.emplace_back(*path);
    }
  }
  return folders;
}

std::map<Path, std::string> configuration_of(const Path& folder) {
  std::map<Path, std::string> texts;
  for (const Path& file : engine::configuration_files(folder).value_or(std::vector<Path>())) {
    if (file.filename() != kBackendFileName) texts[file.filename()] = read_file(file).value_or("");
  }
  return texts;
}

// `ours` is what git says of this folder.
bool is_copy_of(const Path& other, const Checkout& here, const std::optional<std::vector<std::string>>& ours) {
  const auto theirs = git::first_commits(other, here.environment);
  if (ours && theirs && !theirs->empty()) return std::ranges::find_first_of(*ours, *theirs) == ours->end();
  const bool has_history = ours ? !ours->empty() : find_upward(here.folder, ".git").has_value();
  if (has_history) return false;
  // An export is for running elsewhere, so it has a shared store. While it is unchanged, it plans what a clone would.
  if (!here.has_shared_store) return true;
  return !ours && !here.environment.in_ci() && configuration_of(other) != configuration_of(here.folder);
}

}  // namespace

Result<Path> backend_file_copy_path(const Path& folder, const Environment& environment) {
  return TRY(environment.data_home()) / "folders" / crypto::sha256_hex(folder.string());
}

bool Checkout::is_origin() const { return was_written_in(folder, *this); }

std::optional<std::string> Checkout::doubt() const {
  if (!is_in_place(*this))
    return std::format("{} was written for the folder {}", kBackendFileName, backend_file.folder.path);
  const std::vector<Path> users = known_users(*this);
  if (std::ranges::contains(users, folder)) return std::nullopt;

  if (!is_origin()) {
    const auto ours = git::first_commits(folder, environment);
    if (ours && !backend_file.repository.empty() && !std::ranges::contains(*ours, backend_file.repository)) {
      return std::format("{} was written in another git repository", kBackendFileName);
    }
    for (const Path& other : users) {
      if (has_same_backend_file(other, backend_file) && is_copy_of(other, *this, ours)) {
        return std::format("{} uses the same state, and this folder is not a clone of it", other.string());
      }
    }
    // A folder with no history may yet turn out to be a copy, once it is changed.
    if (!users.empty() && (!ours || ours->empty())) return std::nullopt;
  }
  accept();
  return std::nullopt;
}

void Checkout::accept() const {
  for (const auto& [name, fingerprint] : backend_file.fingerprints) {
    // A machine that cannot write simply does not remember.
    best_effort(users_folder(*this, fingerprint).and_then([&](const Path& users) {
      return write_file(users / crypto::sha256_hex(folder.string()), folder.native(), {.durable = false});
    }));
  }
}

}  // namespace tfkeep::wrapper
