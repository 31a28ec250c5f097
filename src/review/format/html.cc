#include <array>
#include <format>
#include <utility>

#include "base/text.h"
#include "review/embedded.h"
#include "review/format/format.h"
#include "review/format/layout.h"

namespace tfkeep::review {
namespace {

// In the order of Tone.
constexpr auto kClasses = std::to_array<std::string_view>({"plain", "added", "removed", "changed", "warning", "faint"});

std::string element(std::string_view tag, const Line& line) {
  return std::format("<{0} class=\"line {1} depth{2}\"><b>{3}</b> <span>{4}</span></{0}>\n", tag,
                     kClasses.at(std::to_underlying(line.tone)), line.depth, escape_html(line.sign),
                     escape_html(line.text));
}

std::string html_of(const Block& block) {
  if (block.body.empty()) return element("div", block.heading);
  std::string out = "<details open>\n" + element("summary", block.heading);
  for (const Line& line : block.body) out += element("div", line);
  return out + "</details>\n";
}

std::string html_of(const std::vector<UnitRow>& rows) {
  std::string out = "<table>\n<tr><th>Unit</th><th>Verdict</th><th>Plan</th><th>Remarks</th></tr>\n";
  for (const UnitRow& row : rows) {
    out += std::format("<tr><td>{0}</td><td class=\"{1}\">{1}</td><td>{2}</td><td>{3}</td></tr>\n",
                       escape_html(row.name), row.verdict, row.counts, row.remarks);
  }
  return out + "</table>\n";
}

}  // namespace

std::string to_html(const Report& report) {
  const Layout layout = lay_out(report);
  std::string out = std::format(
      R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{3}: {0}</title>
<style>
{1}</style>
</head>
<body>
<main>
{4}<h1>Verdict: <span class="{0}">{0}</span></h1>
<p>{2}.</p>
)",
      layout.verdict, report_style(), layout.counts, layout.title.empty() ? "Plan review" : escape_html(layout.title),
      layout.title.empty() ? "" : std::format("<p class=\"title\">{}</p>\n", escape_html(layout.title)));
  if (!layout.units.empty()) out += html_of(layout.units);
  for (const Section& section : layout.sections) {
    out += section.title.empty() ? "<section>\n" : std::format("<section>\n<h2>{}</h2>\n", section.title);
    for (const Block& block : section.blocks) out += html_of(block);
    out += "</section>\n";
  }
  return out + "</main>\n</body>\n</html>\n";
}

}  // namespace tfkeep::review
