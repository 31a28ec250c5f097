#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

// Results, on standard output.
namespace tfkeep::cli {

// Gives exit code 0, so that a command can end with `return print(…)`.
Result<int> print(std::string_view text);

using Row = std::vector<std::string>;
// Aligned columns. Control characters in a cell are escaped.
std::string table(const std::vector<Row>& rows);
// Leaves out each column that has nothing below its heading, and puts a dash in any other empty cell.
std::vector<Row> without_empty_columns(std::vector<Row> rows);

}  // namespace tfkeep::cli
