// The console's page of an organization's last import.

#include <functional>

#include "protocol/api/import_report.h"
#include "server/imports/import_routes.h"
#include "server/web/console/listing.h"

namespace tfkeep::server {
namespace {

Result<Response> import_page(Artifacts& artifacts, Call& call) {
  const Message last = TRY(last_import(artifacts, call.organization.name));
  console::Section top{.title = "Import",
                       .lead = "An import brings an organization over from HCP Terraform or Terraform Enterprise.",
                       .columns = {"From", "Finished", "By", "Source"}};
  if (last.is_null()) {
    top.text = "TFE_TOKEN=… tfkeep admin import --from https://app.terraform.io --from-org ORG --dry-run --org " +
               call.organization.name;
    return console::show_listing(call, "import", {top});
  }
  const api::ImportReport report = last;
  top.rows = {
      {{{report.source},
        {last.value("finished", ""), "time"},
        {last.value("who", "")},
        report.is_source_locked ? console::Cell{"locked", "good"} : console::Cell{"may still change", "warning"}}}};
  console::Section values{
      .title = "Values that are missing",
      .lead = "A sensitive value cannot be read from the source. A workspace does not run until it has them all.",
      .columns = {"Variable", "Of"},
      .if_empty = "None is missing."};
  for (const MissingValue& one : TRY(missing_values_in(call)))
    values.rows.push_back(
        {{{one.key, "code"}, {one.set.empty() ? one.workspace : "the variable set " + one.set}}, {{"Set", one.page}}});
  console::Section rest{
      .title = "What else did not come over", .columns = {"What", "Why", "What to do"}, .if_empty = "Nothing."};
  for (const api::LeftOver& one : report.left_over) {
    if (one.why != api::kValueIsSensitive)
      rest.rows.push_back(
          {{{one.what}, {.text = one.why, .note = one.is_failure ? "This failed." : ""}, {one.remedy}}});
  }
  return console::show_listing(call, "import", {top, values, rest});
}

}  // namespace

std::vector<Route> import_pages(Artifacts& artifacts) {
  return {{"GET", "/admin/{org}/import", kOrganizationAdmin, std::bind_front(import_page, std::ref(artifacts))}};
}

}  // namespace tfkeep::server
