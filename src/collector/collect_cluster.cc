#include "collector/collect.h"

namespace tfkeep::collector {

Result<api::Report> collect_cluster(ApiServer& server, const Settings& settings) {
  compliance::Survey survey(settings.standard, TRY(server.minor_version()));
  for (const compliance::Kind& kind : compliance::all_kinds()) {
    TRY(server.list(kind, [&](json::Field object) { survey.add(kind, object); }));
  }
  return api::Report{.findings = survey.findings(settings.exemptions), .inventory = survey.inventory()};
}

}  // namespace tfkeep::collector
