#include "cli/ask/answer_output.h"

#include <algorithm>
#include <format>
#include <map>
#include <ranges>

#include "base/text.h"
#include "cli/output.h"
#include "json/reader.h"
#include "review/diff/excerpt.h"

namespace tfkeep::cli {
namespace {

std::string text_of_cell(const Message& cell) {
  if (cell.is_boolean()) return cell == true ? "yes" : "no";
  if (cell.is_string()) return cell.get<std::string>();
  return cell.is_null() ? "" : json::to_text(cell);
}

std::string csv_field(const Message& cell) {
  std::string text = json::as_stored(text_of_cell(cell));
  const std::string_view start = trim(text);
  const bool is_formula = !start.empty() && std::string_view("=+-@").contains(start.front()) && !json::is_number(text);
  if (is_formula || text.starts_with('\t') || text.starts_with('\r')) text.insert(0, "'");
  std::string field;
  for (const std::string_view line : split(text, '\n')) field += printable(line) + '\n';
  field.pop_back();
  if (field.find_first_of(",;\"\n") == std::string::npos) return field;
  return '"' + join(split(field, '"') | std::ranges::to<std::vector<std::string>>(), "\"\"") + '"';
}

std::string short_cell(const index::Answer& answer, const index::Row& row, std::string_view column) {
  const auto text = [&](std::string_view name) { return text_of_cell(answer.cell(row, name)); };
  if (column == "by")
    return text("actor").empty() || text("actor") == text("who") ? text("who")
                                                                 : std::format("{} ({})", text("actor"), text("who"));
  if (column == "commit") return short_commit(text("commit"), text("tree"));
  if (column == "created" || column == "since") {
    return parse_time(text(column)).transform(to_the_second).value_or("") +
           (answer.cell(row, "may_be_older") == true ? " or earlier" : "");
  }
  if (column == "before" || column == "after") {
    const auto [before, after] = review::excerpts(text("before"), text("after"));
    return column == "before" ? before : after;
  }
  return column == "value" ? review::shortened(text(column)) : text(column);
}

// From newest to oldest, as in "7-9,3".
std::string ranges_of(const std::vector<std::uint64_t>& versions) {
  std::vector<std::string> ranges;
  for (const auto run : versions | std::views::chunk_by([](auto newer, auto older) { return newer - older <= 1; }))
    ranges.push_back(run.front() == run.back() ? std::to_string(run.front())
                                               : std::format("{}-{}", run.back(), run.front()));
  std::ranges::reverse(ranges);
  return join(ranges, ",");
}

}  // namespace

std::string short_commit(std::string_view commit, std::string_view tree) {
  return std::format("{:.7}{}", commit, tree == "dirty" ? "+dirty" : "");
}

std::string answer_as_json(const index::Answer& answer) {
  Message all = Message::array();
  for (const index::Row& row : answer.rows) {
    Message& object = all.emplace_back(Message::object());
    for (const auto& [column, cell] : std::views::zip(answer.columns, row)) object[column] = cell;
  }
  return json::to_indented_text(all);
}

std::string answer_as_csv(const index::Answer& answer) {
  const auto line_of = [](const auto& cells) {
    return join(cells | std::views::transform(csv_field) | std::ranges::to<std::vector>(), ",") + '\n';
  };
  std::string text = line_of(answer.columns);
  for (const index::Row& row : answer.rows) text += line_of(row);
  return text;
}

std::string answer_as_table(const index::Answer& answer) {
  std::vector<Row> rows = {answer.columns | std::views::transform(to_upper) | std::ranges::to<Row>()};
  for (const index::Row& row : answer.rows)
    rows.push_back(row | std::views::transform(text_of_cell) | std::ranges::to<Row>());
  return table(rows);
}

std::string answer_in_short(const index::Answer& answer, const std::vector<std::string_view>& columns) {
  const auto versions_at = static_cast<std::size_t>(std::ranges::find(columns, "versions") - columns.begin());
  std::vector<Row> rows(1);
  for (const std::string_view column : columns) std::ranges::replace(rows[0].emplace_back(to_upper(column)), '_', ' ');
  std::map<Row, std::pair<std::size_t, std::vector<std::uint64_t>>> alike;  // The place of each, and its versions.
  for (const index::Row& row : answer.rows) {
    Row cells;
    for (const std::string_view column : columns) cells.push_back(short_cell(answer, row, column));
    if (versions_at < columns.size()) {
      auto& [place, versions] = alike.try_emplace(cells, rows.size(), 0).first->second;
      versions.push_back(answer.cell(row, "version").get<std::uint64_t>());
      if (place < rows.size()) continue;
    }
    rows.push_back(std::move(cells));
  }
  for (const auto& [place, versions] : alike | std::views::values) rows[place][versions_at] = ranges_of(versions);
  return table(without_empty_columns(std::move(rows)));
}

}  // namespace tfkeep::cli
