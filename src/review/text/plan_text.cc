#include "review/text/plan_text.h"

#include <algorithm>
#include <array>
#include <format>
#include <map>
#include <optional>
#include <utility>

#include "base/text.h"
#include "review/text/diff_reader.h"
#include "review/text/flat_resource.h"
#include "review/text/heading.h"
#include "review/text/log/log.h"
#include "review/text/plan_writer.h"
#include "review/text/tally.h"
#include "review/text/tokens.h"

namespace tfkeep::review {
namespace text {
namespace {

// Whether the engine, under either name, says `words`.
bool engine_says(std::string_view line, std::string_view words) {
  return (take(line, "Terraform ") || take(line, "OpenTofu ")) && line.starts_with(words);
}

bool says_no_changes(std::string_view line) {
  return take(line, "No changes.") && (line.empty() || line.starts_with(" Your infrastructure") ||
                                       line.starts_with(" Infrastructure is") || line.starts_with(" No objects"));
}

// Whether an output is next, perhaps after the two lines of a warning about its sensitivity.
bool output_follows(Lines lines) {
  for (int comments = 0; comments <= 2 && skip_blank(lines); ++comments) {
    const std::string_view line = trim(take_line(lines).text);
    if (!line.starts_with('#')) return signed_assignment(line).has_value();
  }
  return false;
}

// A provider's error may quote a secret, so only the engine's own fixed phrases are repeated.
std::string summary_of_error(std::string_view sentence) {
  constexpr auto kEngineErrors = std::to_array<std::string_view>(
      {"No value for required variable", "Invalid value for variable", "Unsupported attribute", "Unsupported argument",
       "Missing required argument", "Error acquiring the state lock", "Inconsistent dependency lock file",
       "Module not installed"});
  return std::ranges::contains(kEngineErrors, sentence) ? std::format(" ({})", sentence) : "";
}

// Finds the parts of plans among whatever else a log holds.
class PlanReader {
 public:
  explicit PlanReader(std::size_t text_size) : writer_(text_size) {}

  Result<> read(Lines lines) {
    while (skip_blank(lines)) TRY(read_part(lines));
    tally_.close();
    in_drift_ = false;
    return {};
  }

  Result<TextPlan> finish() && {
    const auto unconfirmed = TRY(tally_.finish());
    if (!found_plan_ && first_error_) {
      return fail(
          Code::kInvalid,
          std::format("there is no plan in this text, and line {} reports an error{}", *first_error_, error_summary_),
          "Mend that error, and plan again.");
    }
    if (!found_plan_) {
      return fail(Code::kInvalid, "there is no plan in this text",
                  "Give the output of `plan`, or of `show -json PLANFILE`.");
    }
    return TextPlan{std::move(writer_).finish(remarks_), notes(unconfirmed), remarks_.errored};
  }

  // A "Plan:" line alone may be a bot's repetition of a unit's.
  bool has_own_plan() const { return found_plan_ && (tally_.plans() > 0 || has_outputs_); }
  std::optional<std::size_t> first_error() const { return first_error_; }

 private:
  Result<> read_part(Lines& lines) {
    if (auto resource = TRY(take_heading(lines))) {
      has_headings_ = true;
      resource->body = TRY(diffs_.read_resource(lines));
      return add(*std::move(resource));
    }
    const auto opening = parse_opening(lines.front().text);
    if (opening && opening->keyword == "action" && tally_.is_open()) {
      TRY(diffs_.read_resource(lines));
      ++invocations_;
      return {};
    }
    const auto assigned = signed_assignment(lines.front().text);
    if ((opening && opening->sign != Sign::kNone) || (assigned && starts_like_value(*assigned))) {
      return fail_at(lines.front().number, "this is part of a change whose beginning is missing");
    }
    // The flat format looks like a list in prose, so it is not expected beside the newer one.
    if (tally_.is_open() && !has_headings_) {
      if (auto resource = TRY(take_flat_resource(lines))) return add(*std::move(resource));
    }
    const Line& line = take_line(lines);
    if (trim(line.text) == "Changes to Outputs:") return read_outputs(lines, line.number);
    return read_sentence(trim(line.text), line.number);
  }

  Result<> read_sentence(std::string_view sentence, std::size_t line) {
    const bool partial = engine_says(sentence, "planned the following actions, but then encountered a problem");
    if (const auto summary = parse_summary(sentence)) {
      TRY(tally_.confirm(*summary, line));
    } else if (partial || engine_says(sentence, "will perform the following actions")) {
      tally_.open(line);
      remarks_.errored = remarks_.errored || partial;
    } else if (sentence.starts_with("Planning failed.")) {
      remarks_.errored = true;
    } else if (!says_no_changes(sentence)) {
      take(sentence, "\u2502 ");  // The rule beside a diagnostic.
      read_warning(trim(sentence));
      if (!first_error_ && take(sentence, "Error: ")) {
        first_error_ = line;
        error_summary_ = summary_of_error(trim(sentence));
      }
      if (sentence.contains("Objects have changed outside of")) in_drift_ = true;
      return {};
    }
    found_plan_ = true;
    in_drift_ = false;
    return {};
  }

  // A check's message is not taken, because nothing tells it from the values that are printed around it.
  void read_warning(std::string_view sentence) {
    if (sentence == "Warning: Resource targeting is in effect") remarks_.is_targeted = true;
    if (sentence == "Warning: Check block assertion failed") {
      remarks_.failed_checks.emplace_back("check");
      in_failed_check_ = true;
    } else if (in_failed_check_ && !sentence.empty() && sentence != "\u2502") {
      constexpr std::string_view kBeforeName = ", in check \"";
      if (const std::size_t at = sentence.find(kBeforeName); at != std::string_view::npos) {
        sentence.remove_prefix(at + kBeforeName.size());
        remarks_.failed_checks.back() += std::format(".{}", take_until(sentence, "\""));
      }
      in_failed_check_ = false;
    }
  }

  Result<> read_outputs(Lines& lines, std::size_t heading_line) {
    if (!output_follows(lines)) return fail_at(heading_line, "the outputs that are announced here are cut off");
    while (output_follows(lines)) writer_.add_output(TRY(diffs_.read_output(lines)));
    has_outputs_ = true;
    found_plan_ = true;
    return {};
  }

  Result<> add(Resource resource) {
    found_plan_ = true;
    if (resource.section == Resource::Section::kDeferred) {
      remarks_.deferred.push_back(std::move(resource.address));
      return {};
    }
    // A move has the same heading in both sections.
    if (in_drift_ && resource.action == Action::kNoOp) resource.section = Resource::Section::kDrift;
    if (resource.section == Resource::Section::kPlanned) tally_.count(resource);
    return writer_.add_resource(std::move(resource));
  }

  std::vector<std::string> notes(std::optional<std::size_t> unconfirmed) const {
    std::vector<std::string> out;
    if (unconfirmed) {
      out.push_back(std::format("No \"Plan:\" line confirms that the plan from line {} is whole.", *unconfirmed));
    }
    if (first_error_ && !remarks_.errored) {
      out.push_back(std::format("Line {} reports an error, so a plan may be missing.", *first_error_));
    }
    if (tally_.plans() > 1) {
      out.push_back(std::format("The text holds {} plans, which are shown together.", tally_.plans()));
    }
    if (const auto line = diffs_.doubtful_heredoc()) {
      out.push_back(std::format(
          "The multi-line string on line {} has lost its indentation, so a leading dash is read as a removal.", *line));
    }
    if (invocations_ > 0) {
      out.push_back(std::format("The plan invokes {}, not shown here.", counted(invocations_, "action")));
    }
    return out;
  }

  DiffReader diffs_;
  Tally tally_;
  PlanWriter writer_;
  bool found_plan_ = false;
  bool has_headings_ = false;
  bool has_outputs_ = false;
  bool in_failed_check_ = false;
  Remarks remarks_;
  bool in_drift_ = false;
  std::optional<std::size_t> first_error_;
  std::string error_summary_;
  std::size_t invocations_ = 0;
};

// The sources of one unit.
struct Speaker {
  std::string unit;
  bool is_engine = false;
  bool was_skipped = false;
  std::size_t size = 0;
  std::vector<Lines> streams;
};

std::vector<Speaker> speakers_of(const std::vector<Source>& sources) {
  std::vector<Speaker> speakers;
  std::map<std::string_view, std::size_t> index_of;
  for (const Source& source : sources) {
    const auto [place, is_new] = index_of.try_emplace(source.unit, speakers.size());
    if (is_new) speakers.push_back({source.unit});
    Speaker& speaker = speakers[place->second];
    speaker.is_engine = speaker.is_engine || source.is_engine;
    speaker.was_skipped = speaker.was_skipped || source.was_skipped;
    speaker.streams.emplace_back(source.lines);
    for (const Line& line : source.lines) speaker.size += line.text.size() + 1;
  }
  return speakers;
}

// Nothing if the speaker has no plan, and need not have one.
std::optional<Result<TextPlan>> plan_of(const Speaker& speaker) {
  if (speaker.was_skipped) return std::unexpected(skipped_unit());
  PlanReader reader(speaker.size);
  for (const Lines lines : speaker.streams) {
    if (const Result<> read = reader.read(lines); !read) return std::unexpected(read.error());
  }
  const bool is_expected = !speaker.unit.empty() && (speaker.is_engine || reader.first_error());
  const bool has_own_plan = reader.has_own_plan();
  Result<TextPlan> plan = std::move(reader).finish();
  const bool counts = is_expected || has_own_plan || (plan && !speaker.unit.empty());
  return counts ? std::optional(std::move(plan)) : std::nullopt;
}

}  // namespace
}  // namespace text

Result<std::vector<TextUnit>> read_units(std::string_view text) {
  const std::vector<text::Source> sources = text::untangle_log(text);
  std::vector<TextUnit> units;
  if (const std::vector<text::Speaker> speakers = text::speakers_of(sources); speakers.size() > 1) {
    for (const text::Speaker& speaker : speakers) {
      if (std::optional<Result<TextPlan>> plan = text::plan_of(speaker))
        units.push_back({speaker.unit.empty() ? "(no unit)" : speaker.unit, *std::move(plan)});
    }
  }
  std::ranges::sort(units, {}, &TextUnit::name);  // They finish in another order each time.
  if (units.size() > 1) return units;
  text::PlanReader reader(text.size());
  for (const text::Source& source : sources) TRY(reader.read(source.lines));
  units.clear();
  units.emplace_back("", TRY(std::move(reader).finish()));
  return units;
}

}  // namespace tfkeep::review
