#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "index/question.h"

namespace tfkeep::cli {

// A list with an object for each row.
std::string answer_as_json(const index::Answer& answer);
// A spreadsheet takes none of its cells for a formula.
std::string answer_as_csv(const index::Answer& answer);
// Every column, with its values whole.
std::string answer_as_table(const index::Answer& answer);

// For people: only these columns, and only if some row has something in them. Rows that differ only in their versions
// become one. "by" stands for the columns about a version's author.
std::string answer_in_short(const index::Answer& answer, const std::vector<std::string_view>& columns);

// "1a2b3c4", or "1a2b3c4+dirty".
std::string short_commit(std::string_view commit, std::string_view tree);

}  // namespace tfkeep::cli
