#include "store/postgres/database.h"

#include <unistd.h>

#include <format>

#include "base/text.h"

namespace tfkeep::store::postgres {
namespace {

// A pooler or a name in DNS may come to lead to a standby, whose answers could be old. A setting may also have the
// server confirm a commit before it is on disk.
constexpr const char* kPreamble =
    "SELECT pg_is_in_recovery()::text, CASE current_setting('synchronous_commit') WHEN 'off' THEN "
    "set_config('synchronous_commit', 'on', true) END";

Code code_of(std::string_view sql_state) {
  const auto is = [&](std::string_view patterns) {
    return std::ranges::any_of(split(patterns, ' '), [&](std::string_view one) { return matches(one, sql_state); });
  };
  if (is("42P01 3F000")) return Code::kNotFound;
  if (is("53100")) return Code::kNoSpace;
  if (is("08* 57P* 40003 58* XX*")) return Code::kOutcomeUnknown;
  // The transaction was rolled back: for a rival, a time limit, or a lack of memory.
  return is("40* 23505 53* 55P03 57014") ? Code::kUnavailable : Code::kFailed;
}

}  // namespace

Result<Connection> Database::borrow() {
  std::unique_lock lock(mutex_);
  if (std::exchange(process_, ::getpid()) != ::getpid()) idle_.clear();
  while (!idle_.empty()) {
    Connection last = std::move(idle_.back());
    idle_.pop_back();
    if (last.notifications({})) return last;  // Or else the server has closed it meanwhile.
  }
  lock.unlock();
  return Connection::open(uri_);
}

Result<Rows> Database::attempt(std::span<const Statement> statements) {
  Connection connection = TRY(borrow());
  Result<Answer> answer = connection.transact(statements);
  if (answer && !answer->results.empty() && answer->results[0].at(0).at(0) == "true")
    answer = fail(Code::kUnavailable, "PostgreSQL answers as a standby", "Name the primary, or list every host.");
  const Code code = answer ? code_of(answer->sql_state) : answer.error().code;
  if (const std::scoped_lock lock(mutex_); !answer || code == Code::kOutcomeUnknown) {
    idle_.clear();  // They lead to the same server.
  } else {
    idle_.push_back(std::move(connection));
  }
  if (!answer) return std::unexpected(answer.error());
  if (answer->sql_state.empty()) return std::move(answer->results.back());
  return fail(code, std::format("PostgreSQL: {} ({})", answer->message, answer->sql_state),
              answer->sql_state == "42501" ? "Check the address's `schema`, and that the role has USAGE on it and may "
                                             "change its tables. A role that only reads must plan with -lock=false."
                                           : "");
}

Result<Rows> Database::run(std::vector<Statement> statements, bool is_conditional_write) {
  statements.insert(statements.begin(), {kPreamble});
  Rows rows;
  TRY(transport_.retry(is_conditional_write, [&]() -> Result<net::Response> {
    if (!turns_.try_acquire_for(20s)) return fail(Code::kUnavailable, "every connection to PostgreSQL is busy");
    Result<Rows> answered = attempt(statements);
    turns_.release();
    rows = TRY(std::move(answered));
    return net::Response();
  }));
  return rows;
}

}  // namespace tfkeep::store::postgres
