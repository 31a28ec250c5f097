#include "json/sarif.h"

#include <format>
#include <map>

#include "compliance/checks.h"
#include "review/format/format.h"

namespace tfkeep::review {

std::string to_sarif(const Report& report, std::string_view file) {
  using Level = json::SarifResult::Level;
  std::vector<json::SarifResult> results;
  std::map<std::string, std::string_view> files;
  for (const Unit& unit : report.units) files[unit.name] = unit.file;
  const auto add = [&](const Finding& finding, Level level, std::string_view title) {
    const std::string place = std::format("{}{}{}", finding.unit.empty() ? "" : finding.unit + ": ", finding.address,
                                          finding.path.empty() ? "" : " at " + finding.path);
    results.push_back(
        {.rule = finding.rule,
         .title = std::string(title),
         .level = level,
         .message = std::format("{}: {}.{}{}", place, finding.reason, finding.fix.empty() ? "" : " ", finding.fix),
         .file = std::string(files[finding.unit].empty() ? file : files[finding.unit]),
         .object = place});
  };
  for (const Finding& leak : report.leaks) add(leak, Level::kError, "the engine prints a secret");
  for (const Finding& risk : report.risks) add(risk, Level::kWarning, risk.reason);
  for (const Finding& check : report.checks) add(check, Level::kWarning, "a check fails");
  for (const Finding& violation : report.violations)
    add(violation, Level::kWarning, compliance::check_called(violation.rule).title);
  for (const auto* const entries : {&report.resources, &report.outputs}) {
    for (const Entry& entry : *entries) {
      if (entry.verdict != Verdict::kMajor) continue;
      add({.rule = "major-change", .address = entry.address, .reason = entry.reason, .unit = entry.unit}, Level::kNote,
          "a major change");
    }
  }
  return json::to_sarif(results, report.notes, !report.errored);
}

}  // namespace tfkeep::review
