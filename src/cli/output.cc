#include "cli/output.h"

#include <unistd.h>

#include <algorithm>
#include <format>

#include "base/text.h"
#include "os/files.h"

namespace tfkeep::cli {

Result<int> print(std::string_view text) {
  TRY(write_all(STDOUT_FILENO, text, "standard output"));
  return 0;
}

std::string table(const std::vector<Row>& rows) {
  constexpr std::size_t kWidest = 72;  // One long cell must not pad every row.
  std::vector<std::size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t at = 0; at < row.size(); ++at) {
      widths[at] = std::max(widths[at], std::min(printable(row[at]).size(), kWidest));
    }
  }
  std::string text;
  for (const Row& row : rows) {
    for (std::size_t at = 0; at + 1 < row.size(); ++at) text += std::format("{:{}}  ", printable(row[at]), widths[at]);
    text += printable(row.back()) + '\n';
  }
  return text;
}

std::vector<Row> without_empty_columns(std::vector<Row> rows) {
  for (std::size_t at = rows.front().size(); at-- > 0;) {
    const auto is_empty = [&](const Row& row) { return row[at].empty(); };
    const bool is_unused = rows.size() > 1 && std::all_of(rows.begin() + 1, rows.end(), is_empty);
    for (Row& row : rows) {
      if (is_empty(row)) row[at] = "-";
      if (is_unused) row.erase(row.begin() + static_cast<std::ptrdiff_t>(at));
    }
  }
  return rows;
}

}  // namespace tfkeep::cli
