// Reads back what json.cc wrote, so that a review that was stored can be laid out like a fresh one.
#include <array>

#include "base/text.h"
#include "json/field.h"
#include "review/address.h"
#include "review/format/format.h"

namespace tfkeep::review {
namespace {

using json::Field;

template <typename Read>
auto read_each(Field list, Read read) {
  std::vector<decltype(read(list))> all;
  for (const Field element : list) all.push_back(read(element));
  return all;
}

std::string read_text(Field field) { return field.string(); }
std::size_t read_number(Field field) { return field.value().and_then(&json::Value::to_unsigned).value_or(0); }

std::string on_one_line(json::Value value) {
  std::string text;
  for (const std::string_view line : lines(value.raw())) text += line;
  return text;
}

Shown read_shown(json::Value value) {
  const bool is_placeholder = value.text() == kSensitiveText || value.text() == kUnknownText;
  return {.json = std::string(value.raw()), .text = is_placeholder ? std::string(value.text()) : on_one_line(value)};
}

Move read_move(Field move) { return {move["element"].string(), read_number(move["from"]), read_number(move["to"])}; }

bool is_blank(const std::optional<Shown>& side) {
  constexpr auto kBlanks = std::to_array<std::string_view>({"null", "\"\"", "[]", "{}", "0", "false"});
  return side && std::ranges::contains(kBlanks, side->json);
}

Change read_change(Field written) {
  const auto side = [&](std::string_view name) {
    return written.value().and_then([&](json::Value all) { return all.find(name); }).transform(read_shown);
  };
  Change change{.before = side("before"),
                .after = side("after"),
                .moves = read_each(written["moves"], read_move),
                .lines = read_each(written["lines"], read_text),
                .forces_replacement = written["forces_replacement"].is_true(),
                .is_only_formatting = written["only_formatting"].is_true()};
  if (!written["path"].text().empty()) change.path = {written["path"].string()};
  for (const ChangeKind kind : {ChangeKind::kAdd, ChangeKind::kRemove, ChangeKind::kMove}) {
    if (written["kind"].text() == to_string(kind)) change.kind = kind;
  }
  change.is_null_against_blank =
      change.kind != ChangeKind::kChange && is_blank(change.before) && is_blank(change.after);
  // The layout relies on these, and an agent wrote the text.
  const Shown null{"null", "null"};
  if (!change.before && change.kind != ChangeKind::kAdd) change.before = null;
  if (!change.after && change.kind != ChangeKind::kRemove) change.after = null;
  std::erase(change.lines, "");
  return change;
}

Entry read_entry(Field entry) {
  return {.address = entry["address"].string(),
          .family = family_of(entry["address"].text()),
          .action = parse_action(entry["action"].text()).value_or(Action::kNothing),
          .creates_first = entry["create_before_destroy"].is_true(),
          .also_forgets = entry["forgets_old"].is_true(),
          .action_reason = entry["action_reason"].string(),
          .previous_address = entry["previous_address"].string(),
          .deposed = entry["deposed"].string(),
          .import_id = entry["import_id"].value().transform(read_text),
          .forced_by = read_each(entry["forced_by"], read_text),
          .needlessly_forced_by = read_each(entry["needlessly_forced_by"], read_text),
          .verdict = parse_verdict(entry["verdict"].text()).value_or(Verdict::kMajor),
          .reason = entry["reason"].string(),
          .changes = read_each(entry["changes"], read_change)};
}

Finding read_finding(Field finding) {
  return {.rule = finding["rule"].string(),
          .address = finding["address"].string(),
          .family = family_of(finding["address"].text()),
          .path = finding["path"].string(),
          .reason = finding["reason"].string(),
          .fix = finding["fix"].string()};
}

}  // namespace

Result<Report> from_json(std::string_view text) {
  const json::Document document = TRY(json::Document::parse(text));
  const Field report = document.root();
  const Field summary = report["summary"];
  if (read_number(report["format_version"]) != 1) return fail(Code::kInvalid, "this is not a review of format 1");
  return Report{
      .verdict = parse_verdict(report["verdict"].text()).value_or(Verdict::kMajor),
      .reasons = read_each(report["reasons"], read_text),
      .summary = {read_number(summary["add"]), read_number(summary["change"]), read_number(summary["destroy"]),
                  read_number(summary["import"]), read_number(summary["forget"])},
      .resources = read_each(report["resources"], read_entry),
      .outputs = read_each(report["outputs"], read_entry),
      .drift = read_each(report["drift"], read_entry),
      .leaks = read_each(report["leaks"], read_finding),
      .risks = read_each(report["risks"], read_finding),
      .violations = read_each(report["violations"], read_finding),
      .checks = read_each(report["checks"], read_finding),
      .deferred = read_each(report["deferred"], read_finding),
      .notes = read_each(report["notes"], read_text),
      .set_aside = read_number(report["set_aside"]),
      .partial = report["partial"].is_true(),
      .errored = report["errored"].is_true(),
      .incomplete = report["incomplete"].is_true()};
}

}  // namespace tfkeep::review
