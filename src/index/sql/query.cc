// Runs someone's SQL, within limits. It can read the tables, and do nothing else.
#include <algorithm>
#include <format>
#include <thread>

#include "base/text.h"
#include "index/answers.h"
#include "index/sql/tables.h"
#include "secrets/scan/characters.h"

namespace tfkeep::index {
namespace {

constexpr sqlite3_int64 kMostMemory = 512 << 20;  // Beyond the tables.
constexpr std::size_t kLargestResult = 64 << 20;

constexpr auto kSaved = std::to_array<SavedQuery>({
    {"managed-twice", "Resources that more than one state manages",
     R"(WITH known AS NOT MATERIALIZED (
          SELECT type, coalesce(arn, id) AS id, state, address FROM resources
          WHERE mode = 'managed' AND coalesce(arn, id) NOT LIKE '%(se%)%'),
        twice AS (SELECT type, id FROM known GROUP BY type, id HAVING count(DISTINCT state) > 1)
        SELECT type, id, state, address FROM known WHERE (type, id) IN twice ORDER BY type, id, state, address)"},
    {"providers", "Which states use each version of each provider",
     "SELECT source, version, state, resources FROM providers ORDER BY name, version, state"},
    {"modules", "Which states use each version of each module",
     "SELECT source, version, state, address FROM modules ORDER BY source, version, state, address"},
    {"tables", "The tables and their columns",
     R"(SELECT name AS "table", replace(replace(substr(sql, instr(sql, '(') + 1, length(sql) - instr(sql, '(') - 1),
          ' TEXT', ''), ' INT', '') AS columns FROM sqlite_schema
        UNION ALL SELECT 'attributes', 'state, address, path, value, version, type, masked' ORDER BY 1)"},
});

// Notes the tables that a statement reads, and refuses whatever is not reading.
int authorize(void* tables, int action, const char* table, const char* detail, const char* /*database*/,
              const char* /*view*/) {
  if (action == SQLITE_READ) static_cast<std::set<std::string>*>(tables)->insert(to_lower(table));
  if (action == SQLITE_FUNCTION) return detail == std::string_view("load_extension") ? SQLITE_DENY : SQLITE_OK;
  return action == SQLITE_READ || action == SQLITE_SELECT || action == SQLITE_RECURSIVE ? SQLITE_OK : SQLITE_DENY;
}

Result<Statement> prepare(sqlite3* database, std::string_view sql, std::set<std::string>& tables) {
  const auto refusal = fail(Code::kInvalid, "a query must be one SELECT", "Nothing can be changed through SQL.");
  sqlite3_set_authorizer(database, authorize, &tables);
  sqlite3_stmt* prepared = nullptr;
  const char* rest = nullptr;
  const int code = sqlite3_prepare_v2(database, sql.data(), static_cast<int>(sql.size()), &prepared, &rest);
  Statement statement(prepared);
  if (code == SQLITE_AUTH) return refusal;
  if (code != SQLITE_OK) return fail_sql(database);
  // What follows may be a comment.
  sqlite3_stmt* second = nullptr;
  const int second_code =
      sqlite3_prepare_v2(database, rest, static_cast<int>(sql.data() + sql.size() - rest), &second, nullptr);
  if (Statement(second) || second_code != SQLITE_OK || !statement || sqlite3_stmt_readonly(prepared) == 0)
    return refusal;
  return statement;
}

// SQLite's own takes time for each pair of characters, and nothing can interrupt a function.
template <bool kAtStart, bool kAtEnd>
void trim_by(sqlite3_context* context, int /*count*/, sqlite3_value** arguments) {
  constexpr std::size_t kLargestSet = 1000;
  const auto argument = [&](int at) { return reinterpret_cast<const char*>(sqlite3_value_text(arguments[at])); };
  if (argument(0) == nullptr || argument(1) == nullptr) return;
  std::string_view text = argument(0);
  const std::string_view set = argument(1);
  if (set.size() > kLargestSet) {
    sqlite3_result_error(context, "the characters to trim are more than the limit of 1,000 bytes", -1);
    return;
  }
  const auto continues = [&](std::size_t at) { return (static_cast<unsigned char>(text[at]) & 0xc0U) == 0x80U; };
  while (kAtStart && !text.empty()) {
    std::size_t size = 1;
    while (size < text.size() && continues(size)) ++size;
    if (!set.contains(text.substr(0, size))) break;
    text.remove_prefix(size);
  }
  while (kAtEnd && !text.empty()) {
    std::size_t start = text.size() - 1;
    while (start > 0 && continues(start)) --start;
    if (!set.contains(text.substr(start))) break;
    text = text.substr(0, start);
  }
  sqlite3_result_text(context, text.data(), static_cast<int>(text.size()), SQLITE_TRANSIENT);
}

Message cell_at(sqlite3_stmt* statement, int column) {
  switch (sqlite3_column_type(statement, column)) {
    case SQLITE_NULL: return nullptr;
    case SQLITE_INTEGER: return sqlite3_column_int64(statement, column);
    case SQLITE_FLOAT: return sqlite3_column_double(statement, column);
    default: break;
  }
  const auto* const text = reinterpret_cast<const char*>(sqlite3_column_text(statement, column));
  return text == nullptr ? "" : std::string(text, sqlite3_column_bytes(statement, column));
}

Result<Answer> run(sqlite3* database, sqlite3_stmt* statement, Duration patience) {
  // SQLite's own limit on memory is for the whole process, and would starve a store that is in SQLite too.
  sqlite3_int64 ceiling = sqlite3_memory_used() + kMostMemory;
  sqlite3_progress_handler(
      database, 64, [](void* most) { return sqlite3_memory_used() > *static_cast<sqlite3_int64*>(most) ? 1 : 0; },
      &ceiling);
  std::atomic<bool> is_late = false;
  const std::jthread timer([&](const std::stop_token& stop) {
    if (!sleep_unless_stopped(stop, patience)) return;
    is_late = true;
    sqlite3_interrupt(database);
  });

  Answer answer;
  for (int column = 0; column < sqlite3_column_count(statement); ++column) {
    std::string name = sqlite3_column_name(statement, column);
    while (std::ranges::contains(answer.columns, name)) name += '_';
    answer.columns.push_back(std::move(name));
  }
  int code = SQLITE_OK;
  for (std::size_t size = 0; answer.rows.size() <= kMaxRows && (code = sqlite3_step(statement)) == SQLITE_ROW;) {
    Row& row = answer.rows.emplace_back();
    for (int column = 0; column < sqlite3_column_count(statement); ++column) {
      row.push_back(cell_at(statement, column));
      size += sizeof(Message) + (row.back().is_string() ? row.back().get_ref<const std::string&>().size() : 0);
      if (size > kLargestResult)
        return fail(Code::kInvalid, "the result is larger than the limit of 64 MiB", "Select less, or add a LIMIT.");
    }
  }
  if (code == SQLITE_ROW || code == SQLITE_DONE) return answer;
  if (code != SQLITE_INTERRUPT) return fail_sql(database);
  return fail(Code::kInvalid,
              is_late ? std::format("the query ran for longer than the limit of {} seconds", patience / 1s)
                      : "the query needs more than the limit of 512 MiB of memory",
              "Narrow it. To join `attributes`, match both its state and its address.");
}

}  // namespace

std::span<const SavedQuery> saved_queries() { return kSaved; }

Result<Answer> query(const Question& question, Estate& estate) {
  std::string_view sql = trim(without_byte_order_mark(question.text));
  if (const auto* const saved = std::ranges::find(kSaved, to_lower(sql), &SavedQuery::name); saved != kSaved.end())
    sql = saved->sql;
  if (secrets::kLetter.with("-").covers(sql)) {
    return fail(Code::kInvalid, "no query that comes with tfkeep has that name",
                "Give managed-twice, providers, modules or tables, or else a SELECT.");
  }
  if (!question.state.empty()) estate.keep([&](const Source& source) { return source.name == question.state; });

  sqlite3* opened = nullptr;
  const int code = sqlite3_open_v2(":memory:", &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_MEMORY, nullptr);
  const Handle<sqlite3, sqlite3_close> database(opened);
  // No page may spill to a file.
  if (code != SQLITE_OK || sqlite3_exec(opened, "PRAGMA temp_store = MEMORY", nullptr, nullptr, nullptr) != SQLITE_OK)
    return fail_sql(opened);
  sqlite3_drop_modules(opened, nullptr);
  sqlite3_db_config(opened, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
  sqlite3_db_config(opened, SQLITE_DBCONFIG_DQS_DML, 0, nullptr);  // Or a mistyped "column" would be a string.
  sqlite3_limit(opened, SQLITE_LIMIT_ATTACHED, 0);
  sqlite3_limit(opened, SQLITE_LIMIT_COLUMN, 200);
  sqlite3_limit(opened, SQLITE_LIMIT_LENGTH, kLongestSqlValue);
  sqlite3_limit(opened, SQLITE_LIMIT_LIKE_PATTERN_LENGTH, 1000);
  sqlite3_limit(opened, SQLITE_LIMIT_VDBE_OP, 100'000);
  for (const auto& [name, function] :
       {std::pair("trim", &trim_by<true, true>), std::pair("ltrim", &trim_by<true, false>),
        std::pair("rtrim", &trim_by<false, true>)})
    sqlite3_create_function(opened, name, 2, SQLITE_UTF8 | SQLITE_DETERMINISTIC, nullptr, function, nullptr, nullptr);
  TRY(create_tables(opened, estate));

  std::set<std::string> tables;
  TRY(prepare(opened, sql, tables));
  sqlite3_set_authorizer(opened, nullptr, nullptr);
  // SQLite does not report the columns that such a join matches, and a table may be read for no other.
  if (const std::string lower = to_lower(sql); lower.contains("using") || lower.contains("natural")) {
    for (std::string_view rest = lower, word; !(word = secrets::kLower.take_run(rest)).empty();) tables.emplace(word);
  }
  TRY(fill_tables(opened, estate, tables));
  const Statement statement = TRY(prepare(opened, sql, tables));
  return run(opened, statement.get(), estate.options().query_time);
}

}  // namespace tfkeep::index
