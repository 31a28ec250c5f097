#include <format>

#include "base/text.h"
#include "cli/command.h"
#include "state/format/trouble.h"

namespace tfkeep::cli {
namespace {

std::string_view hint_for_any(Code code) {
  switch (code) {
    case Code::kUnavailable: return "Check that the service is running and can be reached, and try again.";
    case Code::kOutcomeUnknown: return "The change may or may not have been made. Look before you try again.";
    case Code::kNoSpace: return "Free some space, and try again.";
    default: return {};
  }
}

}  // namespace

std::string hint_for(const Error& error) {
  const state::Trouble* const trouble = state::Trouble::of(error);
  if (!error.hint.empty()) return error.hint;
  if (trouble == nullptr) return std::string(hint_for_any(error.code));
  const std::string subject = shell_quote(trouble->subject);
  switch (trouble->kind) {
    using enum state::Trouble::Kind;
    case kLocked: return "Wait for that run. If it has died: tfkeep force-unlock " + subject;
    case kHasMoved: return "Update `store` in tfkeep.toml.";
    case kWasEjected:
      return "Update your checkout, and use the state there. To bring it back, run `tfkeep migrate` there.";
    case kMissing:
      return std::format(
          "Update your checkout, in case the state has been ejected and removed.\n"
          "Check `store` in tfkeep.toml, or restore the store from a backup.\n"
          "If `store` has just changed, bring the state along: tfkeep migrate --from OLD-STORE (or `default`)\n"
          "To start from nothing on purpose: tfkeep {}",
          wrapper::kTrustNew);
    case kBadName: return "Set `name` in tfkeep.toml to printable text of at most 240 bytes once percent-encoded.";
    case kDamaged:
      return "Restore the store from a backup, or go back to a whole version: tfkeep history, tfkeep rollback N";
    case kLacksPart:
      return "If that store keeps its blobs elsewhere, check `blobs` (or --from-blobs). Otherwise: tfkeep doctor --all";
    case kRolledBack: return "If the store was restored on purpose, accept it: tfkeep trust";
    case kNoSuchVersion: return "List the versions: tfkeep history";
    case kNoSuchOrphan: return "To list its orphans: tfkeep doctor";
    case kOtherLineage:
      return "If these are different stacks or environments, give this one another name: TFKEEP_NAME=NAME tfkeep "
             "migrate\n"
             "Only to replace the stored state, for everyone who uses it: tfkeep migrate --force";
    case kMayBury:
      return "If that copy is out of date, remove it.\n"
             "To store it on top anyway, keeping both in the history: tfkeep migrate --force";
    case kMoveInDoubt:
      return "It may not be this one, so keep the old copy. To use that again: tfkeep force-unlock " + subject;
    case kFormerKey:
      return "If tfkeep.toml is from an old branch, update it.\nTo let that key in again on purpose: tfkeep keys add " +
             subject;
    case kKeysChanged: return "See `tfkeep keys list`, and decide again.";
    case kRotationUnfinished: return "Run: tfkeep keys rotate";
  }
  return {};
}

}  // namespace tfkeep::cli
