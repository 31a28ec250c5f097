#include "review/review_testing.h"

#include <algorithm>
#include <format>

#include "base/base_testing.h"
#include "base/text.h"
#include "json/writer.h"
#include "review/format/format.h"
#include "review/review.h"

namespace tfkeep::review {

std::string requoted(std::string_view text) {
  std::string json(text);
  std::ranges::replace(json, '\'', '"');
  return json;
}

std::string resource(std::string_view address, std::string_view actions, std::string_view before,
                     std::string_view after, std::string_view more) {
  return requoted(std::format("{{'address':{},'type':'{}','change':{{'actions':[{}],'before':{},'after':{}{}{}}}}}",
                              json::quote(address), split(address, '.').front(), actions, before, after,
                              more.empty() ? "" : ",", more));
}

std::string plan_of(const std::vector<std::string>& resources, std::string_view more) {
  return requoted(std::format("{{'format_version':'1.2','resource_changes':[{}]{}{}}}", join(resources, ","),
                              more.empty() ? "" : ",", more));
}

std::string update(std::string_view before, std::string_view after, std::string_view more) {
  return plan_of({resource("thing.a", "'update'", before, after, more)});
}

std::string update_of(std::string_view type, std::string_view before, std::string_view after, std::string_view more) {
  return plan_of({resource(std::format("{}.a", type), "'update'", before, after, more)});
}

std::string embedded(std::string_view json) { return json::quote(requoted(json)); }

Report report_on(const std::string& plan, bool exact, std::string_view settings) {
  static const std::vector<Rule> kBuiltIn = must(load_rules());
  return must(review(must(read_inputs(plan)), settings.empty() ? kBuiltIn : must(load_rules(settings)), exact));
}

std::vector<std::string> changes_in(const Report& report) {
  std::vector<std::string> changes;
  for (const Change& change : report.resources.at(0).changes) {
    changes.push_back(std::format("{} {}", to_string(change.kind), to_string(change.path)));
  }
  return changes;
}

std::vector<std::string> listed(const std::vector<Finding>& findings) {
  std::vector<std::string> texts;
  texts.reserve(findings.size());
  for (const Finding& finding : findings) texts.push_back(std::format("{} {}", finding.rule, finding.path));
  return texts;
}

std::string all_formats(const Report& report) {
  return to_text(report) + to_markdown(report) + to_html(report) + to_json(report) + to_sarif(report, "plan");
}

}  // namespace tfkeep::review
