#include "protocol/api/masked_review.h"

#include "json/writer.h"

namespace tfkeep::api {
namespace {

struct ReviewMasker {
  const Masker& masker;

  void operator()(std::string& text) const { text = masker.mask(text); }

  // Its text may have been cut short in the middle of a secret.
  void operator()(review::Shown& value) const {
    if (masker.mask(value.json) == value.json) return;
    value.json = masker.mask_json(value.json).value_or(json::quote(Masker::kMask));
    value.text = value.json;
  }

  void operator()(review::Move& move) const { all(move.element); }

  void operator()(review::Change& change) const {
    all(change.path, change.before, change.after, change.moves);
    for (std::string& line : change.lines) {
      if (!line.empty()) line = line.front() + masker.mask(line.substr(1));
    }
  }

  void operator()(review::Entry& entry) const {
    all(entry.address, entry.family, entry.previous_address, entry.import_id, entry.forced_by, entry.reason,
        entry.changes);
  }

  void operator()(review::Finding& finding) const {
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

review::Report masked(review::Report report, const Masker& masker) {
  ReviewMasker{masker}.all(report.reasons, report.resources, report.outputs, report.drift, report.leaks, report.risks,
                           report.violations, report.notes);
  return report;
}

}  // namespace tfkeep::api
