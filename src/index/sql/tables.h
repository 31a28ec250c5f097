#pragma once

#include <sqlite3.h>

#include <set>
#include <string>

#include "base/handle.h"
#include "index/estate.h"

namespace tfkeep::index {

using Statement = Handle<sqlite3_stmt, sqlite3_finalize>;

// Creates every table, with no rows. `estate` must outlive the database.
Result<> create_tables(sqlite3* database, Estate& estate);
Result<> fill_tables(sqlite3* database, Estate& estate, const std::set<std::string>& names);

// `attributes` would not fit in memory, so it is a virtual table that reads one state at a time.
Result<> create_attributes_table(sqlite3* database, Estate& estate);

// kInvalid, in SQLite's words.
std::unexpected<Error> fail_sql(sqlite3* database);

// A longer value is cut.
inline constexpr int kLongestSqlValue = 1 << 20;

}  // namespace tfkeep::index
