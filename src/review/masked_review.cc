#include "review/masked_review.h"

#include "json/writer.h"

namespace tfkeep::review {
namespace {

struct ReviewMasker {
  const secrets::Masker& masker;

  void operator()(std::string& text) const { text = masker.mask(text); }

  // Its text may have been cut short in the middle of a secret.
  void operator()(Shown& value) const {
    if (masker.mask(value.json) == value.json) return;
    value.json = masker.mask_json(value.json).value_or(json::quote(secrets::Masker::kMask));
    value.text = value.json;
  }

  void operator()(Move& move) const { all(move.element); }

  void operator()(Change& change) const {
    all(change.path, change.before, change.after, change.moves);
    for (std::string& line : change.lines) {
      if (!line.empty()) line = line.front() + masker.mask(line.substr(1));
    }
  }

  void operator()(Entry& entry) const {
    all(entry.address, entry.family, entry.previous_address, entry.import_id, entry.forced_by,
        entry.needlessly_forced_by, entry.reason, entry.changes);
  }

  void operator()(Finding& finding) const {
    all(finding.address, finding.family, finding.path, finding.reason, finding.fix);
  }

  template <typename T>
  void operator()(std::vector<T>& items) const {
    for (T& item : items) all(item);
  }

  template <typename T>
  void operator()(std::optional<T>& item) const {
    if (item) all(*item);
  }

  template <typename... Parts>
  void all(Parts&... parts) const {
    ((*this)(parts), ...);
  }
};

}  // namespace

Report masked(Report report, const secrets::Masker& masker) {
  ReviewMasker{masker}.all(report.reasons, report.resources, report.outputs, report.drift, report.leaks, report.risks,
                           report.violations, report.checks, report.deferred, report.notes);
  return report;
}

}  // namespace tfkeep::review
