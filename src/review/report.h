#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The result of a review. Everything in it has been masked, so no format can show a secret.
// Its strings are still other people's text, and each format must escape them.
namespace tfkeep::review {

inline constexpr std::string_view kSensitiveText = "(sensitive)";
inline constexpr std::string_view kUnknownText = "(known after apply)";

// In rising order of consequence.
enum class Verdict : std::uint8_t { kNone, kPatch, kMinor, kMajor };
enum class Action : std::uint8_t { kNothing, kRead, kForget, kCreate, kUpdate, kReplace, kDelete };
enum class ChangeKind : std::uint8_t { kAdd, kRemove, kChange, kMove };

std::string_view to_string(Verdict verdict);
std::string_view to_string(Action action);
std::string_view to_string(ChangeKind kind);
std::optional<Verdict> parse_verdict(std::string_view text);
std::optional<Action> parse_action(std::string_view text);

struct Shown {
  std::string json;
  std::string text;  // Like HCL, on one line.
};

// Pieces such as ".spec", `["a.b"]` and "[name=web]".
using PathPieces = std::vector<std::string>;
// The path from piece `first` on.
std::string to_string(const PathPieces& path, std::size_t first = 0);

struct Move {
  std::string element;
  std::size_t from = 0;
  std::size_t to = 0;
};

struct Change {
  ChangeKind kind = ChangeKind::kChange;
  PathPieces path;
  std::optional<Shown> before;
  std::optional<Shown> after;
  std::optional<std::size_t> index;  // Of an added or removed element.
  std::vector<Move> moves;
  std::vector<std::string> lines;  // Multi-line text as a diff: each starts with ' ', '-', '+' or, for a gap, '@'.
  bool forces_replacement = false;
  bool is_only_formatting = false;
  bool is_null_against_blank = false;

  bool becomes_unknown() const { return after && after->text == kUnknownText; }
};

// A resource instance or an output.
struct Entry {
  std::string unit;  // Empty in the review of one plan.
  std::string address;
  std::string family;  // The address with [*] for each instance key.
  Action action = Action::kNothing;
  bool creates_first = false;
  bool also_forgets = false;
  std::string action_reason;  // The engine's code.
  std::string previous_address;
  std::string deposed;
  std::optional<std::string> import_id;
  std::vector<std::string> forced_by;
  std::vector<std::string> needlessly_forced_by;  // The engine's causes that hold no real change.
  Verdict verdict = Verdict::kNone;
  std::string reason;
  std::vector<Change> changes;
};

// A leak, a risk, a violation, a failed check or a deferred change.
struct Finding {
  std::string rule;
  std::string address;
  std::string family;
  std::string path;
  std::string reason;
  std::string fix;
  std::string unit;
};

// As the engine counts.
struct Summary {
  std::size_t add = 0;
  std::size_t change = 0;
  std::size_t destroy = 0;
  std::size_t import = 0;
  std::size_t forget = 0;
};

// One of several plans in a report: a stack, a Terragrunt unit or an Atlantis project.
struct Unit {
  std::string name;
  std::string file;  // That it was read from; empty for standard input.
  Verdict verdict = Verdict::kNone;
  Summary summary;
  bool errored = false;
  bool incomplete = false;
  std::string problem;  // Why it could not be reviewed, if it could not.
};

struct Report {
  std::string title;
  std::vector<Unit> units;  // Empty in the review of one plan. Otherwise the rest is about them all.
  Verdict verdict = Verdict::kNone;
  std::vector<std::string> reasons;
  Summary summary;
  std::vector<Entry> resources;
  std::vector<Entry> outputs;
  std::vector<Entry> drift;
  std::vector<Finding> leaks;
  std::vector<Finding> risks;
  std::vector<Finding> violations;  // Of the Pod Security Standards.
  std::vector<Finding> checks;      // Those that fail.
  std::vector<Finding> deferred;
  std::vector<std::string> notes;
  std::size_t set_aside = 0;
  bool exact = false;
  bool partial = false;     // It was made from plan text.
  bool errored = false;     // The engine did not finish the plan.
  bool incomplete = false;  // It was made with -target, or defers changes.
};

// The sentence that counts what was set aside.
std::string about_set_aside(std::size_t count);

}  // namespace tfkeep::review
