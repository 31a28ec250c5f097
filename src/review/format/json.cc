#include "json/writer.h"
#include "review/format/format.h"

namespace tfkeep::review {
namespace {

using json::Kind;
using json::Writer;

void write_number(Writer& out, std::string_view key, std::size_t number) { out.key(key).raw(std::to_string(number)); }
void write_boolean(Writer& out, std::string_view key, bool value) { out.key(key).raw(value ? "true" : "false"); }

void write_if_set(Writer& out, std::string_view key, std::string_view text) {
  if (!text.empty()) out.key(key).string(text);
}

void write_strings(Writer& out, std::string_view key, const std::vector<std::string>& texts) {
  out.key(key).open(Kind::kArray);
  for (const std::string& text : texts) out.string(text);
  out.close(Kind::kArray);
}

void write_members(Writer& out, const Move& move);
void write_members(Writer& out, const Change& change);
void write_members(Writer& out, const Entry& entry);
void write_members(Writer& out, const Finding& finding);
void write_members(Writer& out, const Unit& unit);

void write_objects(Writer& out, std::string_view key, const auto& items) {
  out.key(key).open(Kind::kArray);
  for (const auto& item : items) {
    out.open(Kind::kObject);
    write_members(out, item);
    out.close(Kind::kObject);
  }
  out.close(Kind::kArray);
}

void write_members(Writer& out, const Move& move) {
  out.key("element").string(move.element);
  write_number(out, "from", move.from);
  write_number(out, "to", move.to);
}

void write_members(Writer& out, const Change& change) {
  out.key("kind").string(to_string(change.kind));
  out.key("path").string(to_string(change.path));
  if (change.index) write_number(out, "index", *change.index);
  if (change.before) out.key("before").raw(change.before->json);
  if (change.after) out.key("after").raw(change.after->json);
  if (!change.moves.empty()) write_objects(out, "moves", change.moves);
  if (!change.lines.empty()) write_strings(out, "lines", change.lines);
  if (change.forces_replacement) write_boolean(out, "forces_replacement", true);
  if (change.is_only_formatting) write_boolean(out, "only_formatting", true);
}

void write_members(Writer& out, const Entry& entry) {
  write_if_set(out, "unit", entry.unit);
  out.key("address").string(entry.address);
  out.key("action").string(to_string(entry.action));
  write_if_set(out, "action_reason", entry.action_reason);
  write_if_set(out, "previous_address", entry.previous_address);
  write_if_set(out, "deposed", entry.deposed);
  if (entry.import_id) out.key("import_id").string(*entry.import_id);
  if (entry.creates_first) write_boolean(out, "create_before_destroy", true);
  if (entry.also_forgets) write_boolean(out, "forgets_old", true);
  if (!entry.forced_by.empty()) write_strings(out, "forced_by", entry.forced_by);
  if (!entry.needlessly_forced_by.empty()) write_strings(out, "needlessly_forced_by", entry.needlessly_forced_by);
  out.key("verdict").string(to_string(entry.verdict));
  write_if_set(out, "reason", entry.reason);
  write_objects(out, "changes", entry.changes);
}

void write_members(Writer& out, const Finding& finding) {
  write_if_set(out, "unit", finding.unit);
  out.key("rule").string(finding.rule);
  out.key("address").string(finding.address);
  out.key("path").string(finding.path);
  out.key("reason").string(finding.reason);
  write_if_set(out, "fix", finding.fix);
}

void write_summary(Writer& out, const Summary& summary) {
  out.key("summary").open(Kind::kObject);
  write_number(out, "add", summary.add);
  write_number(out, "change", summary.change);
  write_number(out, "destroy", summary.destroy);
  if (summary.import > 0) write_number(out, "import", summary.import);
  if (summary.forget > 0) write_number(out, "forget", summary.forget);
  out.close(Kind::kObject);
}

void write_members(Writer& out, const Unit& unit) {
  out.key("name").string(unit.name);
  write_if_set(out, "file", unit.file);
  out.key("verdict").string(to_string(unit.verdict));
  write_summary(out, unit.summary);
  write_boolean(out, "errored", unit.errored);
  if (unit.incomplete) write_boolean(out, "incomplete", true);
  write_if_set(out, "problem", unit.problem);
}

}  // namespace

std::string to_json(const Report& report) {
  Writer out(Writer::Style::kIndented);
  out.open(Kind::kObject);
  write_number(out, "format_version", 1);
  write_if_set(out, "title", report.title);
  out.key("verdict").string(to_string(report.verdict));
  write_strings(out, "reasons", report.reasons);
  write_summary(out, report.summary);
  write_boolean(out, "partial", report.partial);
  write_boolean(out, "errored", report.errored);
  if (report.incomplete) write_boolean(out, "incomplete", true);
  write_number(out, "set_aside", report.set_aside);
  if (!report.units.empty()) write_objects(out, "units", report.units);
  write_objects(out, "resources", report.resources);
  write_objects(out, "outputs", report.outputs);
  write_objects(out, "drift", report.drift);
  write_objects(out, "leaks", report.leaks);
  write_objects(out, "risks", report.risks);
  write_objects(out, "violations", report.violations);
  if (!report.checks.empty()) write_objects(out, "checks", report.checks);
  if (!report.deferred.empty()) write_objects(out, "deferred", report.deferred);
  write_strings(out, "notes", report.notes);
  out.close(Kind::kObject);
  return std::move(out).finish();
}

}  // namespace tfkeep::review
