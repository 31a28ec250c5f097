#include "wrapper/recovery/recover.h"

#include <algorithm>
#include <format>

#include "base/text.h"
#include "crypto/age.h"
#include "crypto/armor.h"
#include "crypto/digest.h"
#include "engine/folder.h"
#include "os/memory_file.h"
#include "state/format/encrypted_file.h"
#include "tfstate/document.h"
#include "wrapper/project/origin.h"

namespace tfkeep::wrapper {
namespace {

using backend::Journal;

struct Unsaved {
  Path file;
  state::DecryptedFile labelled;
  bool was_encrypted = true;  // If not, its label has only the file's time.
};

// The places in which a failed run leaves its state.
Result<std::vector<Path>> leftovers(const Project& project, const Journal& journal) {
  std::vector<Path> files = TRY(journal.entries());
  for (const Path& file : {project.folder() / kRescueFile, project.working_directory() / engine::kErroredStateFile}) {
    if (is_file(file) && !os::MemoryFile::is_link(file)) files.push_back(file);
  }
  return files;
}

Result<Unsaved> parse_unsaved(const State& state, const Path& file) {
  std::string bytes = TRY(read_file(file));
  if (const std::string_view text = without_byte_order_mark(bytes); tfstate::looks_like_state(text)) {
    std::error_code ignored;
    const auto written = std::chrono::file_clock::to_sys(std::filesystem::last_write_time(file, ignored));
    const state::Label label{
        .kind = state::FileKind::kState, .state_name = state.name(), .created = std::chrono::ceil<Duration>(written)};
    return Unsaved{.file = file, .labelled = {.label = label, .bytes = std::string(text)}, .was_encrypted = false};
  }
  if (!crypto::is_age_file(bytes)) {
    Result<std::string> found = crypto::find_armored(bytes);
    if (failed_with(found, Code::kNotFound)) return fail(Code::kInvalid, "it holds no whole state, encrypted or plain");
    bytes = TRY(std::move(found));
  }
  state::DecryptedFile labelled = TRY(decrypt_file(state.keyring(), state::FileKind::kState, bytes));
  return Unsaved{.file = file, .labelled = std::move(labelled)};
}

Result<Unsaved> read_unsaved(const State& state, const Path& file) {
  Result<Unsaved> unsaved = parse_unsaved(state, file);
  if (unsaved) return unsaved;
  Error error = unsaved.error();
  if (error.hint.empty()) error.hint = "If it is of no use for this state, move it elsewhere.";
  return fail(std::format("cannot recover from {}", file.string()), error);
}

// Whether the run that made `unsaved` had seen `current`.
bool follows(const Unsaved& unsaved, const state::Snapshot& current) {
  const state::Label& label = unsaved.labelled.label;
  const tfstate::Stamp ours = tfstate::read_stamp(unsaved.labelled.bytes);
  const tfstate::Stamp theirs = tfstate::read_stamp(current.bytes);
  if (unsaved.was_encrypted) {
    const bool same_run = !label.lock_id.empty() && label.lock_id == current.version.lock_id;
    return label.base.is(current.version.id()) || (same_run && ours.serial >= theirs.serial);
  }
  // File times come from a coarser clock than ours.
  constexpr Duration kTick(20);
  return ours.lineage == theirs.lineage && ours.serial > theirs.serial &&
         label.created + kTick >= current.version.created;
}

bool was_saved_before(State& state, const Unsaved& unsaved) {
  const std::string digest = keyed_digest(state.keyring(), unsaved.labelled.bytes);
  return std::ranges::any_of(state.history().value_or(std::vector<state::Version>()),
                             [&](const state::Version& version) {
                               return version.digest == digest && version.number > unsaved.labelled.label.base.number;
                             });
}

Result<> save(const Project& project, State& state, const Unsaved& unsaved, Recovery recovery,
              const std::string& lock_id) {
  Console& console = *project.host().console;
  state::Write write{.lock_id = lock_id, .operation = "recover", .who = user_at_host()};
  if (recovery == Recovery::kSaveIfNewer) {
    const std::optional<state::Snapshot> current = TRY(state.read_current());
    if (current &&
        (current->bytes == unsaved.labelled.bytes || (unsaved.was_encrypted && was_saved_before(state, unsaved)))) {
      console.notice(std::format("the state in {} is already saved", unsaved.file.string()));
      return {};
    }
    if (current && !follows(unsaved, *current)) {
      return fail(
          Code::kConflict,
          std::format("version {}, written by {} at {}, may be newer than the state in {}", current->version.number,
                      current->version.who, format_time(current->version.created), unsaved.file.string()),
          "To save it anyway, keeping both in the history: tfkeep recover --force\n"
          "To keep the stored version: tfkeep recover --discard");
    }
    write.base = current ? current->version.id() : state::VersionId();
  }
  const state::Version version = TRY(state.commit(unsaved.labelled.bytes, write));
  console.notice(std::format("saved the state from {} as version {}", unsaved.file.string(), version.number));
  record_author(project, state, version);
  if (const Result<> published = state.publish_view(unsaved.labelled.bytes, version.number); !published) {
    console.warning(std::format("its view is stale: {}", published.error().message));
  }
  return {};
}

Result<> resolve_one(const Project& project, State& state, const Journal& journal, const Unsaved& unsaved,
                     Recovery recovery) {
  const std::optional<state::Lock> lock = TRY(state.head()).lock;
  const std::string kept_lock = lock && lock->id == unsaved.labelled.label.lock_id ? lock->id : "";
  if (recovery == Recovery::kDiscard) {
    const Path copy =
        TRY(journal.set_aside(encrypt_file(state.keyring(), unsaved.labelled.label, unsaved.labelled.bytes)));
    project.host().console->notice(std::format("discarded the state in {}", unsaved.file.string()),
                                   std::format("To undo: tfkeep recover --force {}", shell_quote(copy.string())));
  } else {
    TRY(save(project, state, unsaved, recovery, kept_lock));
  }
  return kept_lock.empty() ? Result<>{} : state.unlock(kept_lock);
}

}  // namespace

Journal journal_of(const Project& project, const State& state) {
  const auto folder = [&](const Path& home) { return home / "journal" / state.keyring().fingerprint(); };
  return Journal(project.host().environment.state_home().transform(folder), crypto::random_hex(8));
}

Result<> check_nothing_unsaved(const Project& project, const State& state) {
  const std::vector<Path> files = TRY(leftovers(project, journal_of(project, state)));
  if (files.empty()) return {};
  const bool is_engines_own = files.back().filename() == engine::kErroredStateFile;
  return fail(
      Code::kInvalid, std::format("an earlier run left a state that is not saved, in {}", files.back().string()),
      "Run: " + (is_engines_own && project.under_terragrunt() ? project.how_to_run("recover") : "tfkeep recover"));
}

Result<> recover(const Project& project, State& state, Recovery recovery, const std::optional<Path>& file) {
  Journal journal = journal_of(project, state);
  TRY(journal.claim());

  std::vector<Unsaved> found;
  for (const Path& leftover : TRY(leftovers(project, journal))) {
    Result<Unsaved> unsaved = read_unsaved(state, leftover);
    if (unsaved || !file) found.push_back(TRY(std::move(unsaved)));
  }
  std::ranges::stable_sort(found, {}, [](const Unsaved& unsaved) { return unsaved.labelled.label.created; });
  if (found.empty() && !file)
    project.host().console->notice(
        "there is nothing to recover here",
        "If a run printed its state as armoured text, save that, and run: tfkeep recover FILE");

  // One state usually lies in several files, which all go once it is dealt with.
  const auto deal_with = [&](const Unsaved& unsaved) -> Result<> {
    TRY(resolve_one(project, state, journal, unsaved, recovery));
    for (const Unsaved& copy : found) {
      if (copy.labelled.bytes == unsaved.labelled.bytes) TRY(os::MemoryFile::remove(copy.file));
    }
    return {};
  };
  if (file) return deal_with(TRY(read_unsaved(state, *file)));
  for (const Unsaved& unsaved : found) {
    if (path_exists(unsaved.file)) TRY(deal_with(unsaved));
  }
  return {};
}

}  // namespace tfkeep::wrapper
